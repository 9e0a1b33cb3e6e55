/* The commands that end by themselves. They write to standard output. */
#pragma once

#include "client/flags.h"
#include "server/settings.h"

void print_help(void);

/* Opens every device, and says how that went. */
bool print_devices(const struct settings *settings, bool json, struct error *err);

/* Asks the daemon at the `listen` address for /health. */
bool check_health(const struct settings *settings, struct error *err);

/* With the first key of url-key. */
bool sign_url(const struct settings *settings, const char *url, struct error *err);

/* Through the daemon at --url, or else at the `listen` address. */
bool process_folder(const struct settings *settings, const char *in, const char *out,
                    const struct batch_flags *flags, struct error *err);

/* `words` are list [GROUP] or delete GROUP [NAME], with NULL for those that were left out. */
bool manage_store(const struct settings *settings, const char *const words[3], struct error *err);
