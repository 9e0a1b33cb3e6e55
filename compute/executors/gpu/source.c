#include "compute/executors/gpu/source.h"

#include <stdlib.h>

struct gpu_source {
    struct source source;
    struct gpu_image image;
};

const struct gpu_image *gpu_image_of_source(const struct source *source)
{
    static const struct gpu_image none;
    return source ? &CONTAINER_OF(source, const struct gpu_source, source)->image : &none;
}

static bool read_on_device(struct source *source, struct gpu_lane *lane, struct rect part,
                           struct gpu_image *image, struct error *err)
{
    const struct gpu_image *held = gpu_image_of_source(source);
    if (held->buffer->device != lane->device)
        return fail(err, ERR_INTERNAL, "the image lies on another device");
    *image = gpu_image_retain(held);
    return true;
}

static void destroy(struct source *source)
{
    struct gpu_source *self = CONTAINER_OF(source, struct gpu_source, source);
    gpu_image_release(&self->image);
    free(self);
}

struct source *source_of_gpu_image(const struct gpu_image *image, struct error *err)
{
    static const struct source_class class = {.read_on_device = read_on_device, .destroy = destroy};
    struct gpu_source *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self =
        (struct gpu_source){{&class, 1, image->shape, .orientation = 1}, gpu_image_retain(image)};
    return &self->source;
}
