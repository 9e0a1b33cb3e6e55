/* Truevision TGA, through stb_image. It has no signature, so a plausible header must do. */
#include "compute/codecs/stb.h"
#include "compute/codecs/support.h"

#define HEADER_BYTES 18

enum { KIND_MAPPED = 1, KIND_COLOR, KIND_GREY, KIND_RLE_FLAG = 8 };
enum { ALPHA_BITS_MASK = 0x0f, RIGHT_TO_LEFT = 0x10, INTERLEAVING_MASK = 0xc0 };

struct tga {
    int kind;
    bool rle;
    int map_first, map_length, map_bits;
    int width, height, bits, descriptor;
    size_t map_offset, pixels_offset;
};

static size_t whole_bytes(int bits)
{
    return (size_t)divide_up(bits, 8);
}

static struct tga parse(const uint8_t header[static HEADER_BYTES])
{
    struct tga tga = {
        .kind = header[2] & ~KIND_RLE_FLAG,
        .rle = header[2] & KIND_RLE_FLAG,
        .map_first = (int)load_le16(header + 3),
        .map_length = header[1] ? (int)load_le16(header + 5) : 0,
        .map_bits = header[7],
        .width = (int)load_le16(header + 12),
        .height = (int)load_le16(header + 14),
        .bits = header[16],
        .descriptor = header[17],
        .map_offset = HEADER_BYTES + (size_t)header[0],
    };
    tga.pixels_offset = tga.map_offset + (size_t)tga.map_length * whole_bytes(tga.map_bits);
    return tga;
}

/* 0 for a depth that the kind does not have. */
static int count_channels(const struct tga *tga)
{
    bool one_or_two_bytes = tga->bits == 8 || tga->bits == 16;
    if (tga->kind == KIND_GREY)
        return one_or_two_bytes ? tga->bits / 8 : 0;
    if (tga->kind == KIND_MAPPED && !(one_or_two_bytes && tga->map_length))
        return 0;
    int bits = tga->kind == KIND_MAPPED ? tga->map_bits : tga->bits;
    return bits == 32 ? 4 : bits == 24 || bits == 16 || bits == 15 ? 3 : 0;
}

static bool tga_sniff(struct bytes start)
{
    if (start.size < HEADER_BYTES || start.data[1] > 1)
        return false;
    struct tga tga = parse(start.data);
    return tga.kind >= KIND_MAPPED && tga.kind <= KIND_GREY && count_channels(&tga) && tga.width &&
           tga.height && !(tga.descriptor & INTERLEAVING_MASK);
}

static bool tga_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct tga tga = parse(file.bytes.data);
    if (tga.kind == KIND_MAPPED && tga.map_first + tga.map_length > UINT16_MAX)
        return fail_damaged(err, "TGA", "its palette ends past the last index");
    if (!image_header_set_shape(env, header, tga.width, tga.height, count_channels(&tga), SAMPLE_U8,
                                err))
        return false;
    size_t pixels = (size_t)tga.width * (size_t)tga.height;
    size_t least_bytes = (tga.rle ? pixels / 128 : pixels) * whole_bytes(tga.bits);
    if (!bytes_hold(file.bytes, tga.pixels_offset, least_bytes))
        return fail_cut_off(err, "TGA");
    header->orientation = tga.descriptor & RIGHT_TO_LEFT ? 2 : 1;
    header->is_indexed = tga.kind == KIND_MAPPED;
    header->working_bytes = STB_WORKING_BYTES + 4 * (size_t)tga.map_first;
    header->decode_seconds = 6e-9 * (double)pixels;
    return true;
}

/* Without the identifying text or an unused palette, and with a palette that starts at 0. */
static struct buffer *rewrite_header(const struct tga *tga, struct bytes file,
                                     struct buffer_pool *pool, struct error *err)
{
    bool mapped = tga->kind == KIND_MAPPED;
    size_t gap = mapped ? (size_t)tga->map_first * whole_bytes(tga->map_bits) : 0;
    struct buffer *header = buffer_new(pool, HEADER_BYTES + gap, err);
    if (!header)
        return NULL;
    memset(store_bytes(header->data, (struct bytes){file.data, HEADER_BYTES}), 0, gap);
    header->data[0] = 0;
    header->data[1] = mapped;
    store_le32(header->data + 3, (uint32_t)(tga->map_first + tga->map_length) << 16);
    return header;
}

static bool tga_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct tga tga = parse(file.bytes.data);
    struct buffer *rewritten = rewrite_header(&tga, file.bytes, env->pool, err);
    struct bytes body =
        bytes_from(file.bytes, tga.kind == KIND_MAPPED ? tga.map_offset : tga.pixels_offset);
    bool ok = rewritten &&
              stb_decode(env, "TGA", buffer_bytes(rewritten), body, header->shape, image, err);
    buffer_release(rewritten);
    /* Where no alpha is declared, some writers mean the fourth byte as alpha. */
    if (ok && header->shape.channels == 4 && !(tga.descriptor & ALPHA_BITS_MASK))
        make_opaque_if_blank(image);
    return ok;
}

const struct codec codec_tga = {
    .name = "tga",
    .media_type = "image/x-tga",
    .sniff = tga_sniff,
    .read_header = tga_read_header,
    .decode = tga_decode,
};
