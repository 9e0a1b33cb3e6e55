/* Bare samples: little-endian, with no header. */
#include "compute/codecs/array.h"

static bool raw_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct array array = {array_item(header->shape.type, false), env->read.layout};
    return array_read(env, file, &array, header->shape, image, err);
}

static bool raw_encode(const struct codec_env *env, const struct image *image,
                       const struct encode_options *options, struct file *file, struct error *err)
{
    size_t size = shape_bytes(array_shape(image->shape, options));
    if (image->buffer && image->stride == shape_row_bytes(image->shape) &&
        !array_needs_packing(image->shape, options)) {
        *file = (struct file){{image->pixels, size}, buffer_retain(image->buffer)};
        return true;
    }
    struct buffer *out = buffer_new(env->pool, size, err);
    return out && keep_file_if(array_write(env, image, options, out->data, err), out, file);
}

static bool rgba8_encode(const struct codec_env *env, const struct image *image,
                         const struct encode_options *options, struct file *file, struct error *err)
{
    (void)options;
    return raw_encode(env, image, &(struct encode_options){0}, file, err);
}

const struct codec codec_raw = {
    .name = "raw",
    .media_type = "application/octet-stream",
    .decode = raw_decode,
    .encode = raw_encode,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .holds_bands = true,
    .is_array = true,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_cost = array_encode_cost,
};

const struct codec codec_rgba8 = {
    .name = "rgba8",
    .media_type = "application/octet-stream",
    .encode = rgba8_encode,
    .types = TYPES_U8,
    .channels = 1u << 4,
    .max_side = MAX_SIDE,
    .encode_overhead = 1,
};
