/* Any bytes as a chain or an edit's body: an error in words, or calls within the limits. */
#include <stdlib.h>

#include "api/parse/chain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct parser parser = {&arena, .max_ops = 16};
    struct chain chain;
    struct image_ref view = {0};
    struct error err = {0};
    if (chain_parse(&parser, span_of_bytes((struct bytes){data, size}), &chain, &view, &err)) {
        if (chain.count + view.chain.count > parser.max_ops)
            abort();
        for (int i = 0; i + 1 < chain.count; i++)
            if (chain.calls[i].op->ends_chain)
                abort();
    } else if (err.code == ERR_NONE || err.code == ERR_INTERNAL || !err.detail[0]) {
        abort();
    }
    /* The densest list, "0,0,", gives a record of some dozen bytes for every four. */
    if (arena.bytes > 64 * size + 64 * KIB)
        abort();
    arena_free(&arena);
    return 0;
}
