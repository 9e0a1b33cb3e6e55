#include "api/parse/layers.h"

#include <stdio.h>

#include "api/parse/chain.h"
#include "api/parse/json_reader.h"
#include "api/parse/route.h"
#include "compute/ops/blend.h"
#include "compute/ops/layer_file.h"
#include "compute/paint/layer.h"
#include "compute/plan/gravity.h"

#define EXAMPLE "{\"image\":\"paper\",\"ops\":[{\"op\":\"blend\",\"source\":\"ink\"}]}"

/* What `layers` or `groups` says of an image. */
struct entry {
    const char *name, *title;
    bool visible;
    double opacity;
    int mode;
};

static const struct param entry_fields[] = {
    {"name", PARAM_TEXT, offsetof(struct entry, name), .max = NAME_SIZE - 1},
    {"title", PARAM_TEXT, offsetof(struct entry, title), .optional = true,
     .max = STACK_TITLE_SIZE - 1},
    {"visible", PARAM_BOOL, offsetof(struct entry, visible), .preset = "true"},
    {"opacity", PARAM_REAL, offsetof(struct entry, opacity), .optional = true, .max = 1},
    {"mode", PARAM_CHOICE, offsetof(struct entry, mode), .optional = true,
     .choices = blend_mode_names},
    {0},
};

static const struct record_type entry_type = {entry_fields, sizeof(struct entry)};

struct listing {
    struct parser *parser;
    struct image_ref view;
    struct records layers, groups;

    struct parsed_request *request;
    struct job_output *outputs, blank_output;
};

static bool read_member(struct listing *self, struct span key, struct term term, struct error *err)
{
    struct parser *parser = self->parser;
    if (span_is(key, "ops"))
        return chain_parse(parser, term.text, &self->view.chain, NULL, err);
    if (span_is(key, "image")) {
        char *name = parser_allocate(parser, NAME_SIZE, err);
        self->view.name = name;
        return name && copy_store_name("image", term.text, name, err);
    }
    bool is_groups = span_is(key, "groups");
    if (!is_groups && !span_is(key, "layers"))
        return fail(
            err, ERR_BAD_PARAMETER,
            "unknown member \"%.*s\"; it takes \"image\", \"ops\", \"layers\" and \"groups\"",
            SHOWN(key));
    struct param list = {is_groups ? "groups" : "layers", PARAM_RECORDS, .record = &entry_type};
    return param_read(parser, &list, term, is_groups ? &self->groups : &self->layers, err);
}

static bool read_json(struct listing *self, struct span json, struct error *err)
{
    if (json.length > MAX_CHAIN_BYTES)
        return fail(err, ERR_TOO_LARGE, "a stack is at most %zu MiB of text, not %zu bytes",
                    MAX_CHAIN_BYTES / MIB, json.length);
    json = span_trim(json);
    if (span_first(json) != '{')
        return fail(err, ERR_BAD_REQUEST,
                    "POST on a group takes a stack as JSON, such as " EXAMPLE
                    "; PUT stores an OpenRaster file");
    if (!json_check(json, err))
        return false;
    for (struct json_walk walk = json_walk(json); json_next(&walk);) {
        struct term term;
        if (!span_is(walk.value, "null") && (!term_of_json(self->parser, walk.value, &term, err) ||
                                             !read_member(self, span_trim(walk.key), term, err)))
            return false;
    }
    struct chain chain = self->view.chain;
    if (chain.count && chain.calls[chain.count - 1].op->ends_chain)
        return fail(err, ERR_BAD_PARAMETER, "%s ends a chain, so it cannot be in a stack",
                    chain.calls[chain.count - 1].op->name);
    return self->view.name || fail(err, ERR_BAD_PARAMETER, "image is required");
}

static const struct entry *find_entry(struct records list, const char *name)
{
    const struct entry *entries = list.items;
    for (int i = 0; i < list.count; i++)
        if (strcmp(entries[i].name, name) == 0)
            return &entries[i];
    return NULL;
}

/*
 * NULL unless the call is a blend that a layer stands for. OpenRaster has no mode like `src`, so
 * such a blend is drawn into what lies below it, unless an entry says that it is a layer.
 */
static const struct blend *blend_of(const struct listing *self, struct call call)
{
    const struct blend *blend = call.op == &op_blend ? call.args : NULL;
    bool is_layer =
        blend && (blend->mode != BLEND_SRC || find_entry(self->layers, blend->source.name) ||
                  find_entry(self->groups, blend->source.name));
    return is_layer ? blend : NULL;
}

