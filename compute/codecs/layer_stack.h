/* The layers and groups of an OpenRaster file, as a worker, a job and the API pass them on. */
#pragma once

#include "compute/base/error.h"
#include "compute/base/util.h"
#include "kernels/maths/blend.h"

#define STACK_MAX_NODES 1024
#define STACK_MAX_OFFSET 100000
#define STACK_TITLE_SIZE 1000 /* With its NUL. */
/* Groups around a layer that is stored. Chains nest one deeper, which the view of an edit needs. */
#define STACK_MAX_STORED_DEPTH 7
/* The blank image that a stored stack is laid on. */
#define STACK_CANVAS_NAME "canvas"

/* A layer or a group. Any pattern of bits is a value of these types. */
struct stack_node {
    int32_t depth; /* Groups around it. */
    uint8_t is_group, is_visible;
    int32_t mode; /* enum blend_mode */
    int32_t x, y; /* From the top left of the document. A group's are 0. */
    double opacity;
    uint64_t file_bytes; /* Of a layer's PNG. */
    char title[STACK_TITLE_SIZE];
};

/* The topmost comes first, and a group's members follow it. */
struct layer_stack {
    struct stack_node *nodes;
    int count;
};

/* A stack as one block of bytes. The layers' PNG files follow the nodes, in their order. */
struct packed_stack {
    uint64_t count;
    struct stack_node nodes[];
};

static inline size_t packed_stack_bytes(int count)
{
    return sizeof(struct packed_stack) + (size_t)count * sizeof(struct stack_node);
}

/* The composite-op of each enum blend_mode. BLEND_SRC has none. */
extern const char *const stack_mode_names[BLEND_MODE_COUNT];

/*
 * Whether untrusted bytes, aligned like a packed stack, are one that can be stored and has at most
 * `most_nodes`. Its titles end, but need not be UTF-8.
 */
bool packed_stack_is_sound(struct bytes bytes, int most_nodes);

/* What a node is stored as: "layer1", "group1" and so on, counted from the bottom. */
void stack_node_name(const struct packed_stack *stack, int index, char *name, size_t size);
