/* What all the parsing of one request shares: its memory, its limits and its files. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/error.h"

/* A file that came with the request. */
struct named_file {
    const char *name;
    struct bytes bytes;
    bool is_brush, is_image; /* What the chain takes it for; set by the parser. */
};

/* One request's parsing. Only `arena` and `max_ops` must be set. */
struct parser {
    struct arena *arena; /* Holds all results; they do not point into the text. */
    int max_ops;
    const struct brushes *brushes;
    struct named_file *files;
    int file_count;
    /* Asked before memory is taken for a long list. */
    bool (*reserve)(struct parser *parser, size_t bytes, struct error *err);

    int op_count, group_depth;
};

/* Both count a large size against the request's memory. */
bool parser_reserve(struct parser *parser, size_t bytes, struct error *err);
void *parser_allocate(struct parser *parser, size_t bytes, struct error *err);

/* In any letter case; NULL if there is none. */
struct named_file *parser_find_file(const struct parser *parser, struct span name);
