/* The flags of rasterd batch that are no settings: its own, and the options of a request. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/error.h"

#define MAX_REQUEST_PARTS 64
#define MAX_PARALLEL 256

/* An option, or with `is_file` a file part whose value is its path. */
struct request_part {
    char name[65];
    const char *value;
    bool is_file;
};

/* The texts are the command line's. Zero is the default of each field. */
struct batch_flags {
    const char *url;
    int jobs, patience;
    bool force;
    struct request_part parts[MAX_REQUEST_PARTS];
    int part_count;
};

/* Whether `name`, which has no dashes before it, is one of them; and if so, whether a switch. */
bool batch_flag_exists(struct span name, bool *is_switch);

/* Fails, suggesting a flag that is near. */
bool batch_flag_refuse(struct span name, struct error *err);

bool batch_flag_read(struct batch_flags *flags, struct span name, const char *value,
                     struct error *err);

/* The value of an option; NULL if it was not given. */
const char *batch_flags_option(const struct batch_flags *flags, const char *name);
