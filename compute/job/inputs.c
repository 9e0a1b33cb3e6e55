#include "compute/job/inputs.h"

#include <stdio.h>

#include "compute/base/hash.h"
#include "compute/job/file_source.h"

static struct input *find_item(const struct inputs *inputs, const char *name)
{
    for (int i = 1; i < inputs->count; i++)
        if (strcmp(inputs->items[i].name, name) == 0)
            return &inputs->items[i];
    return NULL;
}

static void note_chain(struct inputs *inputs, struct chain chain);

/* Until there are items, this only counts. */
static void note_reference(struct inputs *inputs, const struct image_ref *ref)
{
    if (!ref->name)
        return;
    if (!inputs->items)
        inputs->count++;
    else if (!find_item(inputs, ref->name))
        inputs->items[inputs->count++].name = ref->name;
    note_chain(inputs, ref->chain);
}

static void note_chain(struct inputs *inputs, struct chain chain)
{
    for (int i = 0; i < chain.count; i++) {
        const struct call *call = &chain.calls[i];
        for (const struct param *param = call->op->params; param && param->name; param++)
            if (param->kind == PARAM_IMAGE)
                note_reference(inputs, (const void *)((const char *)call->args + param->offset));
    }
}

static void note_names(struct inputs *inputs, const struct job_request *request)
{
    inputs->count = 1;
    note_chain(inputs, request->chain);
    note_reference(inputs, &request->view);
}

static bool read_header(struct input *item, const struct codec_env *env, struct file file,
                        struct shape bare, struct error *err)
{
    struct file_source *source = file_source_new(env, file, bare, err);
    item->source = source ? &source->source : NULL;
    if (!source && item->name)
        error_add_context(err, item->name);
    return source;
}

static bool gather_parts(struct inputs *inputs, const struct codec_env *env,
                         const struct job_request *request, struct error *err)
{
    for (int i = 0; i < request->part_count; i++) {
        const struct job_part *part = &request->parts[i];
        struct input *item = find_item(inputs, part->name);
        bool is_first = part->file.bytes.data == request->input.bytes.data &&
                        part->file.bytes.size == request->input.bytes.size;
        if (!item && !is_first)
            return fail(err, ERR_BAD_REQUEST, "no operation uses the file part '%s'", part->name);
        if (!item || item->source)
            continue;
        if (is_first)
            item->source = source_retain(inputs->items[0].source);
        else if (!read_header(item, env, part->file, (struct shape){0}, err))
            return false;
    }
    return true;
}

static void ask_for(struct stored_image *image, const char *name)
{
    if (name && strlen(name) < NAME_SIZE)
        snprintf(image->info.name, NAME_SIZE, "%s", name);
}

static bool gather_stored(struct inputs *inputs, struct store *store, const struct job *job,
                          const char *first_name, struct error *err)
{
    /* A place for each input, and the last for the target. */
    int count = inputs->count;
    struct stored_image *images = arena_alloc(&inputs->arena, (size_t)(count + 1) * sizeof *images);
    if (!images)
        return fail_no_memory(err);
    for (int i = 0; i < count; i++)
        if (!inputs->items[i].source)
            ask_for(&images[i], i ? inputs->items[i].name : first_name);
    ask_for(&images[count], job->kind == JOB_PROCESS ? NULL : job->name);
    store_snapshot(store, job->group, images, count + 1);

    inputs->target = images[count];
    inputs->revisions = HASH_START;
    for (int i = 0; i < count; i++) {
        inputs->revisions = hash_text(inputs->revisions, images[i].info.revision);
        if (images[i].canvas) {
            inputs->items[i].source = source_retain(&images[i].canvas->source);
            inputs->items[i].is_stored = true;
        }
        stored_image_release(&images[i]);
    }
    return !first_name || inputs->items[0].source ||
           fail_no_stored_image(err, job->group, first_name);
}

static bool make_blank(struct input *item, struct context *shop, const struct job_request *request,
                       struct error *err)
{
    struct shape shape = {request->blank.width, request->blank.height, 4, request->blank.type};
    if (!check_image_size("the canvas", shape.width, shape.height, shop->settings.max_pixels, err))
        return false;
    struct canvas *canvas = canvas_of_color(&shop->home, shape, request->blank_color, err);
    item->source = canvas ? &canvas->source : NULL;
    return canvas && canvas_finish(canvas, NULL, NULL, err);
}

/* The stored image that the chain starts from, or NULL. */
static const char *stored_first(const struct job *job, const struct job_request *request)
{
    if (job->kind == JOB_PROCESS || job->kind == JOB_PUT)
        return request->copy_of;
    return *job->name ? job->name : NULL;
}

bool inputs_gather(struct inputs *inputs, struct context *shop, const struct job *job,
                   const struct job_request *request, struct error *err)
{
    note_names(inputs, request);
    inputs->items = arena_alloc(&inputs->arena, (size_t)inputs->count * sizeof *inputs->items);
    if (!inputs->items)
        return fail_no_memory(err);
    note_names(inputs, request);

    struct codec_env env = context_codec_env(shop, job, 1);
    const char *first_name = stored_first(job, request);
    if (!first_name && job->kind != JOB_DELETE &&
        !(request->blank.width
              ? make_blank(inputs->items, shop, request, err)
              : read_header(inputs->items, &env, request->input, request->input_shape, err)))
        return false;
    if (!gather_parts(inputs, &env, request, err) ||
        (*job->group && !gather_stored(inputs, shop->store, job, first_name, err)))
        return false;
    for (int i = 1; i < inputs->count; i++) {
        struct input *item = &inputs->items[i];
        if (!item->source)
            item->source = source_retain(assets_find(&shop->assets, item->name));
    }
    return true;
}

const struct input *inputs_find(const struct inputs *inputs, const struct job *job,
                                const char *name, struct error *err)
{
    const struct input *item = find_item(inputs, name);
    if (item && item->source)
        return item;
    if (*job->group)
        set_error(err, ERR_NOT_FOUND,
                  "there is no image '%s' among the file parts, in the group '%s' or in asset-dir",
                  name, job->group);
    else
        set_error(err, ERR_NOT_FOUND,
                  "there is no image '%s' among the file parts or in asset-dir; a stored one "
                  "needs the option group",
                  name);
    return NULL;
}

bool inputs_reuse_first(const struct inputs *inputs)
{
    for (int i = 1; i < inputs->count; i++)
        if (inputs->items[i].source == inputs->items[0].source)
            return true;
    return false;
}

void inputs_free(struct inputs *inputs)
{
    for (int i = 0; inputs->items && i < inputs->count; i++)
        source_release(inputs->items[i].source);
    stored_image_release(&inputs->target);
    arena_free(&inputs->arena);
}
