/* Reading PNG. libpng reads the header, and the pixels of what the fast path does not take. */
#include <png.h>

#include "compute/codecs/animation/apng.h"
#include "compute/codecs/png/chunks.h"
#include "compute/codecs/png/format.h"
#include "compute/codecs/png/metadata.h"
#include "compute/codecs/png/rows.h"
#include "compute/codecs/png/write.h"
#include "compute/codecs/support.h"
#include "compute/color/profile.h"

#define DEFLATE_MAX_RATIO 1032
#define INTERLACE_PASSES 7
#define MISSING_LEVEL 0x80 /* Grey, as in a cut-off JPEG. */

struct reader {
    const struct codec_env *env;
    struct bytes rest;
    png_structp png;
    png_infop info;
    struct error *err;
    bool is_cut_off; /* The file, or the zlib stream in it. */
};

static void on_error(png_structp png, const char *message)
{
    struct reader *reader = png_get_error_ptr(png);
    reader->is_cut_off = strcmp(message, "Not enough image data") == 0;
    (void)fail_damaged(reader->err, "PNG", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep to, size_t size)
{
    struct reader *reader = png_get_io_ptr(png);
    if (size > reader->rest.size) {
        reader->is_cut_off = !fail_cut_off(reader->err, "PNG");
        png_longjmp(png, 1);
    }
    memcpy(to, reader->rest.data, size);
    reader->rest = bytes_from(reader->rest, size);
    /* libpng reads pixel data in blocks, and would lose the part of one that is there. */
    if ((png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR &&
        memcmp(to + 4, "IDAT", 4) == 0 && load_be32(to) > reader->rest.size)
        store_be32(to, (uint32_t)reader->rest.size);
}

static bool open_reader(struct reader *reader)
{
    reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_error, on_warning);
    reader->info = png_create_info_struct(reader->png);
    return reader->info || fail_no_memory(reader->err);
}

static void close_reader(struct reader *reader)
{
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
}

/* Other ancillary chunks than tRNS are skipped: text can inflate without end. */
static void read_info(struct reader *reader, bool with_profile)
{
    png_structp png = reader->png;
    png_set_read_fn(png, reader, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, PROFILE_MAX_BYTES);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    if (with_profile)
        png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "iCCP", 1);
    png_read_info(png, reader->info);
}

static bool suits_fast_path(const struct reader *reader)
{
    png_structp png = reader->png;
    bool has_key = png_get_color_type(png, reader->info) != PNG_COLOR_TYPE_PALETTE &&
                   png_get_valid(png, reader->info, PNG_INFO_tRNS);
    return !has_key && png_get_interlace_type(png, reader->info) == PNG_INTERLACE_NONE;
}

static bool describe(struct reader *reader, struct image_header *header)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    read_info(reader, true);
    png_structp png = reader->png;
    png_infop info = reader->info;
    int color = png_get_color_type(png, info);
    bool alpha = color & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
    if (!image_header_set_shape(
            reader->env, header, png_get_image_width(png, info), png_get_image_height(png, info),
            (color & PNG_COLOR_MASK_COLOR ? 3 : 1) + alpha,
            png_get_bit_depth(png, info) == 16 ? SAMPLE_U16 : SAMPLE_U8, reader->err))
        return false;
    header->is_indexed = color == PNG_COLOR_TYPE_PALETTE || png_get_bit_depth(png, info) < 8;
    header->decode_seconds =
        (suits_fast_path(reader) ? 1e-9 : 3e-9) *
        (4.0 * (double)reader->rest.size + 1.3 * (double)shape_bytes(header->shape));

    png_charp name;
    int compression;
    png_bytep profile;
    png_uint_32 size;
    return !png_get_iCCP(png, info, &name, &compression, &profile, &size) ||
           image_header_set_profile(reader->env, header, (struct bytes){profile, size},
                                    reader->err);
}

static bool png_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("\x89PNG"));
}

static bool png_file_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    if (bytes_match(file.bytes, 12, LITERAL("CgBI")))
        return fail(err, ERR_UNSUPPORTED_FORMAT, "Apple's CgBI variant of PNG is not read");
    /* libpng inflates the profile before its size is known here. */
    size_t inflated = png_find_chunk(file.bytes, LITERAL("iCCP")).size * DEFLATE_MAX_RATIO;
    if (!quota_check(env->quota, min_size(inflated, PROFILE_MAX_BYTES), err))
        return false;
    struct reader reader = {env, file.bytes, .err = err};
    bool ok = open_reader(&reader) && describe(&reader, header);
    close_reader(&reader);
    if (!ok || !png_read_metadata(env, file.bytes, header, err))
        return false;
    header->working_bytes =
        128 * KIB + 4 * shape_row_bytes(header->shape) + png_rows_working_bytes(header->shape);
    return animation_survey(&apng_patches, env, file, header, err);
}

