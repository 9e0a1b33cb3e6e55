/*
 * The first frame of a GIF. stb_image is of no use here: it refuses files that go on with a full
 * code table, as optimisers write them, and passes off a frame whose data ends early as whole.
 * giflib reads all 8 sample files, and the large ones in 50 to 85% of the time; it is the better
 * choice for anything beyond one frame.
 */
#include "compute/codecs/support.h"

#define SCREEN_BYTES 13
#define DESCRIPTOR_BYTES 10
#define MAX_CODE_BITS 12
#define CLEARS_BETWEEN_CHECKS 4096
#define MAX_CODES (1 << MAX_CODE_BITS)

enum { EXTENSION = 0x21, FRAME = 0x2c, TRAILER = 0x3b, GRAPHIC_CONTROL = 0xf9 };
enum { HAS_PALETTE = 0x80, INTERLACED = 0x40 };

struct gif {
    int width, height; /* The screen's, grown to hold the frame. */
    struct rect frame;
    bool interlaced;
    int transparent; /* An index, or -1. */
    uint8_t palette[256][4];
    int root_bits;
    struct bytes blocks; /* The frame's data: runs of bytes, each after its length, up to a 0. */
    struct bytes rest;   /* What follows the frame. */
};

/* Reads the palette that `flags` announce, if any. False if the file ends first. */
static bool read_palette(struct bytes *rest, int flags, struct gif *gif)
{
    size_t count = flags & HAS_PALETTE ? (size_t)2 << (flags & 7) : 0;
    if (rest->size < 3 * count)
        return false;
    for (size_t i = 0; i < count; i++)
        memcpy(gif->palette[i], rest->data + 3 * i, 3);
    *rest = bytes_from(*rest, 3 * count);
    return true;
}

static bool skip_blocks(struct bytes *rest)
{
    while (rest->size) {
        size_t length = rest->data[0];
        *rest = bytes_from(*rest, 1 + length);
        if (length == 0)
            return true;
    }
    return false;
}

/* Goes up to the first frame, past any stray bytes. */
static bool read_extensions(struct bytes *rest, struct gif *gif)
{
    while (rest->size >= DESCRIPTOR_BYTES && rest->data[0] != FRAME) {
        const uint8_t *at = rest->data;
        *rest = bytes_from(*rest, at[0] == EXTENSION ? 2 : 1);
        if (at[0] != EXTENSION)
            continue;
        if (at[1] == GRAPHIC_CONTROL && at[2] >= 4)
            gif->transparent = at[3] & 1 ? at[6] : -1;
        if (!skip_blocks(rest))
            return false;
    }
    return rest->size >= DESCRIPTOR_BYTES;
}

static bool parse(struct bytes file, struct gif *gif, struct error *err)
{
    *gif = (struct gif){.transparent = -1};
    struct bytes rest = bytes_from(file, SCREEN_BYTES);
    if (!rest.size || !read_palette(&rest, file.data[10], gif) || !read_extensions(&rest, gif))
        return fail_cut_off(err, "GIF");
    const uint8_t *at = rest.data;
    gif->frame = make_rect((int)load_le16(at + 1), (int)load_le16(at + 3), (int)load_le16(at + 5),
                           (int)load_le16(at + 7));
    gif->width = max_int((int)load_le16(file.data + 6), gif->frame.x + gif->frame.width);
    gif->height = max_int((int)load_le16(file.data + 8), gif->frame.y + gif->frame.height);
    gif->interlaced = at[9] & INTERLACED;
    rest = bytes_from(rest, DESCRIPTOR_BYTES);
    if (!read_palette(&rest, at[9], gif) || !rest.size)
        return fail_cut_off(err, "GIF");
    gif->root_bits = rest.data[0];
    gif->blocks = rest = bytes_from(rest, 1);
    if (!skip_blocks(&rest))
        return fail_cut_off(err, "GIF");
    gif->rest = rest;
    if (!((file.data[10] | at[9]) & HAS_PALETTE))
        return fail_damaged(err, "GIF", "it has no palette");
    if (rect_is_empty(gif->frame) || gif->root_bits < 1 || gif->root_bits > 8)
        return fail_damaged(err, "GIF", "its first frame has no size, or a wrong code size");
    for (int i = 0; i < COUNT_OF(gif->palette); i++)
        gif->palette[i][3] = i == gif->transparent ? 0 : UINT8_MAX;
    return true;
}

static bool fills_screen(const struct gif *gif)
{
    return gif->frame.width == gif->width && gif->frame.height == gif->height;
}

/* Bytes after the trailer are no frame, whatever they look like. */
static bool has_second_frame(const struct gif *gif)
{
    struct bytes rest = gif->rest;
    while (rest.size && rest.data[0] != FRAME && rest.data[0] != TRAILER) {
        bool is_extension = rest.data[0] == EXTENSION;
        rest = bytes_from(rest, is_extension ? 2 : 1);
        if (is_extension)
            skip_blocks(&rest);
    }
    return rest.size >= DESCRIPTOR_BYTES && rest.data[0] == FRAME;
}

static bool gif_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("GIF87a")) || bytes_match(start, 0, LITERAL("GIF89a"));
}

