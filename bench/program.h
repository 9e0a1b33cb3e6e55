/* What the benchmarks in C share. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "compute/codecs/support.h"

static inline _Noreturn void die(const char *why)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
    exit(EXIT_FAILURE);
}

static inline struct file load(struct buffer_pool *pool, const char *path)
{
    struct stat status;
    struct error err;
    FILE *stream = fopen(path, "rb");
    struct buffer *buffer = stream && fstat(fileno(stream), &status) == 0
                                ? buffer_new(pool, (size_t)status.st_size, &err)
                                : NULL;
    if (!buffer || fread(buffer->data, 1, buffer->size, stream) != buffer->size)
        die("cannot read the file");
    fclose(stream);
    return file_of_buffer(buffer);
}
