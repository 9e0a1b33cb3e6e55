/* The commands that end by themselves. They write to standard output. */
#pragma once

#include "server/settings.h"

void print_help(void);

/* Opens every device, and says how that went. */
bool print_devices(const struct settings *settings, bool json, struct error *err);

/* Asks the daemon at the `listen` address for /health. */
bool check_health(const struct settings *settings, struct error *err);
