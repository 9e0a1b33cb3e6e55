#include "compute/codecs/support.h"

#include <inttypes.h>
#include <math.h>

#include "compute/base/parallel.h"
#include "compute/color/profile.h"

/* Pixels to the inch, from a billboard's to what PNG's pixels to the metre can hold. */
#define MIN_RESOLUTION 0.1
#define MAX_RESOLUTION 5e7

bool image_header_set_shape(const struct codec_env *env, struct image_header *header, int64_t width,
                            int64_t height, int channels, enum sample_type type, struct error *err)
{
    if (width < 1 || height < 1)
        return fail(err, ERR_DAMAGED_IMAGE,
                    "the image is %" PRId64 " x %" PRId64 ", so it has no pixels", width, height);
    if (!check_image_size("the image", (double)width, (double)height, env->max_pixels, err))
        return false;
    header->shape = (struct shape){(int)width, (int)height, channels, (int)type};
    return true;
}

bool image_header_set_profile(const struct codec_env *env, struct image_header *header,
                              struct bytes profile, struct error *err)
{
    if (!profile_fits(profile, header->shape.channels) || profile.size > PROFILE_MAX_BYTES)
        return true;
    /* The reader's own copy, lcms2's, and the tables that lcms2 unpacks to twice their size. */
    if (!quota_check(env->quota, 4 * profile.size, err))
        return false;
    if (!profile_is_usable(profile))
        return true;
    /* This copy, and one in the answer. */
    if (quota_take(env->quota, 2 * profile.size, err))
        header->profile = buffer_copy(env->pool, profile, err);
    return header->profile != NULL;
}

/* 300 to the inch is written as 11811 to the metre, and should come back as 300. */
static double per_inch(double count, double units)
{
    double exact = count * units;
    return units < 1 && fabs(exact - round(exact)) < units ? round(exact) : exact;
}

void image_header_set_resolution(struct image_header *header, double x, double y, double units)
{
    /* Writers put a ratio of 1 to 1 where they know nothing. */
    if (units == 0 && x == y)
        return;
    struct resolution found = {x, y, true};
    if (units > 0)
        found = (struct resolution){per_inch(x, units), per_inch(y, units)};
    if (found.x >= MIN_RESOLUTION && found.x <= MAX_RESOLUTION && found.y >= MIN_RESOLUTION &&
        found.y <= MAX_RESOLUTION)
        header->resolution = found;
}

bool keep_metadata(const struct codec_env *env, struct buffer **block, struct bytes bytes,
                   struct error *err)
{
    if (bytes_match(bytes, 0, LITERAL("Exif\0")))
        bytes = bytes_from(bytes, 6);
    if (!env->read.keeps_metadata || *block || !bytes.size || bytes.size > METADATA_MAX_BYTES)
        return true;
    if (quota_take(env->quota, bytes.size, err))
        *block = buffer_copy(env->pool, bytes, err);
    return *block != NULL;
}

bool check_page(const struct codec_env *env, int count, struct error *err)
{
    return env->read.page < count ||
           fail(err, ERR_BAD_PARAMETER,
                "page is %d, but the file has %d frame%s or page%s, counted from 0", env->read.page,
                count, count == 1 ? "" : "s", count == 1 ? "" : "s");
}

struct row_loop {
    row_work *work;
    const void *context;
    int height, piece_rows;
};

static bool do_rows(void *context, int index, int thread, struct error *err)
{
    (void)thread;
    const struct row_loop *loop = context;
    int top = index * loop->piece_rows, bottom = min_int(top + loop->piece_rows, loop->height);
    for (int y = top; y < bottom; y++)
        if (!loop->work(loop->context, y, err))
            return false;
    return true;
}

bool for_each_row(const struct codec_env *env, struct shape shape, row_work *work,
                  const void *context, struct error *err)
{
    struct row_loop loop = {work, context, shape.height, rows_per_piece(shape)};
    int pieces = divide_up(loop.height, loop.piece_rows);
    if (parallel_for(env->threads, pieces, do_rows, &loop, env->deadline, err))
        return true;
    /* Of several bad rows the first is named, whichever thread met one first. */
    if (env->threads > 1 && err->code == ERR_DAMAGED_IMAGE)
        (void)parallel_for(1, pieces, do_rows, &loop, env->deadline, err);
    return false;
}

void make_opaque_if_blank(const struct image *image)
{
    int type = image->shape.type;
    size_t samples = 4 * (size_t)image->shape.width * (size_t)image->shape.height;
    for (size_t i = 3; i < samples; i += 4)
        if (get_sample(image->pixels, type, i) > 0)
            return;
    for (size_t i = 3; i < samples; i += 4)
        set_sample(image->pixels, type, i, scale_sample(1, 1, type));
}

struct packing {
    const struct image *image;
    uint8_t *to;
};

static bool pack_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct packing *packing = context;
    size_t size = shape_row_bytes(packing->image->shape);
    memcpy(packing->to + (size_t)y * size, image_at(packing->image, 0, y), size);
    return true;
}

