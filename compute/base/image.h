/* Pixels in host memory. */
#pragma once

#include "compute/base/buffer.h"
#include "kernels/geometry.h"

/* A value: copy it with image_retain(). A zeroed image is empty. Once shared, it never changes. */
struct image {
    struct shape shape;
    uint8_t *pixels; /* Inside `buffer`, aligned for one sample. */
    size_t stride;   /* Bytes from one row to the next. */
    struct buffer *buffer;
};

static inline size_t shape_row_bytes(struct shape shape)
{
    return (size_t)shape.width * (size_t)pixel_bytes(shape);
}

static inline size_t shape_bytes(struct shape shape)
{
    return shape_row_bytes(shape) * (size_t)shape.height;
}

static inline bool shape_equal(struct shape a, struct shape b)
{
    return a.width == b.width && a.height == b.height && a.channels == b.channels &&
           a.type == b.type;
}

/* The shape of that part of an image. */
static inline struct shape shape_of_part(struct shape shape, struct rect part)
{
    return (struct shape){part.width, part.height, shape.channels, shape.type};
}

static inline uint8_t *image_at(const struct image *image, int x, int y)
{
    return image->pixels + (size_t)y * image->stride + (size_t)x * pixel_bytes(image->shape);
}

/* ERR_TOO_LARGE, naming `what` and the limit, past MAX_SIDE or `max_pixels`. */
bool check_image_size(const char *what, double width, double height, int64_t max_pixels,
                      struct error *err);

/* "u8", "u16", "f32" or "f16". */
const char *sample_type_name(enum sample_type type);

/* An image with unwritten pixels and no gap between rows. */
bool image_new(struct image *image, struct buffer_pool *pool, struct shape shape,
               struct error *err);

struct image image_retain(const struct image *image);

/* Leaves it empty. */
void image_release(struct image *image);

void copy_rows(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
               size_t row_bytes, int rows);
