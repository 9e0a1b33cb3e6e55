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
    if (tga.kind == KIND_MAPPED && tga.map_first != 0)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "TGA whose palette starts past 0 is not read");
    if (!image_header_set_shape(env, header, tga.width, tga.height, count_channels(&tga), SAMPLE_U8,
                                err))
        return false;
    size_t pixels = (size_t)tga.width * (size_t)tga.height;
    size_t least_bytes = (tga.rle ? pixels / 128 : pixels) * whole_bytes(tga.bits);
    if (!bytes_hold(file.bytes, tga.pixels_offset, least_bytes))
        return fail_cut_off(err, "TGA");
    header->orientation = tga.descriptor & RIGHT_TO_LEFT ? 2 : 1;
    header->is_indexed = tga.kind == KIND_MAPPED;
    header->working_bytes = STB_WORKING_BYTES;
    header->decode_seconds = 6e-9 * (double)pixels;
    return true;
}

/* Where no alpha is declared, some writers mean the fourth byte as alpha and some leave it zero. */
static void make_opaque_if_blank(const struct image *image)
{
    size_t size = shape_bytes(image->shape);
    for (size_t i = 3; i < size; i += 4)
        if (image->pixels[i])
            return;
    for (size_t i = 3; i < size; i += 4)
        image->pixels[i] = UINT8_MAX;
}

static bool tga_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct tga tga = parse(file.bytes.data);
    bool mapped = tga.kind == KIND_MAPPED;
    uint8_t
        rewritten[HEADER_BYTES]; /* Without the identifying text, and without an unused palette. */
    memcpy(rewritten, file.bytes.data, sizeof rewritten);
    rewritten[0] = 0;
    rewritten[1] = mapped;
    struct bytes body = bytes_from(file.bytes, mapped ? tga.map_offset : tga.pixels_offset);
    if (!stb_decode(env, "TGA", (struct bytes){rewritten, sizeof rewritten}, body, header->shape,
                    image, err))
        return false;
    if (header->shape.channels == 4 && !(tga.descriptor & ALPHA_BITS_MASK))
        make_opaque_if_blank(image);
    return true;
}

const struct codec codec_tga = {
    .name = "tga",
    .media_type = "image/x-tga",
    .sniff = tga_sniff,
    .read_header = tga_read_header,
    .decode = tga_decode,
};
