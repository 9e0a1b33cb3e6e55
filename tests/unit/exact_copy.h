#pragma once

#include <stdlib.h>
#include <string.h>

#include "compute/base/buffer.h"

/*
 * The bytes that a device would get, for free(). A pool's buffer is longer, and would hide a read
 * past them from the sanitizer. NULL gives NULL.
 */
static inline void *exact_copy(const struct buffer *buffer)
{
    if (!buffer)
        return NULL;
    void *copy = malloc(buffer->size);
    if (!copy)
        abort();
    return memcpy(copy, buffer->data, buffer->size);
}
