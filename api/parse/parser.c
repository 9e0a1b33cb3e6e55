#include "api/parse/parser.h"

#define UNCOUNTED_BYTES (16 * KIB)

bool parser_reserve(struct parser *parser, size_t bytes, struct error *err)
{
    return bytes <= UNCOUNTED_BYTES || !parser->reserve || parser->reserve(parser, bytes, err);
}

void *parser_allocate(struct parser *parser, size_t bytes, struct error *err)
{
    if (!parser_reserve(parser, bytes, err))
        return NULL;
    void *memory = arena_alloc(parser->arena, bytes);
    if (!memory)
        (void)fail_no_memory(err);
    return memory;
}

struct named_file *parser_find_file(const struct parser *parser, struct span name)
{
    for (int i = 0; i < parser->file_count; i++)
        if (span_is(name, parser->files[i].name))
            return &parser->files[i];
    return NULL;
}
