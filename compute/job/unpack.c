#include "compute/job/unpack.h"

#include <stdio.h>

#include "compute/codecs/layer_stack.h"
#include "compute/codecs/support.h"
#include "compute/job/edit.h"

/* The worker has only unpacked the layers. Each is then read as any PNG from a client is. */
struct unpack {
    struct work work;
    struct arena arena;
    struct file_source *document;
    int count;                   /* Of nodes. */
    struct file_source **files;  /* For each node; NULL for a group. */
    struct stored_image *images; /* Likewise, and then the canvas. */
};

static struct unpack *unpack_of(const struct work *work)
{
    return (struct unpack *)work;
}

static const struct packed_stack *stack_of(const struct unpack *self)
{
    return (const struct packed_stack *)self->document->header.layers->data;
}

/* Returns false. */
static bool blame(const struct unpack *self, int index, struct error *err)
{
    char context[80];
    snprintf(context, sizeof context, "the layer \"%.60s\"", stack_of(self)->nodes[index].title);
    error_add_context(err, context);
    return false;
}

static bool open_layers(struct unpack *self, struct error *err)
{
    struct codec_env env = work_codec_env(&self->work, 1);
    env.formats = 1u << codec_index(&codec_png);
    struct buffer *packed = self->document->header.layers;
    const uint8_t *at = packed->data + packed_stack_bytes(self->count);
    for (int i = 0; i < self->count; i++) {
        struct file file = {{at, stack_of(self)->nodes[i].file_bytes}, packed};
        at += file.bytes.size;
        if (file.bytes.size &&
            !(self->files[i] = file_source_new(&env, file, (struct shape){0}, err)))
            return blame(self, i, err);
    }
    return true;
}

/* In the colour space of the bottom layer, so that a stack of one space is never converted. */
static struct buffer *stack_profile(const struct unpack *self)
{
    for (int i = self->count - 1; i >= 0; i--)
        if (self->files[i] && has_color(self->files[i]->source.shape.channels))
            return self->files[i]->source.profile;
    return NULL;
}

static bool make_blank(struct unpack *self, struct canvas **canvas, struct error *err)
{
    const struct source *document = &self->document->source;
    struct shape shape = {document->shape.width, document->shape.height, 4, document->shape.type};
    *canvas = canvas_of_color(&self->work.order.context->home, shape, (struct color){0}, err);
    if (!*canvas)
        return false;
    (*canvas)->source.resolution = document->resolution;
    return canvas_finish(*canvas, stack_profile(self), NULL, err);
}

static bool plan(struct work *work, struct error *err)
{
    struct unpack *self = unpack_of(work);
    struct file_source *file = file_source_of(work->input);
    if (!file->header.layers)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the image is %s, but a group takes an OpenRaster file; PUT one picture to "
                    "/v1/images/%s/NAME",
                    file->source.format, work->order.target->group);
    self->document = (struct file_source *)source_retain(work->input);
    int count = (int)stack_of(self)->count;
    self->files = arena_alloc(&self->arena, (size_t)(count + 1) * sizeof(struct file_source *));
    self->images = arena_alloc(&self->arena, (size_t)(count + 1) * sizeof *self->images);
    if (!self->files || !self->images)
        return fail_no_memory(err);
    self->count = count;
    struct stored_image *canvas = &self->images[count];
    if (!open_layers(self, err) || !make_blank(self, &canvas->canvas, err))
        return false;
    strcpy(canvas->info.name, STACK_CANVAS_NAME);
    /* The engine would decode a file that stayed the input. */
    source_release(work->input);
    work->input = source_retain(&canvas->canvas->source);
    return true;
}

static int choose_scale(const struct work *work)
{
    return 8;
}

static void add_needs(const struct work *work, const struct gpu_coders *coders, struct needs *needs)
{
    const struct unpack *self = unpack_of(work);
    for (int i = 0; i < self->count; i++) {
        const struct image_header *header = self->files[i] ? &self->files[i]->header : NULL;
        if (!header)
            continue;
        needs->encode_seconds += header->decode_seconds;
        needs->kept_bytes += shape_bytes(header->shape);
        needs->working_bytes = max_size(needs->working_bytes, header->working_bytes);
    }
}

static bool run(struct work *work, struct executor *executor, struct error *err)
{
    return true;
}

static bool make_layer(struct unpack *self, int index, int threads, struct error *err)
{
    const struct work_order *order = &self->work.order;
    struct codec_env env = context_codec_env(order->context, order->deadline, threads);
    struct file_source *file = self->files[index];
    if (!decode_within_quota(file, &env, order->quota, err))
        return blame(self, index, err);
    self->work.result.warnings |= file->warnings;
    struct image pixels = source_share(&file->source, shape_rect(file->source.shape));
    struct canvas *canvas = canvas_of_image(&order->context->home, &pixels, err);
    image_release(&pixels);
    self->images[index].canvas = canvas;
    return canvas && canvas_finish(canvas, file->source.profile, NULL, err);
}

/* There is no plan to run, and this is the stage that has a core whatever the executor. */
static bool encode(struct work *work, int threads, struct error *err)
{
    struct unpack *self = unpack_of(work);
    double start = clock_now();
    for (int i = 0; i < self->count; i++) {
        struct stored_image *image = &self->images[i];
        stack_node_name(stack_of(self), i, image->info.name, sizeof image->info.name);
        if (!(self->files[i] ? make_layer(self, i, threads, err)
                             : make_blank(self, &image->canvas, err)))
            return false;
    }
    work->result.seconds[STAGE_DECODE] += clock_now() - start;
    struct bytes nodes = {self->document->header.layers->data, packed_stack_bytes(self->count)};
    work->result.outputs->file = file_of_buffer(buffer_copy(work->order.context->pool, nodes, err));
    work->is_done = true;
    return work->result.outputs->file.buffer;
}

static bool commit(struct work *work, struct error *err)
{
    return work_commit(work, unpack_of(work)->images, unpack_of(work)->count + 1, err);
}

static void destroy(struct work *work)
{
    struct unpack *self = unpack_of(work);
    for (int i = 0; self->files && self->images && i <= self->count; i++) {
        source_release((struct source *)self->files[i]);
        canvas_release(self->images[i].canvas);
    }
    source_release((struct source *)self->document);
    arena_free(&self->arena);
}

const struct work_class unpack_work = {
    .size = sizeof(struct unpack),
    .choose_scale = choose_scale,
    .plan = plan,
    .add_needs = add_needs,
    .run = run,
    .encode = encode,
    .commit = commit,
    .destroy = destroy,
};
