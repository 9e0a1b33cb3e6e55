/*
 * Windows and OS/2 bitmaps. stb_image alone refuses 3 of 19 files from BMP Suite, so it gets only
 * direct colour of up to 8 bits, under a rewritten header. Palettes are done here: it lacks RLE,
 * and takes the colours past a palette's end from uninitialised memory.
 */
#include <stdlib.h>

#include "compute/codecs/stb.h"
#include "compute/codecs/support.h"

#define FILE_HEADER_BYTES 14

enum { INFO_CORE = 12, INFO_V1 = 40, INFO_V3 = 56, INFO_OS2 = 64, INFO_V4 = 108, INFO_V5 = 124 };
enum { PLAIN, RLE8, RLE4, BITFIELDS, HOLDS_JPEG, HOLDS_PNG, ALPHA_BITFIELDS };
enum { RLE_END_OF_ROW, RLE_END_OF_PICTURE, RLE_MOVE };

struct bmp {
    int64_t width, height;
    bool top_down;
    int bits;
    uint32_t compression;
    uint32_t masks[4]; /* Red, green, blue, alpha. */
    uint32_t per_metre[2];
    bool lost_profile;
    uint8_t palette[256][3];
    struct bytes pixels, profile;
};

static bool bmp_sniff(struct bytes start)
{
    if (!bytes_match(start, 0, LITERAL("BM")) || start.size < FILE_HEADER_BYTES + 4)
        return false;
    uint32_t info_size = load_le32(start.data + FILE_HEADER_BYTES);
    return info_size >= INFO_CORE && info_size <= INFO_V5 && info_size % 4 == 0;
}

static bool is_rle(const struct bmp *bmp)
{
    return bmp->compression == RLE8 || bmp->compression == RLE4;
}

static bool has_bitfields(const struct bmp *bmp)
{
    return bmp->compression == BITFIELDS || bmp->compression == ALPHA_BITFIELDS;
}

/* stb_image takes at most 8 bits to a channel. */
static bool is_deep(const struct bmp *bmp)
{
    for (int c = 0; c < 4; c++)
        if (__builtin_popcount(bmp->masks[c]) > 8)
            return true;
    return false;
}

static bool check_kind(const struct bmp *bmp, struct error *err)
{
    int bits = bmp->bits;
    bool direct = bits == 16 || bits == 24 || bits == 32;
    bool mapped = bits == 1 || bits == 2 || bits == 4 || bits == 8;
    if (bmp->compression == HOLDS_JPEG || bmp->compression == HOLDS_PNG)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "BMP that wraps a JPEG or PNG is not read");
    bool known = bmp->compression == PLAIN  ? direct || mapped
                 : bmp->compression == RLE8 ? bits == 8
                 : bmp->compression == RLE4 ? bits == 4
                                            : has_bitfields(bmp) && direct;
    if (!known)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "%d-bit BMP with compression %u is not read", bits,
                    bmp->compression);
    return true;
}

/* The first header has its masks right after it, where later ones have them inside. */
static void read_masks(struct bmp *bmp, const uint8_t *info, size_t info_size)
{
    bool holds_alpha =
        (info_size >= INFO_V3 && info_size != INFO_OS2) || bmp->compression == ALPHA_BITFIELDS;
    int width = bmp->bits == 16 ? 5 : 8;
    for (int c = 0; c < 3; c++)
        bmp->masks[c] = has_bitfields(bmp) ? load_le32(info + INFO_V1 + 4 * (size_t)c)
                                           : ((1u << width) - 1) << width * (2 - c);
    uint32_t alpha = holds_alpha && bmp->bits != 24 ? load_le32(info + INFO_V1 + 12) : 0;
    if (has_bitfields(bmp) || (bmp->bits == 32 && alpha == 0xff000000))
        bmp->masks[3] = alpha;
}

/* Entries that the file lacks stay black. */
static void read_palette(struct bmp *bmp, struct bytes entries, size_t entry_bytes)
{
    size_t count = min_size(entries.size / entry_bytes, (size_t)1 << bmp->bits);
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < 3; c++)
            bmp->palette[i][c] = entries.data[i * entry_bytes + 2 - c];
}

static void read_info(struct bmp *bmp, const uint8_t *info, size_t info_size)
{
    bool core = info_size == INFO_CORE;
    int64_t height = core ? (int32_t)load_le16(info + 6) : (int32_t)load_le32(info + 8);
    bmp->width = core ? (int32_t)load_le16(info + 4) : (int32_t)load_le32(info + 4);
    bmp->height = llabs(height);
    bmp->top_down = height < 0;
    bmp->bits = (int)load_le16(info + (core ? 10 : 14));
    bmp->compression = info_size >= 20 ? load_le32(info + 16) : PLAIN;
    for (size_t i = 0; i < 2 && info_size >= INFO_V1; i++)
        bmp->per_metre[i] = load_le32(info + 24 + 4 * i);
    if (bmp->bits > 8)
        read_masks(bmp, info, info_size);
}

