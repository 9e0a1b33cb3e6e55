/* The entity tags of conditional requests. */
#pragma once

#include <stdbool.h>

/*
 * Whether the value of If-Match or If-None-Match names `tag`, or is `*`. A tag whose quotes a
 * shell has eaten counts; one marked W/ counts only if `weak`.
 */
bool etag_matches(const char *header, const char *tag, bool weak);
