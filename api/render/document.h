/* Small JSON documents, through jansson. Its NULL for "out of memory" passes through them all. */
#pragma once

#include <jansson.h>

#include "compute/base/image.h"
#include "compute/ops/ops.h"

/* A string from up to 1,000 bytes of any kind; those that are not UTF-8 become U+FFFD. */
json_t *document_text(const char *text);

/* An integer where the number is whole. */
json_t *document_number(double number);

/* From a list that NULL ends. */
json_t *document_words(const char *const *words);

/* A parameter's default, in the JSON type of its kind; NULL if it has none. */
json_t *document_preset(const struct param *param);

/* An object of one string member, which may be NULL, and then the shape's. */
json_t *document_shape(const char *key, const char *value, struct shape shape);

/* The object with one more member. Takes over both references. */
json_t *document_with(json_t *object, const char *key, json_t *value);

/* The text, with a newline after it. Takes over the reference to `json`. */
struct buffer *document_dump(json_t *json, struct buffer_pool *pool);
