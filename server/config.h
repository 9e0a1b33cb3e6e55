/* Where settings come from: a flag, else a variable, else the INI file, else the machine. */
#pragma once

#include "client/flags.h"
#include "server/settings.h"

enum command {
    COMMAND_SERVE,
    COMMAND_DEVICES,
    COMMAND_HEALTH,
    COMMAND_SIGN,
    COMMAND_BATCH,
    COMMAND_STORE,
    COMMAND_CHECK,
    COMMAND_HELP,
    COMMAND_VERSION
};

struct invocation {
    enum command command;
    bool json;
    const char *operands[3]; /* The URL to sign, a batch's IN and OUT, or the words after store. */
    int operand_count;
    struct batch_flags batch;
};

/* Also sets the log up. An error names the setting and its place. Free the settings either way. */
bool config_load(char **argv, struct settings *settings, struct invocation *invocation,
                 struct error *err);

/* Reads an INI file's text over the settings. `path` is for errors. */
bool config_read_ini(struct settings *settings, const char *path, struct span text,
                     struct error *err);