/* As in libpng, an index past the palette's end is opaque black. */
static void copy_palette(const struct reader *reader, uint8_t colors[][4])
{
    png_colorp palette = NULL;
    png_bytep alphas = NULL;
    int count = 0, alpha_count = 0;
    png_get_PLTE(reader->png, reader->info, &palette, &count);
    png_get_tRNS(reader->png, reader->info, &alphas, &alpha_count, NULL);
    for (int i = 0; i < MAX_COLORS; i++) {
        png_color color = i < count ? palette[i] : (png_color){0};
        uint8_t alpha = i < alpha_count ? alphas[i] : UINT8_MAX;
        memcpy(colors[i], (uint8_t[]){color.red, color.green, color.blue, alpha}, 4);
    }
}

/* libpng has just read the head of the first IDAT. */
static void describe_rows(const struct reader *reader, struct png_rows *rows)
{
    *rows = (struct png_rows){
        .chunks = {reader->rest.data - PNG_CHUNK_HEAD, reader->rest.size + PNG_CHUNK_HEAD}};
    int bits = png_get_bit_depth(reader->png, reader->info);
    if (png_get_color_type(reader->png, reader->info) == PNG_COLOR_TYPE_PALETTE) {
        rows->index_bits = bits;
        copy_palette(reader, rows->colors);
    } else if (bits < 8) {
        rows->index_bits = bits;
        for (uint32_t grey = 0; grey < 1u << bits; grey++)
            rows->colors[grey][0] = (uint8_t)scale_sample(grey, (1u << bits) - 1, SAMPLE_U8);
    }
}

static bool read_passes(struct reader *reader, const struct image *image, int passes)
{
    int piece_rows = rows_per_piece(image->shape);
    for (int pass = 0; pass < passes; pass++) {
        for (int y = 0; y < image->shape.height; y++) {
            if (y % piece_rows == 0 && !deadline_check(reader->env->deadline, reader->err))
                return false;
            /* The second way is slower: a pass also covers the pixels of later ones. */
            if (!reader->env->read.lenient)
                png_read_row(reader->png, image_at(image, 0, y), NULL);
            else
                png_read_row(reader->png, NULL, image_at(image, 0, y));
        }
    }
    return true;
}

static bool read_image(struct reader *reader, const struct image *image)
{
    png_structp png = reader->png;
    read_info(reader, false);
    bool fast = suits_fast_path(reader);
    struct png_rows rows;
    describe_rows(reader, &rows);

    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader->info);
    if (png_get_rowbytes(png, reader->info) != shape_row_bytes(image->shape))
        return fail_damaged(reader->err, "PNG", "its chunks contradict each other");

    struct error declined;
    if (fast && png_read_rows_fast(reader->env, &rows, image, &declined))
        return true;
    /* If the deadline is what stopped the fast path, it stops this too. */
    return read_passes(reader, image, passes);
}

/* A file that has lost only checksums is whole. Missing rows are transparent, or else grey. */
static bool salvage(const struct reader *reader, const struct image *image)
{
    int pass = png_get_current_pass_number(reader->png);
    int rows = (int)png_get_current_row_number(reader->png);
    bool is_interlaced = png_get_interlace_type(reader->png, reader->info) != PNG_INTERLACE_NONE;
    if (is_interlaced ? pass == INTERLACE_PASSES : rows == image->shape.height)
        return true;
    if (pass == 0 && rows == 0)
        return false;
    if (!reader->env->read.lenient)
        return fail(reader->err, ERR_DAMAGED_IMAGE,
                    "the PNG file is cut off, or lacks image data" LENIENT_HINT);
    for (int y = rows; pass == 0 && y < image->shape.height; y++)
        memset(image_at(image, 0, y), has_alpha(image->shape.channels) ? 0 : MISSING_LEVEL,
               shape_row_bytes(image->shape));
    codec_warn(reader->env, WARNING_INCOMPLETE);
    return true;
}

static bool read_pixels(struct reader *reader, const struct image *image)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return reader->is_cut_off && salvage(reader, image);
    return read_image(reader, image);
}

static bool png_file_decode(const struct codec_env *env, struct file file,
                            const struct image_header *header, int eighths, struct image *image,
                            struct error *err)
{
    (void)eighths;
    if (animation_is_wanted(env, header))
        return animation_decode(&apng_patches, env, file, header, image, err);
    struct reader reader = {env, file.bytes, .err = err};
    bool ok = open_reader(&reader) && image_new(image, env->pool, header->shape, err) &&
              keep_image_if(read_pixels(&reader, image), image);
    close_reader(&reader);
    return ok;
}

const struct codec codec_png = {
    .name = "png",
    .media_type = "image/png",
    .sniff = png_sniff,
    .read_header = png_file_header,
    .decode = png_file_decode,
    .open_frames = apng_open_frames,
    .encode = png_file_encode,
    .types = TYPES_INTEGER,
    .channels = CHANNELS_ALL,
    .holds_profile = true,
    .holds_iptc = true,
    .holds_resolution = true,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_cost = png_encode_cost,
};
