/* Chains chosen to reach each fast path of compositing and painting. */
#pragma once

#include <stddef.h>

static const char *const paint_chains[] = {
    NULL,
};
