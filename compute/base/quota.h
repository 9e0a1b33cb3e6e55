/* The host memory that one piece of work has been granted, and asks for more of. One thread. */
#pragma once

#include <stddef.h>

#include "compute/base/error.h"

/* The functions accept NULL, which has no limit. */
struct quota {
    size_t used, granted;
    /* Raises `granted` to `total` or more, without waiting. On failure the work must end. */
    bool (*extend)(struct quota *quota, size_t total, struct error *err);
};

/* That there is room for `bytes` more, which are freed before the next call. */
static inline bool quota_check(struct quota *quota, size_t bytes, struct error *err)
{
    return !quota || quota->used + bytes <= quota->granted ||
           quota->extend(quota, quota->used + bytes, err);
}

static inline bool quota_take(struct quota *quota, size_t bytes, struct error *err)
{
    if (!quota_check(quota, bytes, err))
        return false;
    if (quota)
        quota->used += bytes;
    return true;
}

static inline void quota_return(struct quota *quota, size_t bytes)
{
    if (quota)
        quota->used -= bytes;
}
