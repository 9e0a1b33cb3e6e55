/*
 * Each frame is rewritten as a still WebP. libwebp's own player cannot be stopped inside a frame,
 * and its demuxer searches from the start for each one.
 */
#include <webp/decode.h>
#include <webp/mux_types.h>

#include "compute/codecs/animation/webp_frames.h"
#include "compute/codecs/support.h"
#include "compute/codecs/webp/riff.h"

#define VP8X_BYTES 10
#define ANIM_BYTES 6
#define ANMF_BYTES 16 /* Before the frame's own chunks. */

enum { ANMF_CLEARS = 1, ANMF_REPLACES = 2 };

static int load_le24(const uint8_t *at)
{
    return (int)load_le16(at) | at[2] << 16;
}

static bool read_frame(struct bytes frame, struct patch *patch, struct error *err)
{
    struct bytes data = bytes_from(frame, ANMF_BYTES);
    WebPBitstreamFeatures features;
    if (!data.size || WebPGetFeatures(data.data, data.size, &features) != VP8_STATUS_OK ||
        max_int(features.width, features.height) > MAX_SIDE)
        return fail_damaged(err, "WebP", "a frame has no valid header");
    const uint8_t *at = frame.data;
    *patch = (struct patch){
        .data = data,
        .rect =
            make_rect(2 * load_le24(at), 2 * load_le24(at + 3), features.width, features.height),
        .seconds = load_le24(at + 12) / 1000.0,
        .disposal = at[15] & ANMF_CLEARS ? DISPOSE_CLEAR : DISPOSE_KEEP,
        .has_alpha = features.has_alpha,
        .blends = !(at[15] & ANMF_REPLACES),
    };
    return true;
}

static bool find_patch(const struct codec_env *env, struct patch_cursor *cursor,
                       struct patch *patch, struct error *err)
{
    (void)env;
    *patch = (struct patch){0};
    if (!cursor->at) {
        cursor->file.size = min_size(cursor->file.size, riff_true_size(cursor->file));
        cursor->at = RIFF_HEADER_BYTES;
    }
    struct bytes file = cursor->file;
    while (bytes_hold(file, cursor->at, CHUNK_HEADER_BYTES)) {
        struct bytes chunk = bytes_from(file, cursor->at);
        struct bytes payload = {chunk.data + CHUNK_HEADER_BYTES, load_le32(chunk.data + 4)};
        bool is_whole = bytes_hold(chunk, CHUNK_HEADER_BYTES, payload.size);
        cursor->at += chunk_bytes(payload.size);
        if (bytes_match(chunk, 0, LITERAL("ANMF")))
            return is_whole ? read_frame(payload, patch, err) : fail_cut_off(err, "WebP");
        if (bytes_match(chunk, 0, LITERAL("ANIM")) && is_whole && payload.size >= ANIM_BYTES)
            cursor->plays = (int)load_le16(payload.data + 4);
    }
    /* A file that ends in a chunk after its frames has lost none of them. */
    bool may_lack_frames = riff_true_size(file) >= cursor->at + chunk_bytes(ANMF_BYTES);
    return !may_lack_frames || fail_cut_off(err, "WebP");
}

static bool decode_patch(const struct codec_env *env, const struct patch_cursor *cursor,
                         const struct patch *patch, struct image *image, struct error *err)
{
    size_t size = RIFF_HEADER_BYTES + chunk_bytes(VP8X_BYTES) + round_up(patch->data.size, 2);
    struct buffer *still = buffer_new(env->pool, size, err);
    if (!still)
        return false;
    still->data[size - 1] = 0;
    uint8_t *at = store_bytes(still->data, LITERAL("RIFF"));
    at = store_bytes(store_le32(at, (uint32_t)size - CHUNK_HEADER_BYTES), LITERAL("WEBPVP8X"));
    at = store_le32(store_le32(at, VP8X_BYTES), patch->has_alpha ? ALPHA_FLAG : 0);
    /* The sides have three bytes each, so what follows overwrites the last of each store. */
    at = store_le32(at, (uint32_t)patch->rect.width - 1) - 1;
    at = store_le32(at, (uint32_t)patch->rect.height - 1) - 1;
    store_bytes(at, patch->data);
    bool ok = patch_decode_still(env, cursor, patch, still, image, err);
    buffer_release(still);
    return ok;
}

const struct patch_format webp_patches = {find_patch, decode_patch, .pixel_ns = 10, .byte_ns = 35};

struct frame_reader *webp_open_frames(const struct codec_env *env, struct file file,
                                      const struct image_header *header, struct error *err)
{
    (void)env;
    return animation_open(&webp_patches, file, header, err);
}
