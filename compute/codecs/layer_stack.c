#include "compute/codecs/layer_stack.h"

#include <stdio.h>
#include <string.h>

const char *const stack_mode_names[BLEND_MODE_COUNT] = {
    [BLEND_NORMAL] = "svg:src-over",
    [BLEND_MULTIPLY] = "svg:multiply",
    [BLEND_SCREEN] = "svg:screen",
    [BLEND_COLOR_DODGE] = "svg:color-dodge",
    [BLEND_COLOR_BURN] = "svg:color-burn",
    [BLEND_OVERLAY] = "svg:overlay",
    [BLEND_DARKEN] = "svg:darken",
    [BLEND_LIGHTEN] = "svg:lighten",
    [BLEND_HARD_LIGHT] = "svg:hard-light",
    [BLEND_SOFT_LIGHT] = "svg:soft-light",
    [BLEND_DIFFERENCE] = "svg:difference",
    [BLEND_EXCLUSION] = "svg:exclusion", /* OpenRaster itself does not list this one. */
    [BLEND_HUE] = "svg:hue",
    [BLEND_SATURATION] = "svg:saturation",
    [BLEND_COLOR] = "svg:color",
    [BLEND_LUMINOSITY] = "svg:luminosity",
    [BLEND_DST_IN] = "svg:dst-in",
    [BLEND_DST_OUT] = "svg:dst-out",
    [BLEND_SRC_ATOP] = "svg:src-atop",
    [BLEND_DST_ATOP] = "svg:dst-atop",
};

static bool is_offset(int32_t value)
{
    return value >= -STACK_MAX_OFFSET && value <= STACK_MAX_OFFSET;
}

static bool is_sound(const struct stack_node *node, int deepest)
{
    return node->depth >= 0 && node->depth <= deepest && node->is_group <= 1 &&
           node->depth + node->is_group <= STACK_MAX_STORED_DEPTH && node->mode >= 0 &&
           node->mode < BLEND_MODE_COUNT && is_offset(node->x) && is_offset(node->y) &&
           node->opacity >= 0 && node->opacity <= 1 && node->is_group == (node->file_bytes == 0) &&
           memchr(node->title, '\0', sizeof node->title);
}

bool packed_stack_is_sound(struct bytes bytes, int most_nodes)
{
    const struct packed_stack *stack = (const struct packed_stack *)bytes.data;
    if (bytes.size < sizeof *stack || stack->count > (uint64_t)most_nodes ||
        bytes.size < packed_stack_bytes((int)stack->count))
        return false;
    size_t left = bytes.size - packed_stack_bytes((int)stack->count);
    int deepest = 0;
    for (const struct stack_node *node = stack->nodes; node < stack->nodes + stack->count; node++) {
        if (!is_sound(node, deepest) || node->file_bytes > left)
            return false;
        left -= node->file_bytes;
        deepest = node->depth + node->is_group;
    }
    return left == 0;
}

void stack_node_name(const struct packed_stack *stack, int index, char *name, size_t size)
{
    bool is_group = stack->nodes[index].is_group;
    int number = 0;
    for (int i = index; i < (int)stack->count; i++)
        number += stack->nodes[i].is_group == is_group;
    snprintf(name, size, "%s%d", is_group ? "group" : "layer", number);
}
