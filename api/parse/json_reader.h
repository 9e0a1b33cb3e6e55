/*
 * Reads JSON where it lies: a document is checked once, and then walked as spans of its text. For 4
 * MiB of dabs, jansson's tree alone takes 115 ms and 50 MiB that no budget could count, while this
 * reader fills their 24 MiB of records in 70 ms. jansson still decodes the escapes.
 */
#pragma once

#include "api/parse/span.h"
#include "compute/base/arena.h"
#include "compute/base/error.h"

/* Whether the text is meant as a JSON list or object. */
static inline bool is_json_container(struct span text)
{
    return span_first(text) == '[' || span_first(text) == '{';
}

/* That the text is one JSON value. ERR_BAD_REQUEST gives the line, the column and the cause. */
bool json_check(struct span text, struct error *err);

/* Where the list, object or string that starts the text ends, unchecked; at most, the text's end.
 */
const char *json_skip(struct span text);

/* The rest take checked JSON. */

struct json_walk {
    struct span rest;
    bool in_object;
    struct span key;   /* Of a member, unescaped. It lasts until the next step. */
    struct span value; /* JSON text. */
    char key_text[64]; /* Longer than any name that is looked for. */
};

/* `for (struct json_walk walk = json_walk(list); json_next(&walk);)` */
struct json_walk json_walk(struct span container);
bool json_next(struct json_walk *walk);

int json_count(struct span container);

/* The characters of a string: in place, or in `arena` if it has escapes. */
bool json_unescape(struct span string, struct arena *arena, struct span *text, struct error *err);