static bool is_group(const struct listing *self, struct image_ref source)
{
    struct chain chain = source.chain;
    return find_entry(self->groups, source.name) ||
           (chain.count && blend_of(self, chain.calls[chain.count - 1]));
}

/* A blend as a node, with what its entry says in place of its own. */
static struct stack_node node_of(const struct listing *self, const struct blend *blend, bool group)
{
    const struct entry *entry = find_entry(group ? self->groups : self->layers, blend->source.name);
    struct stack_node node = {
        .is_group = group,
        .is_visible = !entry || entry->visible,
        .mode = entry && entry->mode != PARAM_UNSET ? entry->mode : blend->mode,
        .opacity = entry && !isnan(entry->opacity) ? entry->opacity : blend->opacity,
    };
    snprintf(node.title, sizeof node.title, "%s",
             entry && entry->title ? entry->title : blend->source.name);
    return node;
}

/* The image itself, as the bottom layer. On nothing, every mode that shows it is the normal one. */
static struct stack_node bottom_node(const struct listing *self, const char *name)
{
    struct stack_node node = node_of(self, &(struct blend){{name}, .opacity = 1}, false);
    node.mode = BLEND_NORMAL;
    return node;
}

static bool make_blend(struct listing *self, struct blend blend, struct call *call,
                       struct error *err)
{
    *call = (struct call){&op_blend, arena_copy(self->parser->arena, &blend, sizeof blend)};
    return call->args || fail_no_memory(err);
}

/* Rewrites a view so that it looks as the entries say. */
static bool apply_entries(struct listing *self, struct image_ref *view, struct error *err)
{
    struct call *calls =
        parser_allocate(self->parser, (size_t)(view->chain.count + 1) * sizeof *calls, err);
    if (!calls)
        return false;
    int count = 0;
    struct stack_node node = bottom_node(self, view->name);
    struct blend fading = {{view->name},
                           .mode = BLEND_SRC,
                           .gravity = GRAVITY_NORTHWEST,
                           .opacity = node.is_visible ? node.opacity : 0,
                           .scale = NAN};
    if (fading.opacity < 1 && !make_blend(self, fading, &calls[count++], err))
        return false;
    for (int i = 0; i < view->chain.count; i++) {
        struct call call = view->chain.calls[i];
        if (!blend_of(self, call)) {
            calls[count++] = call;
            continue;
        }
        struct blend blend = *blend_of(self, call);
        node = node_of(self, &blend, is_group(self, blend.source));
        blend.mode = node.mode;
        blend.opacity = node.opacity;
        if (node.is_visible && ((node.is_group && !apply_entries(self, &blend.source, err)) ||
                                !make_blend(self, blend, &calls[count++], err)))
            return false;
    }
    view->chain = (struct chain){calls, count};
    return true;
}

static bool add_output(struct listing *self, const struct op *op, struct layer_file args,
                       struct error *err)
{
    struct arena *arena = self->parser->arena;
    struct call call = {op, arena_copy(arena, &args, sizeof args)};
    struct job_output *output = &self->outputs[self->request->job.output_count++];
    *output = self->blank_output;
    output->chain = (struct chain){arena_copy(arena, &call, sizeof call), 1};
    return (call.args && output->chain.calls) || fail_no_memory(err);
}

static void warn(struct listing *self)
{
    self->request->warnings |= 1u << WARNING_OPTION_IGNORED;
}

static void add_node(struct listing *self, struct stack_node node)
{
    if (node.mode == BLEND_EXCLUSION || node.mode == BLEND_SRC)
        warn(self);
    node.mode = node.mode == BLEND_SRC ? BLEND_NORMAL : node.mode;
    self->request->stack.nodes[self->request->stack.count++] = node;
}

static bool add_layer(struct listing *self, struct stack_node node, struct layer_file file,
                      struct error *err)
{
    if (file.source.chain.count)
        warn(self);
    add_node(self, node);
    return add_output(self, &op_layer_file, file, err);
}

/* Where a stack lies in the document. */
struct placing {
    int depth, x, y;
};

static struct stack_node placed(struct stack_node node, struct placing at)
{
    node.depth = at.depth;
    node.x = at.x;
    node.y = at.y;
    return node;
}

static bool add_stack(struct listing *self, struct image_ref view, struct placing at,
                      struct error *err);

