/* The files of api/web/, which web.cmake compiles in. */
#pragma once

#include <stddef.h>

struct web_file {
    const char *name, *media_type;
    const char *data;
    const size_t *size;
};

/* A NULL name ends the table. */
extern const struct web_file web_files[];
