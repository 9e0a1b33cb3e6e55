#include "compute/job/result.h"

#include <stdlib.h>

/* Of the headers of an output's part. */
#define TEXT_BYTES 512
/* A corner as text takes up to this many times its struct peak. */
#define FINDINGS_GROWTH 5

size_t input_result_bytes(const struct input_result *result, int output_count)
{
    size_t bytes = 0;
    for (int i = 0; result->outputs && i < output_count; i++) {
        const struct output_result *output = &result->outputs[i];
        bytes += sizeof *output + TEXT_BYTES +
                 (output->is_in_stack ? shape_bytes(output->shape) : output->file.bytes.size) +
                 FINDINGS_GROWTH * buffer_bytes(output->findings.storage).size;
    }
    return bytes;
}

void input_result_release(struct input_result *result, int output_count)
{
    for (int i = 0; result->outputs && i < output_count; i++) {
        buffer_release(result->outputs[i].file.buffer);
        buffer_release(result->outputs[i].findings.storage);
    }
    free(result->outputs);
    result->outputs = NULL;
}
