/* The JSON of a stack that is to be written, and the packed stack that a worker might send. */
#include "api/parse/layers.h"
#include "api/render/layers.h"
#include "tests/fuzz/decoding.h"

#define MAX_OPS 16

static void read_json(struct span json)
{
    struct arena arena = {0};
    struct parser parser = {.arena = &arena, .max_ops = MAX_OPS};
    struct parsed_request request = {0};
    struct error err = {0};
    if (layers_parse(&parser, json, &(struct options){0}, &request, &err)) {
        int layers = 0, deepest = 0;
        for (int i = 0; i < request.stack.count; i++) {
            const struct stack_node *node = &request.stack.nodes[i];
            require(node->depth <= deepest && stack_mode_names[node->mode]);
            layers += !node->is_group;
            deepest = node->depth + node->is_group;
        }
        require(deepest == 0 && request.job.output_count == LAYERS_FIRST + layers);
    } else {
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL);
    }
    arena_free(&arena);
}

static void read_packed(struct bytes bytes)
{
    if (!packed_stack_is_sound(bytes, MAX_OPS))
        return;
    struct buffer_pool *pool = buffer_pool_new(0);
    struct response response = {0};
    struct output_result output = {{bytes}};
    answer_stored_layers(&response, pool, &(struct input_result){.outputs = &output});
    require(response.status == 200);
    response_free(&response);
    buffer_pool_free(pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_json((struct span){(const char *)data, size});
    read_packed((struct bytes){data, size});
    return 0;
}
