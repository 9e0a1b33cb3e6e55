/* Why a device that a request or a setting names cannot be had. */
#pragma once

#include "compute/engine/state.h"

/* Says why no device that has this name, or NULL for any, is ready. */
void explain_unavailable(const struct engine *engine, const char *name, struct error *err);