bool pack_rows(const struct codec_env *env, const struct image *image, uint8_t *to,
               struct error *err)
{
    struct packing packing = {.image = image};
    packing.to = to;
    return for_each_row(env, image->shape, pack_row, &packing, err);
}

bool image_of_samples(const struct codec_env *env, struct file file, size_t offset,
                      struct shape shape, struct image *image, struct error *err)
{
    struct image in_place = {shape, (uint8_t *)file.bytes.data + offset, shape_row_bytes(shape),
                             file.buffer};
    bool may_change = shape.type == SAMPLE_F32 && env->read.has_nodata;
    if (file.buffer && !may_change &&
        (uintptr_t)in_place.pixels % (size_t)sample_bytes(shape.type) == 0) {
        *image = image_retain(&in_place);
        return true;
    }
    return image_new(image, env->pool, shape, err) &&
           keep_image_if(pack_rows(env, &in_place, image->pixels, err), image);
}

static bool check_finite_row(const void *context, int y, struct error *err)
{
    const struct image *image = context;
    const float *row = (const float *)image_at(image, 0, y);
    int channels = image->shape.channels, count = image->shape.width * channels, bad = 0;
    for (int i = 0; i < count; i++) /* Without an exit, so that it is vectorised. */
        bad |= !isfinite(row[i]);
    for (int i = 0; bad && i < count; i++)
        if (!isfinite(row[i]))
            return fail(
                err, ERR_DAMAGED_IMAGE,
                "the sample at x=%d, y=%d, channel %d is %s; nodata=VALUE replaces such samples",
                i / channels, y, i % channels,
                isnan(row[i]) ? "NaN" : "infinity, or too large for f32");
    return true;
}

struct filling {
    const struct image *image;
    float nodata;
};

static bool fill_nodata_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct filling *filling = context;
    float *row = (float *)image_at(filling->image, 0, y), nodata = filling->nodata;
    int count = filling->image->shape.width * filling->image->shape.channels;
    for (int i = 0; i < count; i++)
        row[i] = isfinite(row[i]) ? row[i] : nodata;
    return true;
}

bool check_finite(const struct codec_env *env, const struct image *image, struct error *err)
{
    if (image->shape.type != SAMPLE_F32)
        return true;
    if (env->read.has_nodata)
        return for_each_row(env, image->shape, fill_nodata_row,
                            &(struct filling){image, (float)env->read.nodata}, err);
    return for_each_row(env, image->shape, check_finite_row, image, err);
}

/* A float of 16 or 24 bits, which is laid out as those of 32 are. */
static float widen_float(uint32_t bits, int exponent_bits, int fraction_bits)
{
    int top = (1 << exponent_bits) - 1, one = 1 << fraction_bits;
    int exponent = (int)(bits >> fraction_bits) & top, fraction = (int)bits & (one - 1);
    float size = exponent == top ? (fraction ? NAN : INFINITY)
                                 : ldexpf((float)(exponent ? one + fraction : fraction),
                                          max_int(exponent, 1) - top / 2 - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

/* The number's bits, at the top of the result, where the sign of any size is bit 63. */
static uint64_t load_top_bits(struct number_format format, const uint8_t *at)
{
    uint64_t bits = at[0];
    if (format.bytes == 2)
        bits = load_le16(at);
    else if (format.bytes == 3)
        bits = load_le16(at + 1) << 8 | at[0];
    else if (format.bytes == 4)
        bits = load_le32(at);
    else if (format.bytes == 8)
        memcpy(&bits, at, sizeof bits);
    return format.big_endian ? __builtin_bswap64(bits) : bits << (64 - 8 * format.bytes);
}

double load_number(struct number_format format, const uint8_t *at)
{
    uint64_t bits = load_top_bits(format, at);
    int spare_bits = 64 - 8 * format.bytes;
    if (format.kind == 'b')
        return bits ? 255 : 0;
    if (format.kind == 'u')
        return (double)(bits >> spare_bits);
    if (format.kind == 'i')
        return (double)((int64_t)bits >> spare_bits);
    if (format.bytes == 2)
        return widen_float((uint32_t)(bits >> spare_bits), 5, 10);
    if (format.bytes == 3)
        return widen_float((uint32_t)(bits >> spare_bits), 7, 16);
    union {
        uint64_t bits;
        double as_f64;
        float as_f32;
    } number = {bits >> spare_bits};
    return format.bytes == 4 ? number.as_f32 : number.as_f64;
}

bool check_exact(struct number_format format, double value, int x, int y, int channel,
                 struct error *err)
{
    return format.kind == 'f' || fabs(value) <= 1 << 24 ||
           fail(err, ERR_DAMAGED_IMAGE,
                "the sample at x=%d, y=%d, channel %d is %.0f, but f32 holds integers only up to "
                "2^24 (16777216)",
                x, y, channel, value);
}

const char *codec_extension(const struct codec *codec)
{
    return strcmp(codec->name, "jpeg") == 0 ? "jpg" : codec->name;
}
