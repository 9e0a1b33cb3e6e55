/* The distributions' libpng knows no APNG, so each frame is rewritten as a plain PNG. */
#include "compute/codecs/animation/apng.h"

#include <libdeflate.h>
#include <limits.h>

#include "compute/codecs/png/format.h"
#include "compute/codecs/support.h"

#define SIGNATURE_BYTES (sizeof PNG_SIGNATURE - 1)
#define IHDR_BYTES 13
#define ACTL_BYTES 8
#define FCTL_BYTES 26
#define SEQUENCE_BYTES 4 /* The number that fcTL and fdAT begin with. */

struct chunk {
    struct bytes whole, data; /* Both NULL if the file ends before the chunk does. */
};

static struct chunk chunk_at(struct bytes file, size_t at)
{
    size_t length = bytes_hold(file, at, PNG_CHUNK_HEAD) ? load_be32(file.data + at) : 0;
    if (!bytes_hold(file, at, PNG_CHUNK_FRAME + length))
        return (struct chunk){0};
    return (struct chunk){{file.data + at, PNG_CHUNK_FRAME + length},
                          {file.data + at + PNG_CHUNK_HEAD, length}};
}

static bool is_type(struct chunk chunk, const char type[4])
{
    return chunk.whole.data && memcmp(chunk.whole.data + 4, type, 4) == 0;
}

static struct chunk find_before_pixels(struct bytes file, const char type[4])
{
    struct chunk chunk;
    for (size_t at = SIGNATURE_BYTES;
         (chunk = chunk_at(file, at)).whole.data && !is_type(chunk, "IDAT"); at += chunk.whole.size)
        if (is_type(chunk, type))
            return chunk;
    return (struct chunk){0};
}

/* Moves the cursor past any other chunks. */
static struct chunk seek_control(struct patch_cursor *cursor)
{
    struct chunk chunk;
    while ((chunk = chunk_at(cursor->file, cursor->at)).whole.data && !is_type(chunk, "fcTL") &&
           !is_type(chunk, "IEND"))
        cursor->at += chunk.whole.size;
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

/* Whether a file that breaks off here has lost none of its frames' data. */
static bool ends_untidily(struct bytes rest)
{
    return !bytes_match(rest, 4, LITERAL("IDAT")) && !bytes_match(rest, 4, LITERAL("fdAT")) &&
           !bytes_match(rest, 4, LITERAL("fcTL"));
}

/* A default image has no fcTL before it, and so is passed over. */
static bool find_patch(const struct codec_env *env, struct patch_cursor *cursor,
                       struct patch *patch, struct error *err)
{
    *patch = (struct patch){0};
    if (!cursor->at) {
        struct bytes animation = find_before_pixels(cursor->file, "acTL").data;
        if (animation.size < ACTL_BYTES)
            return true;
        cursor->unread = load_be32(animation.data);
        cursor->plays = (int)min_size(load_be32(animation.data + 4), INT_MAX);
        cursor->at = SIGNATURE_BYTES;
    }
    struct chunk control = seek_control(cursor);
    if (!cursor->unread || is_type(control, "IEND"))
        return true;
    if (!control.whole.data)
        return fail_cut_off(err, "APNG");
    if (!deadline_check(env->deadline, err) ||
        !read_control(control.data, cursor->header->shape, patch, err))
        return false;
    size_t start = cursor->at += control.whole.size;
    if (!seek_control(cursor).whole.data && !ends_untidily(bytes_from(cursor->file, cursor->at)))
        return fail_cut_off(err, "APNG");
    patch->data = (struct bytes){cursor->file.data + start, cursor->at - start};
    cursor->unread--;
    return true;
}

static uint8_t *store_chunk(uint8_t *at, struct bytes type, struct bytes data)
{
    uint8_t *checked = store_be32(at, (uint32_t)data.size);
    at = store_bytes(store_bytes(checked, type), data);
    return store_be32(at, libdeflate_crc32(0, checked, (size_t)(at - checked)));
}

static uint8_t *store_pixels(uint8_t *at, struct bytes chunks)
{
    for (struct chunk chunk; (chunk = chunk_at(chunks, 0)).whole.data;
         chunks = bytes_from(chunks, chunk.whole.size)) {
        if (is_type(chunk, "IDAT"))
            at = store_bytes(at, chunk.whole);
        else if (is_type(chunk, "fdAT"))
            at = store_chunk(at, LITERAL("IDAT"), bytes_from(chunk.data, SEQUENCE_BYTES));
    }
    return at;
}

static bool decode_patch(const struct codec_env *env, const struct patch_cursor *cursor,
                         const struct patch *patch, struct image *image, struct error *err)
{
    /* libpng has read the header, so it is whole. */
    uint8_t head[IHDR_BYTES];
    memcpy(head, find_before_pixels(cursor->file, "IHDR").data.data, sizeof head);
    store_be32(store_be32(head, (uint32_t)patch->rect.width), (uint32_t)patch->rect.height);
    struct bytes palette = find_before_pixels(cursor->file, "PLTE").whole;
    struct bytes alphas = find_before_pixels(cursor->file, "tRNS").whole;

    size_t size = SIGNATURE_BYTES + PNG_CHUNK_FRAME + sizeof head + palette.size + alphas.size +
                  patch->data.size + PNG_CHUNK_FRAME;
    struct buffer *still = buffer_new(env->pool, size, err);
    if (!still)
        return false;
    uint8_t *at = store_bytes(still->data, LITERAL(PNG_SIGNATURE));
    at = store_chunk(at, LITERAL("IHDR"), (struct bytes){head, sizeof head});
    at = store_pixels(store_bytes(store_bytes(at, palette), alphas), patch->data);
    still->size = (size_t)(store_chunk(at, LITERAL("IEND"), (struct bytes){0}) - still->data);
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
