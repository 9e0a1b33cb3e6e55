#include "compute/base/image.h"

#include <inttypes.h>

bool check_image_size(const char *what, double width, double height, int64_t max_pixels,
                      struct error *err)
{
    if (!(width <= MAX_SIDE && height <= MAX_SIDE))
        return fail(err, ERR_TOO_LARGE,
                    "%s is %.10g x %.10g; the limit is %d a side, whatever max-pixels allows", what,
                    width, height, MAX_SIDE);
    if (width * height > (double)max_pixels)
        return fail(err, ERR_TOO_LARGE,
                    "%s is %.0f x %.0f; the limit is %" PRId64 " pixels (setting: max-pixels)",
                    what, width, height, max_pixels);
    return true;
}

const char *sample_type_name(enum sample_type type)
{
    static const char *const names[] = {"u8", "u16", "f32", "f16", "u32"};
    return names[type];
}

bool image_new(struct image *image, struct buffer_pool *pool, struct shape shape, struct error *err)
{
    struct buffer *buffer = buffer_new(pool, shape_bytes(shape), err);
    if (!buffer)
        return false;
    *image = (struct image){shape, buffer->data, shape_row_bytes(shape), buffer};
    return true;
}

struct image image_retain(const struct image *image)
{
    buffer_retain(image->buffer);
    return *image;
}

void image_release(struct image *image)
{
    buffer_release(image->buffer);
    *image = (struct image){0};
}

void copy_rows(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
               size_t row_bytes, int rows)
{
    for (size_t y = 0; y < (size_t)rows; y++)
        memcpy(to + y * to_stride, from + y * from_stride, row_bytes);
}
