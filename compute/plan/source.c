#include "compute/plan/source.h"

#include <stdlib.h>

struct image_source {
    struct source source;
    struct image image;
};

static const struct image *held_image(const struct source *source)
{
    return &CONTAINER_OF(source, const struct image_source, source)->image;
}

static void destroy(struct source *source)
{
    struct image_source *self = CONTAINER_OF(source, struct image_source, source);
    image_release(&self->image);
    free(self);
}

struct source *source_of_image(const struct image *image, struct error *err)
{
    static const struct source_class class = {.image = held_image, .destroy = destroy};
    struct image_source *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self = (struct image_source){
        {.class = &class, .references = 1, .shape = image->shape, .orientation = 1},
        image_retain(image),
    };
    return &self->source;
}

static void destroy_deferred(struct source *source)
{
    buffer_release(source->profile);
    free(source);
}

struct source *source_deferred(struct shape shape, struct buffer *profile, struct error *err)
{
    static const struct source_class class = {.destroy = destroy_deferred};
    struct source *source = malloc(sizeof *source);
    if (source)
        *source = (struct source){&class, 1, shape, 1, buffer_retain(profile)};
    else
        (void)fail_no_memory(err);
    return source;
}

struct image source_share(struct source *source, struct rect part)
{
    source = source_pixels(source);
    const struct image *whole = source->class->image ? source->class->image(source) : NULL;
    if (!whole)
        return (struct image){0};
    return (struct image){shape_of_part(whole->shape, part), image_at(whole, part.x, part.y),
                          whole->stride, buffer_retain(whole->buffer)};
}

struct source *source_retain(struct source *source)
{
    if (source)
        atomic_fetch_add_explicit(&source->references, 1, memory_order_relaxed);
    return source;
}

void source_release(struct source *source)
{
    if (!source || atomic_fetch_sub(&source->references, 1) > 1)
        return;
    source_release(source->pixels);
    source->class->destroy(source);
}
