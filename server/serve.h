/* The daemon's life: it starts, accepts connections until a signal comes, and drains. */
#pragma once

#include "server/settings.h"

/* Before any other thread has started. False if it could not start. */
bool serve(const struct settings *settings, struct error *err);
