/* Arrays of numbers, as NPY files, bare samples and uncompressed TIFF files hold them. */
#pragma once

#include "compute/codecs/support.h"

struct array {
    struct number_format item;
    enum axes layout;
    bool column_major; /* The first axis is the one whose items lie side by side. */
    size_t offset;     /* Of the items in the file. */
};

/* The items of an image's own samples. */
static inline struct number_format array_item(int type, bool is_big_endian)
{
    return (struct number_format){type == SAMPLE_F32 ? 'f' : 'u', sample_bytes(type),
                                  is_big_endian};
}

/* Whether the items are the samples of an image of that shape, as they lie. */
bool array_is_image(const struct array *array, struct shape shape);

/* The file must hold all the items. */
bool array_read(const struct codec_env *env, struct file file, const struct array *array,
                struct shape shape, struct image *image, struct error *err);

/* The picture of a header that has `samples`. */
bool array_read_bare(const struct codec_env *env, struct file file,
                     const struct image_header *header, struct image *image, struct error *err);

/* A picture's shape, with the type that the options ask for. */
struct shape array_shape(struct shape shape, const struct encode_options *options);

/* Whether the items are more than a copy of that picture's rows. */
bool array_needs_packing(struct shape shape, const struct encode_options *options);

/* Fills the bytes of array_shape(). The image has that type already, unless it is SAMPLE_F16. */
bool array_write(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, uint8_t *to, struct error *err);

/* Without the time of a plain copy. */
struct encode_cost array_encode_cost(struct shape shape, const struct encode_options *options);
