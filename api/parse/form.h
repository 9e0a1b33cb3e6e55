/*
 * Named values, from a query or a multipart/form-data body. A part stays where it lies. With
 * libmicrohttpd's post processor each file would be copied, for twice the memory and, on a photo,
 * 2.6 times the time.
 */
#pragma once

#include "api/parse/span.h"
#include "compute/base/arena.h"
#include "compute/base/error.h"

#define MAX_FIELDS 4096

struct field {
    struct field *next;
    struct span name, value;
    struct span filename; /* The client's, for errors; empty if it gave none. */
    bool is_part, is_file;
};

/* In the order sent. A zeroed form is empty. */
struct form {
    struct field *first, *last;
    int count;
};

/* Decodes in place, putting `plus` for each '+'. A stray '%' stays as it is. */
struct span percent_decode(char *text, size_t length, char plus);

/* A copy in `arena`, with %XX for each byte that `is_kept` refuses. NULL when out of memory. */
char *percent_encode(struct span text, bool (*is_kept)(int c), struct arena *arena);

/* `field.next` is NULL. One called "_" is left out: it serves only to get past caches. */
bool form_add(struct form *form, struct field field, struct arena *arena, struct error *err);

/* The fields are decoded into `arena`. */
bool form_add_query(struct form *form, struct span query, struct arena *arena, struct error *err);

bool is_multipart(const char *content_type);

/* The fields point into `body`. */
bool form_add_multipart(struct form *form, const char *content_type, struct span body,
                        struct arena *arena, struct error *err);

/* The first of that name, in any letter case, or NULL. */
const struct field *form_find(const struct form *form, const char *name);

/* Removes the field of that name, and refuses a second. Without one, the value's text is NULL. */
bool form_take(struct form *form, const char *name, struct span *value, struct error *err);

/* Mixes the names and values into a hash, for an entity tag. */
uint64_t form_hash(uint64_t hash, const struct form *form);
