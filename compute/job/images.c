#include "compute/job/images.h"

#include <stdio.h>
#include <strings.h>

#include "compute/base/hash.h"

typedef int name_order(const char *a, const char *b);

static struct named_image *find_item(const struct images *images, const char *name,
                                     name_order *compare)
{
    for (int i = 0; i < images->count; i++)
        if (compare(images->items[i].name, name) == 0)
            return &images->items[i];
    return NULL;
}

static void note_chain(struct images *images, struct chain chain);

/* Until there are items, this only counts. */
static void note_reference(struct images *images, const struct image_ref *ref)
{
    if (!ref || !ref->name)
        return;
    if (!images->items)
        images->count++;
    else if (!find_item(images, ref->name, strcmp))
        images->items[images->count++].name = ref->name;
    note_chain(images, ref->chain);
}

static void note_chain(struct images *images, struct chain chain)
{
    for (int i = 0; i < chain.count; i++)
        for (const struct param *param = NULL; (param = op_next_param(chain.calls[i].op, param));)
            note_reference(images, call_image(chain.calls[i], param));
}

static void note_names(struct images *images, const struct job_request *request)
{
    images->count = 0;
    note_chain(images, request->chain);
    for (int i = 0; i < request->output_count; i++)
        note_chain(images, request->outputs[i].chain);
    note_reference(images, &request->view);
}

static bool is_file_of(const struct job_file *part, const struct file_source *input)
{
    return input && part->file.bytes.data == input->file.bytes.data &&
           part->file.bytes.size == input->file.bytes.size;
}

static bool check_parts_are_named(const struct images *images, const struct job_request *request,
                                  const struct file_source *input, struct error *err)
{
    for (int i = 0; i < request->part_count; i++) {
        const struct job_file *part = &request->parts[i];
        if (!find_item(images, part->name, strcasecmp) && !is_file_of(part, input))
            return fail(err, ERR_BAD_REQUEST, "no operation uses the file part '%s'", part->name);
    }
    return true;
}

/* Gives each item that has no source yet the part of its name, if there is one. */
static bool gather_parts(struct images *images, const struct job_request *request,
                         name_order *compare, struct file_source *input,
                         const struct codec_env *env, struct error *err)
{
    for (struct named_image *item = images->items; item < images->items + images->count; item++) {
        for (int i = 0; !item->source && i < request->part_count; i++) {
            const struct job_file *part = &request->parts[i];
            if (compare(part->name, item->name) != 0)
                continue;
            item->source =
                is_file_of(part, input)
                    ? source_retain(&input->source)
                    : (struct source *)file_source_new(env, part->file, (struct shape){0}, err);
            if (!item->source) {
                error_add_context(err, part->name);
                return false;
            }
        }
    }
    return true;
}

static void ask_for(struct stored_image *image, const char *name)
{
    if (name && strlen(name) < NAME_SIZE)
        snprintf(image->info.name, NAME_SIZE, "%s", name);
}

/* The stored image that the chain starts from, or NULL. */
static const char *base_name(const struct job_target *target, const struct job_request *request)
{
    if (target->kind == JOB_PROCESS || target->kind == JOB_PUT)
        return request->copy_of;
    return *target->name ? target->name : NULL;
}

static bool gather_stored(struct images *images, const struct job_target *target, const char *base,
                          struct error *err)
{
    int count = images->count;
    struct stored_image *stored = arena_alloc(&images->arena, (size_t)(count + 2) * sizeof *stored);
    if (!stored)
        return fail_no_memory(err);
    for (int i = 0; i < count; i++)
        ask_for(&stored[i], images->items[i].source ? NULL : images->items[i].name);
    ask_for(&stored[count], base);
    ask_for(&stored[count + 1], target->name);
    store_snapshot(images->store, target->group, stored, count + 2);
    images->stored = stored;
    images->base = stored[count].canvas ? &stored[count] : NULL;
    images->target = &stored[count + 1];

    images->snapshot = (struct job_snapshot){images->target->info, HASH_START};
    for (int i = 0; i <= count; i++)
        images->snapshot.revisions = hash_text(images->snapshot.revisions, stored[i].info.revision);
    for (int i = 0; i < count; i++)
        if (stored[i].canvas)
            images->items[i] = (struct named_image){
                images->items[i].name, source_retain(&stored[i].canvas->source), .is_stored = true};
    for (int i = 0; i < count; i++)
        if (stored_image_exists(&stored[i]) &&
            !store_check_image(images->store, target->group, &stored[i], true, err))
            return false;
    return !base || store_check_image(images->store, target->group, &stored[count],
                                      target->kind != JOB_DELETE, err);
}