static bool parse(struct bytes file, struct bmp *bmp, struct error *err)
{
    *bmp = (struct bmp){0};
    struct bytes after = bytes_from(file, FILE_HEADER_BYTES);
    size_t info_size = load_le32(after.data), pixels_offset = load_le32(file.data + 10);
    if (info_size > after.size || pixels_offset > file.size)
        return fail_cut_off(err, "BMP");
    if (pixels_offset < FILE_HEADER_BYTES + info_size)
        return fail_damaged(err, "BMP", "its pixels start inside its header");
    uint8_t info[INFO_V5] = {0};
    memcpy(info, after.data, min_size(after.size, sizeof info));
    read_info(bmp, info, info_size);
    if (!check_kind(bmp, err))
        return false;

    bmp->pixels = bytes_from(file, pixels_offset);
    struct bytes entries = {after.data + info_size, pixels_offset - FILE_HEADER_BYTES - info_size};
    if (bmp->bits <= 8 && entries.size < 3)
        return fail_damaged(err, "BMP", "it has no palette");
    if (bmp->bits <= 8)
        read_palette(bmp, entries, info_size == INFO_CORE ? 3 : 4);
    if (info_size == INFO_V5 && memcmp(info + 56, "DEBM", 4) == 0) {
        size_t offset = load_le32(info + 112), size = load_le32(info + 116);
        bmp->lost_profile = !bytes_hold(after, offset, size);
        if (!bmp->lost_profile)
            bmp->profile = (struct bytes){after.data + offset, size};
    }
    return true;
}

/* A palette of greys is the only way that BMP has to hold a grey picture. */
static int count_channels(const struct bmp *bmp)
{
    if (bmp->bits > 8)
        return bmp->masks[3] ? 4 : 3;
    for (int i = 0; i < COUNT_OF(bmp->palette); i++)
        if (bmp->palette[i][0] != bmp->palette[i][1] || bmp->palette[i][0] != bmp->palette[i][2])
            return 3;
    return 1;
}

static size_t row_bytes(const struct bmp *bmp)
{
    return round_up((size_t)bmp->width * (size_t)bmp->bits, 8) / 8;
}

static bool bmp_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct bmp bmp;
    if (!parse(file.bytes, &bmp, err) ||
        !image_header_set_shape(env, header, bmp.width, bmp.height, count_channels(&bmp),
                                is_deep(&bmp) ? SAMPLE_U16 : SAMPLE_U8, err))
        return false;
    size_t row = row_bytes(&bmp);
    if (!is_rle(&bmp) && bmp.pixels.size < (size_t)(bmp.height - 1) * round_up(row, 4) + row)
        return fail_cut_off(err, "BMP");
    header->is_indexed = bmp.bits <= 8;
    header->warnings = (unsigned)bmp.lost_profile << WARNING_INCOMPLETE;
    image_header_set_resolution(header, bmp.per_metre[0], bmp.per_metre[1], METRES_PER_INCH);
    header->working_bytes = STB_WORKING_BYTES;
    header->decode_seconds = 5e-9 * (double)(bmp.width * bmp.height);
    return image_header_set_profile(env, header, bmp.profile, err);
}

/* Shows stb_image the one header that it reads properly, with the pixels right after it. */
static bool decode_direct(const struct codec_env *env, const struct bmp *bmp, struct shape shape,
                          struct image *image, struct error *err)
{
    uint8_t rewritten[FILE_HEADER_BYTES + INFO_V4] = "BM";
    uint8_t *at = store_le32(store_le32(rewritten + 10, sizeof rewritten), INFO_V4);
    at = store_le32(at, (uint32_t)shape.width);
    at = store_le32(at, (uint32_t)(bmp->top_down ? -shape.height : shape.height));
    at = store_le32(at, (uint32_t)bmp->bits << 16 | 1); /* One plane. */
    store_le32(at, bmp->bits == 24 ? PLAIN : BITFIELDS);
    at = rewritten + FILE_HEADER_BYTES + INFO_V1;
    for (int c = 0; c < 4; c++)
        at = store_le32(at, bmp->masks[c]);
    return stb_decode(env, "BMP", (struct bytes){rewritten, sizeof rewritten}, bmp->pixels, shape,
                      image, err);
}

struct canvas {
    const struct bmp *bmp;
    const struct image *image;
};

