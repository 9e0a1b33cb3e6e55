/* Pixels in device memory. */
#include "compute/executors/gpu/gpu.h"

bool gpu_image_new(struct gpu_image *image, struct gpu_device *device, struct shape shape,
                   struct rect rect, struct error *err)
{
    size_t stride = round_up(shape_row_bytes(shape_of_part(shape, rect)), GPU_ROW_ALIGNMENT);
    struct gpu_buffer *buffer = gpu_buffer_new(device, stride * (size_t)rect.height, err);
    if (!buffer)
        return false;
    *image = (struct gpu_image){buffer, shape, rect, stride};
    return true;
}

struct gpu_image gpu_image_retain(const struct gpu_image *image)
{
    gpu_buffer_retain(image->buffer);
    return *image;
}

void gpu_image_release(struct gpu_image *image)
{
    gpu_buffer_release(image->buffer);
    *image = (struct gpu_image){0};
}

struct gpu_rows gpu_image_rows(const struct gpu_image *image, int x, int y)
{
    size_t offset = (size_t)(y - image->rect.y) * image->stride +
                    (size_t)(x - image->rect.x) * (size_t)pixel_bytes(image->shape);
    return (struct gpu_rows){image->buffer, offset, image->stride};
}
