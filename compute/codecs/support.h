/* What the files of this folder share. */
#pragma once

#include "compute/base/bytes.h"
#include "compute/codecs/codec.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the codecs take the host's byte order");

#define TYPES_U8 (1u << SAMPLE_U8)
#define TYPES_INTEGER (TYPES_U8 | 1u << SAMPLE_U16)
#define TYPES_ALL (TYPES_INTEGER | 1u << SAMPLE_F32)
#define CHANNELS_ALL (1u << 1 | 1u << 2 | 1u << 3 | 1u << 4)

#define fail_damaged(err, format, why) fail(err, ERR_DAMAGED_IMAGE, "damaged %s: %s", format, why)
#define fail_cut_off(err, format) fail(err, ERR_DAMAGED_IMAGE, "the %s file is cut off", format)
#define LENIENT_HINT "; lenient=true gives what is there"

static inline void codec_warn(const struct codec_env *env, enum warning warning)
{
    if (env->warnings)
        atomic_fetch_or(env->warnings, 1u << warning);
}

/* Takes over the reference. */
static inline struct file file_of_buffer(struct buffer *buffer)
{
    return (struct file){buffer_bytes(buffer), buffer};
}

/* From the nanoseconds and the bytes of memory that each byte of pixels takes. */
static inline struct encode_cost cost_by_bytes(struct shape shape, double ns, double overhead)
{
    double size = (double)shape_bytes(shape);
    return (struct encode_cost){1e-9 * size * ns, (size_t)(size * overhead)};
}

/* Sets the shape, if the sides that a file claims are within the limits. */
bool image_header_set_shape(const struct codec_env *env, struct image_header *header, int64_t width,
                            int64_t height, int channels, enum sample_type type, struct error *err);

/* Keeps a copy of the profile if it is usable and fits the shape; any other is ignored. */
bool image_header_set_profile(const struct codec_env *env, struct image_header *header,
                              struct bytes profile, struct error *err);

/* Keeps a resolution that makes sense. An inch is `units` of its unit long; 0 is no unit. */
void image_header_set_resolution(struct image_header *header, double x, double y, double units);

/*
 * Keeps a copy as `*block`, one of the header's metadata, if the request wants those and it has
 * none yet. EXIF may start with JPEG's "Exif\0\0".
 */
bool keep_metadata(const struct codec_env *env, struct buffer **block, struct bytes bytes,
                   struct error *err);

/* ERR_BAD_PARAMETER, unless a file of `count` frames or pages has the one that is asked for. */
bool check_page(const struct codec_env *env, int count, struct error *err);

/* The image whose rows lie packed at `offset`: in place if they are aligned, else a copy. */
bool image_of_samples(const struct codec_env *env, struct file file, size_t offset,
                      struct shape shape, struct image *image, struct error *err);

/* Puts `nodata` in place of NaN and infinity. Without it, ERR_DAMAGED_IMAGE, saying where. */
bool check_finite(const struct codec_env *env, const struct image *image, struct error *err);

/* A number as NPY and TIFF hold it. The kinds are numpy's: b(ool), u(nsigned), i(nteger), f(loat).
 */
struct number_format {
    char kind;
    int bytes; /* 1 to 4, or 8. */
    bool big_endian;
};

/* A bool is 0 or 255. */
double load_number(struct number_format format, const uint8_t *at);

/* ERR_DAMAGED_IMAGE, saying where, for an integer past 2^24, which f32 would round. */
bool check_exact(struct number_format format, double value, int x, int y, int channel,
                 struct error *err);

/* Sample `index` of a row of that type, which must be able to hold the value. */
static inline void set_sample(uint8_t *row, int type, size_t index, double value)
{
    if (type == SAMPLE_U8)
        row[index] = (uint8_t)value;
    else if (type == SAMPLE_U16)
        ((uint16_t *)row)[index] = (uint16_t)value;
    else
        ((float *)row)[index] = (float)value;
}

static inline double get_sample(const uint8_t *row, int type, size_t index)
{
    if (type == SAMPLE_F32)
        return ((const float *)row)[index];
    return type == SAMPLE_U8 ? row[index] : ((const uint16_t *)row)[index];
}

/* From 0 to `full` onto the whole range of u8 or u16, rounded. */
static inline uint32_t scale_sample(uint32_t value, uint32_t full, int type)
{
    return (value * (type == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX) + full / 2) / full;
}

/* Field `index` of a row of fields of 1 to 16 bits, packed from each byte's highest bit down. */
static inline uint32_t load_bits(const uint8_t *row, size_t index, int bits)
{
    size_t start = index * (size_t)bits, end = start + (size_t)bits;
    uint32_t window = 0;
    for (size_t at = start / 8; at * 8 < end; at++)
        window = window << 8 | row[at];
    return window >> (round_up(end, 8) - end) & ((1u << bits) - 1);
}

/* Rows for one piece of work between two looks at the deadline. */
static inline int rows_per_piece(struct shape shape)
{
    return (int)max_size(1, MIB / shape_row_bytes(shape));
}

typedef bool row_work(const void *context, int y, struct error *err);

/* Does every row of an image of that shape, in any order, on the threads of `env`. */
bool for_each_row(const struct codec_env *env, struct shape shape, row_work *work,
                  const void *context, struct error *err);

/* For packed RGBA of a format whose writers may declare alpha and leave it all zero. */
void make_opaque_if_blank(const struct image *image);

/* Copies the pixels to `to`, with no gap between rows. */
bool pack_rows(const struct codec_env *env, const struct image *image, uint8_t *to,
               struct error *err);

/* Returns `ok`, having released the image if that is false. */
static inline bool keep_image_if(bool ok, struct image *image)
{
    if (!ok)
        image_release(image);
    return ok;
}

/* Returns `ok`, having made the buffer the file if that is true, and released it if not. */
static inline bool keep_file_if(bool ok, struct buffer *buffer, struct file *file)
{
    if (ok)
        *file = file_of_buffer(buffer);
    else
        buffer_release(buffer);
    return ok;
}