/* `under` has the size of what the blend is laid on. */
static bool add_blend(struct listing *self, struct blend blend, struct image_ref under,
                      struct placing at, struct error *err)
{
    struct stack_node node = node_of(self, &blend, is_group(self, blend.source));
    if (blend.mask.name || blend.tile || !isnan(blend.scale) ||
        blend.gravity != GRAVITY_NORTHWEST) {
        /* A layer has none of those, so it gets the pixels that they give. */
        struct call *alone = parser_allocate(self->parser, sizeof *alone, err);
        blend.mode = BLEND_SRC;
        blend.opacity = 1;
        if (!alone || (node.is_group && !apply_entries(self, &blend.source, err)) ||
            !make_blend(self, blend, alone, err) ||
            !chain_join(self->parser->arena, under.chain, (struct chain){alone, 1}, &under.chain,
                        err))
            return false;
        node.is_group = false;
        return add_layer(self, placed(node, at), (struct layer_file){under}, err);
    }
    struct placing own = {at.depth, at.x + blend.x, at.y + blend.y};
    if (!node.is_group)
        return add_layer(self, placed(node, own), (struct layer_file){blend.source}, err);
    /* A group of OpenRaster has no edges, at which this one may cut its members off. */
    if (blend.x || blend.y)
        warn(self);
    add_node(self, placed(node, (struct placing){at.depth}));
    own.depth++;
    return add_stack(self, blend.source, own, err);
}

/* The blends at the chain's end become layers. All that comes before them is the bottom one. */
static bool add_stack(struct listing *self, struct image_ref view, struct placing at,
                      struct error *err)
{
    struct image_ref bottom = view;
    while (bottom.chain.count && blend_of(self, bottom.chain.calls[bottom.chain.count - 1]))
        bottom.chain.count--;
    for (int i = view.chain.count - 1; i >= bottom.chain.count; i--)
        if (!add_blend(self, *blend_of(self, view.chain.calls[i]), bottom, at, err))
            return false;
    struct stack_node node = bottom_node(self, view.name);
    if (bottom.chain.count) {
        node.is_visible = true;
        node.opacity = 1;
        if (!apply_entries(self, &bottom, err))
            return false;
    }
    bool is_listed = find_entry(self->layers, view.name);
    struct layer_file file = {bottom, is_listed ? LAYER_FILE_WHOLE : LAYER_FILE_IF_PAINTED};
    return add_layer(self, placed(node, at), file, err);
}

static bool names_image(struct image_ref view, const char *name)
{
    bool found = strcmp(view.name, name) == 0;
    for (int i = 0; !found && i < view.chain.count; i++) {
        struct call call = view.chain.calls[i];
        found =
            call.op == &op_blend && names_image(((const struct blend *)call.args)->source, name);
    }
    return found;
}

/* A client may leave its hidden layers out of the view. They go on top. */
static bool add_unplaced(struct listing *self, struct error *err)
{
    const struct entry *entries = self->layers.items;
    for (int i = self->layers.count - 1; i >= 0; i--) {
        struct blend blend = {{entries[i].name}, .opacity = 1};
        if (names_image(self->view, entries[i].name))
            continue;
        if (entries[i].visible)
            return fail(err, ERR_BAD_PARAMETER,
                        "layers has \"%s\" as visible, but no blend in ops lays it on",
                        entries[i].name);
        if (!add_layer(self, node_of(self, &blend, false), (struct layer_file){blend.source}, err))
            return false;
    }
    return true;
}

bool layers_parse(struct parser *parser, struct span json, const struct options *options,
                  struct parsed_request *request, struct error *err)
{
    struct listing self = {parser, .request = request,
                           .blank_output = {.format = &codec_png, .options = options->encode}};
    if (!read_json(&self, json, err))
        return false;
    if (self.layers.count + self.groups.count > 2 * parser->max_ops + 1)
        return fail(err, ERR_TOO_LARGE,
                    "layers and groups list more than a view of %d operations can have (max-ops)",
                    parser->max_ops);
    /* A blend may be a group, which has a bottom layer of its own. */
    size_t most = (size_t)(2 * parser->op_count + self.layers.count + 1);
    request->stack.nodes = parser_allocate(parser, most * sizeof *request->stack.nodes, err);
    self.outputs = parser_allocate(parser, (LAYERS_FIRST + most) * sizeof *self.outputs, err);
    request->job.outputs = self.outputs;
    request->job.copy_of = self.view.name;
    struct image_ref merged = self.view;
    return request->stack.nodes && self.outputs && apply_entries(&self, &merged, err) &&
           add_output(&self, op_find(span_of("info"), err), (struct layer_file){0}, err) &&
           add_output(&self, &op_layer_file, (struct layer_file){merged}, err) &&
           add_output(&self, &op_layer_file, (struct layer_file){merged, LAYER_FILE_THUMBNAIL},
                      err) &&
           add_unplaced(&self, err) && add_stack(&self, self.view, (struct placing){0}, err);
}
