/* The names that requests and settings know devices by, in any letter case. */
#pragma once

#include <strings.h>

#include "compute/executors/gpu/gpu.h"

/* Whether `name` is the device's id or its executor. */
static inline bool device_is_named(const struct device_info *info, const char *name)
{
    return strcasecmp(name, info->executor) == 0 || strcasecmp(name, info->id) == 0;
}

/* Whether `name` is that executor, or has the form of an id of one of its devices. */
static inline bool name_is_of_executor(const char *name, const char *executor)
{
    size_t length = strlen(executor);
    return strncasecmp(name, executor, length) == 0 && (!name[length] || name[length] == ':');
}
