/* Bare samples: little-endian, row by row, with no header. */
#include "compute/codecs/support.h"

static bool raw_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    return image_of_samples(env, file, 0, header->shape, image, err) &&
           keep_image_if(check_finite(env, image, err), image);
}

static bool raw_encode(const struct codec_env *env, const struct image *image,
                       const struct encode_options *options, struct file *file, struct error *err)
{
    (void)options;
    size_t size = shape_bytes(image->shape);
    if (image->buffer && image->stride == shape_row_bytes(image->shape)) {
        *file = (struct file){{image->pixels, size}, buffer_retain(image->buffer)};
        return true;
    }
    struct buffer *out = buffer_new(env->pool, size, err);
    return out && keep_file_if(pack_rows(env, image, out->data, err), out, file);
}

const struct codec codec_raw = {
    .name = "raw",
    .media_type = "application/octet-stream",
    .decode = raw_decode,
    .encode = raw_encode,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_overhead = 1,
};

const struct codec codec_rgba8 = {
    .name = "rgba8",
    .media_type = "application/octet-stream",
    .encode = raw_encode,
    .types = TYPES_U8,
    .channels = 1u << 4,
    .max_side = MAX_SIDE,
    .encode_overhead = 1,
};
