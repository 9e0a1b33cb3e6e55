/* The distributions' libpng knows no APNG, so each frame is rewritten as a plain PNG. */
#include "compute/codecs/animation/apng.h"

#include <limits.h>

#include "compute/codecs/png/chunks.h"
#include "compute/codecs/png/format.h"
#include "compute/codecs/support.h"

#define IHDR_BYTES 13
#define ACTL_BYTES 8
#define FCTL_BYTES 26
#define SEQUENCE_BYTES 4 /* The number that fcTL and fdAT begin with. */

static struct bytes find_before_pixels(struct bytes file, const char type[static 4])
{
    for (struct png_cursor chunk = {file}; png_next_chunk(&chunk) && !png_chunk_is(&chunk, "IDAT");)
        if (png_chunk_is(&chunk, type))
            return chunk.data;
    return (struct bytes){0};
}

/* Moves the cursor up to the next fcTL, and gives that; or else what the file ends with. */
static struct png_cursor seek_control(struct patch_cursor *cursor)
{
    struct png_cursor chunk = {cursor->file, cursor->at};
    while (png_next_chunk(&chunk) && !png_chunk_is(&chunk, "fcTL"))
        cursor->at = min_size(chunk.offset, cursor->file.size);
    return chunk;
}

static bool read_control(struct bytes control, struct shape canvas, struct patch *patch,
                         struct error *err)
{
    if (control.size < FCTL_BYTES)
        return fail_damaged(err, "APNG", "a frame's header is too short");
    const uint8_t *at = control.data + SEQUENCE_BYTES;
    int64_t width = load_be32(at), height = load_be32(at + 4);
    int64_t x = load_be32(at + 8), y = load_be32(at + 12);
    if (!width || !height || x + width > canvas.width || y + height > canvas.height)
        return fail_damaged(err, "APNG", "a frame has no size, or lies outside the picture");
    uint32_t numerator = load_be16(at + 16), denominator = load_be16(at + 18);
    *patch = (struct patch){
        .rect = make_rect((int)x, (int)y, (int)width, (int)height),
        .seconds = (double)numerator / (denominator ? denominator : 100),
        .disposal = at[20] == 1   ? DISPOSE_CLEAR
                    : at[20] == 2 ? DISPOSE_RESTORE
                                  : DISPOSE_KEEP,
        .has_alpha = has_alpha(canvas.channels),
        .blends = at[21],
    };
    return true;
}

/* A default image has no fcTL before it, and so is passed over. */
static bool find_patch(const struct codec_env *env, struct patch_cursor *cursor,
                       struct patch *patch, struct error *err)
{
    *patch = (struct patch){0};
    if (!cursor->at) {
        struct bytes animation = find_before_pixels(cursor->file, "acTL");
        if (animation.size < ACTL_BYTES)
            return true;
        cursor->unread = load_be32(animation.data);
        cursor->plays = (int)min_size(load_be32(animation.data + 4), INT_MAX);
    }
    struct png_cursor control = seek_control(cursor);
    if (!cursor->unread || png_chunk_is(&control, "IEND"))
        return true;
    if (!control.data.data || control.offset >= cursor->file.size)
        return fail_cut_off(err, "APNG");
    if (!deadline_check(env->deadline, err) ||
        !read_control(control.data, cursor->header->shape, patch, err))
        return false;
    cursor->at = control.offset;
    struct png_cursor end = seek_control(cursor);
    if (png_chunk_is(&end, "IDAT") || png_chunk_is(&end, "fdAT") ||
        (!end.data.data && cursor->at == control.offset))
        return fail_cut_off(err, "APNG");
    patch->data = (struct bytes){cursor->file.data + control.offset, cursor->at - control.offset};
    cursor->unread--;
    return true;
}

static uint8_t *store_pixels(uint8_t *at, struct bytes file, struct bytes chunks)
{
    size_t start = (size_t)(chunks.data - file.data);
    for (struct png_cursor chunk = {{file.data, start + chunks.size}, start};
         png_next_chunk(&chunk);) {
        if (png_chunk_is(&chunk, "IDAT"))
            at = png_store_chunk(at, "IDAT", chunk.data);
        else if (png_chunk_is(&chunk, "fdAT"))
            at = png_store_chunk(at, "IDAT", bytes_from(chunk.data, SEQUENCE_BYTES));
    }
    return at;
}

static bool decode_patch(const struct codec_env *env, const struct patch_cursor *cursor,
                         const struct patch *patch, struct image *image, struct error *err)
{
    /* libpng has read this chunk, so it is whole. */
    uint8_t head[IHDR_BYTES];
    store_bytes(head, find_before_pixels(cursor->file, "IHDR"));
    store_be32(store_be32(head, (uint32_t)patch->rect.width), (uint32_t)patch->rect.height);
    struct bytes palette = find_before_pixels(cursor->file, "PLTE");
    struct bytes alphas = find_before_pixels(cursor->file, "tRNS");

    /* Four chunks are framed anew, and the patch's last may lack its CRC. */
    size_t size = LITERAL(PNG_SIGNATURE).size + sizeof head + palette.size + alphas.size +
                  patch->data.size + (size_t)5 * PNG_CHUNK_FRAME;
    struct buffer *still = buffer_new(env->pool, size, err);
    if (!still)
        return false;
    uint8_t *at = store_bytes(still->data, LITERAL(PNG_SIGNATURE));
    at = png_store_chunk(at, "IHDR", (struct bytes){head, sizeof head});
    at = png_store_chunk(png_store_chunk(at, "PLTE", palette), "tRNS", alphas);
    at = store_pixels(at, cursor->file, patch->data);
    still->size = (size_t)(png_close_chunk(at, "IEND", at + PNG_CHUNK_HEAD) - still->data);
    bool ok = patch_decode_still(env, cursor, patch, still, image, err);
    buffer_release(still);
    return ok;
}

const struct patch_format apng_patches = {find_patch, decode_patch, .pixel_ns = 7, .byte_ns = 4};

struct frame_reader *apng_open_frames(const struct codec_env *env, struct file file,
                                      const struct image_header *header, struct error *err)
{
    (void)env;
    return animation_open(&apng_patches, file, header, err);
}