static bool gif_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct gif gif;
    if (!parse(file.bytes, &gif, err))
        return false;
    int channels = gif.transparent < 0 && fills_screen(&gif) ? 3 : 4;
    if (has_second_frame(&gif))
        header->warnings |= 1U << WARNING_FRAMES_DROPPED;
    header->is_indexed = true;
    header->decode_seconds = 6e-9 * gif.width * gif.height;
    return image_header_set_shape(env, header, gif.width, gif.height, channels, SAMPLE_U8, err);
}

struct lzw {
    const uint8_t *next; /* parse() has seen the blocks' end, so only that bounds it. */
    int block_left, bit_count;
    uint32_t bits;

    int root_bits, code_bits, code_count, previous; /* `previous` is -1 after a clear code. */
    uint16_t prefixes[MAX_CODES];
    uint8_t suffixes[MAX_CODES];
    uint8_t first; /* The previous string's first index. */

    uint8_t pending[MAX_CODES]; /* What is left of the current string, last index first. */
    int pending_count;
};

/* -1 at the end of the blocks. */
static int read_code(struct lzw *lzw)
{
    for (; lzw->bit_count < lzw->code_bits; lzw->bit_count += 8, lzw->block_left--) {
        if (lzw->block_left == 0)
            lzw->block_left = *lzw->next++;
        if (lzw->block_left == 0)
            return -1;
        lzw->bits |= (uint32_t)*lzw->next++ << lzw->bit_count;
    }
    int code = (int)(lzw->bits & ((1u << lzw->code_bits) - 1));
    lzw->bits >>= lzw->code_bits;
    lzw->bit_count -= lzw->code_bits;
    return code;
}

static void clear_table(struct lzw *lzw)
{
    lzw->code_bits = lzw->root_bits + 1;
    lzw->code_count = (1 << lzw->root_bits) + 2;
    lzw->previous = -1;
}

/* Fills `pending`, unless the code clears the table. False at the end of the data, or at a code
 * that the table lacks. */
static bool read_string(struct lzw *lzw)
{
    int clear = 1 << lzw->root_bits, code = read_code(lzw);
    if (code == clear) {
        clear_table(lzw);
        return true;
    }
    if (code < 0 || code == clear + 1 || code >= lzw->code_count + (lzw->previous >= 0))
        return false;

    int link = code, count = 0;
    if (code == lzw->code_count) { /* The entry that this very code is about to add. */
        lzw->pending[count++] = lzw->first;
        link = lzw->previous;
    }
    for (; link > clear; link = lzw->prefixes[link])
        lzw->pending[count++] = lzw->suffixes[link];
    lzw->pending[count++] = lzw->first = (uint8_t)link;
    lzw->pending_count = count;

    if (lzw->previous >= 0 && lzw->code_count < MAX_CODES) {
        lzw->prefixes[lzw->code_count] = (uint16_t)lzw->previous;
        lzw->suffixes[lzw->code_count++] = lzw->first;
        if (lzw->code_count >= 1 << lzw->code_bits && lzw->code_bits < MAX_CODE_BITS)
            lzw->code_bits++;
    }
    lzw->previous = code;
    return true;
}

/* A file may hold any number of clear codes in a row. */
static bool fill_pending(struct lzw *lzw, const struct deadline *deadline, struct error *err)
{
    for (size_t codes = 1; lzw->pending_count == 0; codes++) {
        if (!read_string(lzw))
            return fail_damaged(err, "GIF", "its first frame ends early or has a wrong code");
        if (codes % CLEARS_BETWEEN_CHECKS == 0 && !deadline_check(deadline, err))
            return false;
    }
    return true;
}

static bool read_row(struct lzw *lzw, const struct gif *gif, const struct image *image, int y,
                     const struct deadline *deadline, struct error *err)
{
    uint8_t *to = image_at(image, gif->frame.x, gif->frame.y + y);
    int channels = image->shape.channels;
    for (int x = 0; x < gif->frame.width; x++, to += channels) {
        if (!fill_pending(lzw, deadline, err))
            return false;
        const uint8_t *color = gif->palette[lzw->pending[--lzw->pending_count]];
        memcpy(to, color, 3);
        if (channels == 4)
            to[3] = color[3];
    }
    return true;
}

static bool read_frame(const struct codec_env *env, const struct gif *gif,
                       const struct image *image, struct error *err)
{
    static const int first_rows[] = {0, 4, 2, 1}, row_steps[] = {8, 8, 4, 2};
    struct lzw lzw = {.next = gif->blocks.data, .root_bits = gif->root_bits};
    clear_table(&lzw);
    for (int pass = 0; pass < (gif->interlaced ? COUNT_OF(first_rows) : 1); pass++) {
        int step = gif->interlaced ? row_steps[pass] : 1;
        for (int y = first_rows[pass]; y < gif->frame.height; y += step) {
            if (!deadline_check(env->deadline, err) ||
                !read_row(&lzw, gif, image, y, env->deadline, err))
                return false;
        }
    }
    return true;
}

static bool gif_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct gif gif;
    if (!parse(file.bytes, &gif, err) || !image_new(image, env->pool, header->shape, err))
        return false;
    if (!fills_screen(&gif)) /* Transparent, as browsers show it. */
        memset(image->pixels, 0, shape_bytes(image->shape));
    return keep_image_if(read_frame(env, &gif, image, err), image);
}

const struct codec codec_gif = {
    .name = "gif",
    .media_type = "image/gif",
    .sniff = gif_sniff,
    .read_header = gif_read_header,
    .decode = gif_decode,
};