/* `row` counts in the file's order. Runs may pass the right edge, which cuts them. */
static void paint(const struct canvas *canvas, int64_t x, int row, uint32_t index)
{
    struct shape shape = canvas->image->shape;
    if (x >= shape.width)
        return;
    int y = canvas->bmp->top_down ? row : shape.height - 1 - row;
    uint8_t *pixel = image_at(canvas->image, (int)x, y);
    if (shape.channels == 1)
        *pixel = canvas->bmp->palette[index][0];
    else
        memcpy(pixel, canvas->bmp->palette[index], 3);
}

static bool unpack_deep_row(const void *context, int row, struct error *err)
{
    (void)err;
    const struct canvas *canvas = context;
    const struct bmp *bmp = canvas->bmp;
    struct shape shape = canvas->image->shape;
    const uint8_t *from = bmp->pixels.data + (size_t)row * round_up(row_bytes(bmp), 4);
    uint16_t *to =
        (uint16_t *)image_at(canvas->image, 0, bmp->top_down ? row : shape.height - 1 - row);
    for (int x = 0; x < shape.width; x++, from += bmp->bits / 8) {
        uint32_t pixel = 0;
        memcpy(&pixel, from, (size_t)bmp->bits / 8);
        for (int c = 0; c < shape.channels; c++) {
            uint64_t mask = bmp->masks[c];
            *to++ = (uint16_t)(mask ? ((pixel & mask) * UINT16_MAX + mask / 2) / mask : 0);
        }
    }
    return true;
}

/* RLE may skip pixels, so its rows start out in the first colour. */
static bool paint_row(const void *context, int row, struct error *err)
{
    (void)err;
    const struct canvas *canvas = context;
    const struct bmp *bmp = canvas->bmp;
    struct bytes indices = bytes_from(bmp->pixels, (size_t)row * round_up(row_bytes(bmp), 4));
    for (int x = 0; x < bmp->width; x++)
        paint(canvas, x, row, is_rle(bmp) ? 0 : load_bits(indices.data, (size_t)x, bmp->bits));
    return true;
}

/* Each command has two bytes: a count and the indices to repeat, or zero and an escape. */
static bool paint_runs(const struct codec_env *env, const struct canvas *canvas, struct error *err)
{
    const struct bmp *bmp = canvas->bmp;
    struct bytes rest = bmp->pixels;
    size_t per_byte = (size_t)(8 / bmp->bits);
    int64_t x = 0;
    for (int row = 0; row < bmp->height - 1 || (row < bmp->height && x < bmp->width);) {
        if (rest.size < 2)
            return fail_cut_off(err, "BMP");
        size_t count = rest.data[0], escape = rest.data[1], length = 2;
        if (count > 0) {
            for (size_t i = 0; i < count; i++)
                paint(canvas, x++, row, load_bits(rest.data + 1, i % per_byte, bmp->bits));
        } else if (escape == RLE_END_OF_PICTURE) {
            break;
        } else if (escape == RLE_END_OF_ROW) {
            x = 0;
            row++;
            if (!deadline_check(env->deadline, err))
                return false;
        } else if (escape == RLE_MOVE) {
            length = 4;
            if (rest.size < length)
                return fail_cut_off(err, "BMP");
            x += rest.data[2];
            row += rest.data[3];
        } else { /* That many indices follow, padded to an even length. */
            length += round_up(escape, 2 * per_byte) / per_byte;
            if (rest.size < length)
                return fail_cut_off(err, "BMP");
            for (size_t i = 0; i < escape; i++)
                paint(canvas, x++, row, load_bits(rest.data + 2, i, bmp->bits));
        }
        rest = bytes_from(rest, length);
    }
    return true;
}

static bool decode_rows(const struct codec_env *env, const struct bmp *bmp, struct shape shape,
                        struct image *image, struct error *err)
{
    struct canvas canvas = {bmp, image};
    row_work *work = is_deep(bmp) ? unpack_deep_row : paint_row;
    return image_new(image, env->pool, shape, err) &&
           keep_image_if(for_each_row(env, shape, work, &canvas, err) &&
                             (!is_rle(bmp) || paint_runs(env, &canvas, err)),
                         image);
}

static bool bmp_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct bmp bmp;
    bool ok = parse(file.bytes, &bmp, err) &&
              (bmp.bits > 8 && !is_deep(&bmp) ? decode_direct
                                              : decode_rows)(env, &bmp, header->shape, image, err);
    if (ok && header->shape.channels == 4)
        make_opaque_if_blank(image);
    return ok;
}

const struct codec codec_bmp = {
    .name = "bmp",
    .media_type = "image/bmp",
    .sniff = bmp_sniff,
    .read_header = bmp_read_header,
    .decode = bmp_decode,
};
