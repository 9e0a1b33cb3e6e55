#include "api/render/layers.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/parse/layers.h"
#include "api/render/document.h"
#include "api/render/writer.h"
#include "api/render/zip.h"
#include "compute/base/utf8.h"
#include "compute/codecs/support.h"
#include "compute/paint/layer.h"

/* Beside the layers: mimetype, stack.xml, the merged picture and the thumbnail. */
#define FIXED_PARTS 4

/* A hidden one stays in the view, without effect, to keep its place. */
static json_t *step_json(const struct stack_node *node, json_t *source)
{
    return json_pack("{ss so ss so si si}", "op", "blend", "source", source, "mode",
                     blend_mode_names[node->is_visible ? node->mode : BLEND_NORMAL], "opacity",
                     document_number(node->is_visible ? node->opacity : 0), "x", node->x, "y",
                     node->y);
}

static json_t *entry_json(const struct stack_node *node, const char *name)
{
    bool is_hidden = !node->is_visible;
    return json_pack("{ss so sb so* ss*}", "name", name, "title", document_text(node->title),
                     "visible", !is_hidden, "opacity",
                     is_hidden ? document_number(node->opacity) : NULL, "mode",
                     is_hidden ? blend_mode_names[node->mode] : NULL);
}

/* The steps for the nodes of that depth from *index on, which it moves past them. */
static json_t *steps_json(const struct packed_stack *stack, int depth, int *index, json_t *lists[2])
{
    json_t *steps = json_array();
    while (*index < (int)stack->count && stack->nodes[*index].depth == depth) {
        const struct stack_node *node = &stack->nodes[*index];
        char name[NAME_SIZE];
        stack_node_name(stack, (*index)++, name, sizeof name);
        json_array_insert_new(lists[node->is_group], 0, entry_json(node, name));
        json_t *source = node->is_group ? json_pack("{ss so}", "image", name, "ops",
                                                    steps_json(stack, depth + 1, index, lists))
                                        : json_string(name);
        json_array_insert_new(steps, 0, step_json(node, source));
    }
    return steps;
}

void answer_stored_layers(struct response *response, struct buffer_pool *pool,
                          const struct input_result *result)
{
    const struct packed_stack *stack = (const void *)result->outputs->file.bytes.data;
    json_t *lists[] = {json_array(), json_array()};
    json_t *json = json_pack("{ss so so so}", "image", STACK_CANVAS_NAME, "ops",
                             steps_json(stack, 0, &(int){0}, lists), "layers", lists[false],
                             "groups", lists[true]);
    response_set(response, result->created ? 201 : 200, JSON_TYPE, document_dump(json, pool));
    response_add_warnings(response, result->warnings);
}

/* What XML cannot write becomes a space. */
static void write_attribute_text(struct writer *out, const char *text)
{
    for (const char *at = text, *end = text + strlen(text); at < end;) {
        size_t length = utf8_sequence_length(at, (size_t)(end - at));
        if (strchr("&<>\"\t\n\r", *at))
            write_format(out, "&#%d;", *at);
        else if (length && utf8_fits_xml(at, length))
            write_span(out, (struct span){at, length});
        else
            write_span(out, (struct span){" ", 1});
        at += max_size(length, 1);
    }
}

/* Leaves the tag open. */
static void write_node(struct writer *out, const struct stack_node *node)
{
    write_format(out, "%*s<%s name=\"", node->depth + 2, "", node->is_group ? "stack" : "layer");
    write_attribute_text(out, node->title);
    write_format(out, "\" composite-op=\"%s\" opacity=\"%.9g\" visibility=\"%s\"",
                 stack_mode_names[node->mode], node->opacity,
                 node->is_visible ? "visible" : "hidden");
}

static void write_image_tag(struct writer *out, struct shape shape, struct resolution resolution)
{
    write_format(out,
                 "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                 "<image version=\"0.0.5\" w=\"%d\" h=\"%d\"",
                 shape.width, shape.height);
    if (fmin(resolution.x, resolution.y) >= 1 && !resolution.is_relative)
        write_format(out, " xres=\"%.0f\" yres=\"%.0f\"", resolution.x, resolution.y);
    write_text(out, ">\n <stack>\n");
}

static void close_groups(struct writer *out, int *depth, int wanted)
{
    for (; *depth > wanted; --*depth)
        write_format(out, "%*s</stack>\n", *depth + 1, "");
}

/* Adds a part for each layer that has a picture. NULL when out of memory. */
static struct buffer *write_stack(struct buffer_pool *pool, struct layer_stack stack,
                                  const struct output_result *outputs, struct parts *parts,
                                  unsigned *warnings)
{
    struct shape document = outputs[LAYERS_MERGED].shape;
    struct writer out = writer_begin(pool, KIB);
    write_image_tag(&out, document, outputs[LAYERS_INFO].findings.info.resolution);
    const struct output_result *next = &outputs[LAYERS_FIRST];
    int depth = 0;
    for (const struct stack_node *node = stack.nodes; node < stack.nodes + stack.count; node++) {
        close_groups(&out, &depth, node->depth);
        if (node->is_group) {
            write_node(&out, node);
            write_text(&out, " isolation=\"isolate\">\n");
            depth++;
            continue;
        }
        const struct output_result *layer = next++;
        if (!layer->file.buffer)
            continue;
        /* The bottom layer of a group is also its size, which OpenRaster does not keep. */
        if (depth && node[1].depth < depth &&
            !rect_equal(shape_rect(layer->shape), shape_rect(document)))
            *warnings |= 1u << WARNING_OPTION_IGNORED;
        struct part *part = &parts->items[parts->count++];
        *part = (struct part){.extension = "png", .file = layer->file};
        snprintf(part->name, sizeof part->name, "data/layer%d", parts->count - FIXED_PARTS);
        write_node(&out, node);
        write_format(&out, " x=\"%d\" y=\"%d\" src=\"%s.png\"/>\n", node->x, node->y, part->name);
    }
    close_groups(&out, &depth, -1);
    write_text(&out, "</image>\n");
    return out.buffer;
}

void answer_ora(struct response *response, struct buffer_pool *pool,
                const struct parsed_request *request, const struct input_result *result)
{
    struct parts parts = {calloc((size_t)(FIXED_PARTS + request->stack.count), sizeof *parts.items),
                          FIXED_PARTS};
    unsigned warnings = request->warnings;
    struct buffer *xml =
        parts.items ? write_stack(pool, request->stack, result->outputs, &parts, &warnings) : NULL;
    if (xml) {
        const char *type = codec_ora.media_type;
        parts.items[0] =
            (struct part){"mimetype", .file.bytes = {(const uint8_t *)type, strlen(type)}};
        parts.items[1] = (struct part){"stack", "xml", .file = file_of_buffer(xml)};
        parts.items[2] =
            (struct part){"mergedimage", "png", .file = result->outputs[LAYERS_MERGED].file};
        parts.items[3] = (struct part){"Thumbnails/thumbnail", "png",
                                       .file = result->outputs[LAYERS_THUMBNAIL].file};
        zip_answer(response, pool, parts, type);
        response_add_warnings(response, warnings);
    } else {
        response_set_no_memory(response);
    }
    buffer_release(xml);
    free(parts.items);
}
