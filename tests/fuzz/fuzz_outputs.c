/* The option `outputs`. The names that it lets through go into headers and archives as they are. */
#include <stdlib.h>

#include "api/parse/outputs.h"

#define MAX_OPS 16

static void check(const struct job_request *job)
{
    if (job->output_count < 1 || job->output_count > MAX_OUTPUTS)
        abort();
    for (int i = 0; i < job->output_count; i++) {
        struct span name = span_of(job->outputs[i].name);
        if (name.length >= NAME_SIZE || !span_is_made_of(name, "_-") ||
            job->outputs[i].chain.count > MAX_OPS)
            abort();
        for (int j = 0; j < i; j++)
            if (span_is(name, job->outputs[j].name))
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct parser parser = {&arena, .max_ops = MAX_OPS};
    struct options options = {.outputs = span_of_bytes((struct bytes){data, size})};
    struct parsed_request request = {0};
    struct error err = {0};
    if (options_preset(&parser, &options, &err) && outputs_parse(&parser, &options, &request, &err))
        check(&request.job);
    else if (err.code == ERR_NONE || err.code == ERR_INTERNAL || !err.detail[0])
        abort();
    arena_free(&arena);
    return 0;
}