/* As with a part, its exact name comes before all others, and another letter case after them. */
static void mark_input(struct images *images, const char *name)
{
    for (struct named_image *item = images->items; item < images->items + images->count; item++) {
        if ((item->source ? strcmp : strcasecmp)(item->name, name) == 0) {
            source_release(item->source);
            *item = (struct named_image){item->name, .is_input = true};
        }
    }
}

bool images_gather(struct images *images, struct context *context, const struct job_target *target,
                   const struct job_request *request, struct file_source *input,
                   const struct deadline *deadline, struct quota *quota, struct error *err)
{
    *images = (struct images){.group = target->group, .store = context->store};
    note_names(images, request);
    if (images->count) {
        images->items = arena_alloc(&images->arena, (size_t)images->count * sizeof *images->items);
        if (!images->items)
            return fail_no_memory(err);
        note_names(images, request);
    }
    struct codec_env env = context_codec_env(context, deadline, 1);
    env.quota = quota;
    if (!check_parts_are_named(images, request, input, err) ||
        !gather_parts(images, request, strcmp, input, &env, err) ||
        (*target->group && !gather_stored(images, target, base_name(target, request), err)))
        return false;
    for (int i = 0; i < images->count; i++) {
        struct named_image *item = &images->items[i];
        if (!item->source)
            item->source = source_retain(assets_find(&context->assets, item->name));
    }
    if (request->input_name)
        mark_input(images, request->input_name);
    return gather_parts(images, request, strcasecmp, input, &env, err);
}

const struct named_image *images_find(const struct images *images, const char *name,
                                      struct error *err)
{
    const struct named_image *item = find_item(images, name, strcmp);
    if (item && (item->source || item->is_input))
        return item;
    if (*images->group)
        set_error(err, ERR_NOT_FOUND,
                  "there is no image '%s' among the file parts, in the group '%s' or in asset-dir",
                  name, images->group);
    else
        set_error(err, ERR_NOT_FOUND,
                  "there is no image '%s' among the file parts or in asset-dir; a stored one "
                  "needs the option group",
                  name);
    return NULL;
}

bool images_include(const struct images *images, const struct source *input)
{
    for (int i = 0; i < images->count; i++)
        if (images->items[i].source == input || images->items[i].is_input)
            return true;
    return false;
}

bool decode_within_quota(struct file_source *file, const struct codec_env *env, struct quota *quota,
                         struct error *err)
{
    size_t bytes = shape_bytes(file->source.shape);
    /* An animation's reader stays, and each frame takes the place of the last. */
    if (file_source_frames(file) > 1)
        return (file->reader || quota_take(quota, bytes + file->header.working_bytes, err)) &&
               file_source_decode(file, env, err);
    return quota_take(quota, bytes, err) && quota_check(quota, file->header.working_bytes, err) &&
           file_source_decode(file, env, err) &&
           (!file->next_drawing || decode_within_quota(file->next_drawing, env, quota, err));
}

bool images_decode(const struct images *images, const struct codec_env *env, struct quota *quota,
                   struct error *err)
{
    for (int i = 0; i < images->count; i++) {
        struct file_source *file = file_source_pending(images->items[i].source);
        if (file && !decode_within_quota(file, env, quota, err)) {
            error_add_context(err, images->items[i].name);
            return false;
        }
    }
    return true;
}

bool images_load_shared(struct images *images, struct context *context,
                        const struct job_target *target, const struct job_request *request,
                        const struct deadline *deadline, struct quota *quota, struct error *err)
{
    bool ok = images_gather(images, context, target, request, NULL, deadline, quota, err);
    for (int i = 0; ok && i < images->count; i++)
        ok = images_find(images, images->items[i].name, err);
    struct codec_env env = context_codec_env(context, deadline, 1);
    return ok && images_decode(images, &env, quota, err);
}

void images_free(struct images *images)
{
    for (int i = 0; images->items && i < images->count; i++)
        source_release(images->items[i].source);
    if (images->stored)
        store_release(images->store, images->stored, images->count + 2);
    arena_free(&images->arena);
    *images = (struct images){0};
}
