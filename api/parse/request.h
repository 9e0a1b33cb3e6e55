/* A request once it is parsed: the job, and how its results are to be sent. */
#pragma once

#include "api/parse/options.h"
#include "compute/codecs/layer_stack.h"

/* What it points to lies in the parser's arena and in the body. */
struct parsed_request {
    struct job_request job;
    enum archive archive;
    bool ignores_accept;            /* format=auto chooses as if nothing were listed. */
    option_set given;               /* By the request itself. */
    const option_set *output_given; /* By each of the job's outputs. */
    struct layer_stack stack;       /* With nodes, the outputs are sent as an OpenRaster file. */
    unsigned warnings;              /* For what that file cannot keep. */
};

/* Whether the answer depends on the Accept header. */
static inline bool request_negotiates(const struct parsed_request *request)
{
    for (int i = 0; i < request->job.output_count; i++)
        if (request->job.outputs[i].format == &codec_auto)
            return !request->ignores_accept;
    return false;
}

/* Whether the outputs are the client's list, and not the single one of a plain request. */
static inline bool request_lists_outputs(const struct parsed_request *request)
{
    return request->job.outputs[0].name != NULL;
}
