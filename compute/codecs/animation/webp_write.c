/* Writing animated WebP: of each frame, the blocks that have changed. libwebpmux joins them. */
#include <stdlib.h>
#include <webp/mux.h>

#include "compute/codecs/animation/webp_frames.h"
#include "compute/codecs/animation/writing.h"
#include "compute/codecs/support.h"

#define MAX_MILLISECONDS 0xffffff
#define MUX_BYTES_PER_FRAME 256
/* Of 1, 8 and 16, this gave the smallest lossy screen recording, and 1 doubled a lossless film. */
#define BLOCK_SIDE 8
/* Transparency has a cost: as a 257th colour, it can double a lossless patch. */
#define LEAST_UNCHANGED_SHARE 0.25

struct webp_writer {
    struct frame_writer writer;
    const struct codec *codec;
    struct encode_options options; /* For the patches. */
    WebPMux *mux;
    struct timeline timeline;
    struct image last;
    struct holding holding; /* For that, and for the muxer's copies of the patches. */
};

static bool check_mux(WebPMuxError code, struct error *err)
{
    if (code == WEBP_MUX_MEMORY_ERROR)
        return fail_no_memory(err);
    return code == WEBP_MUX_OK ||
           fail(err, ERR_INTERNAL, "writing animated WebP: libwebpmux's error %d", code);
}

static bool differs(rgba before, rgba after)
{
    return before != after;
}

/* A patch begins at even coordinates, and has at least one pixel. */
static bool place_patch(const struct webp_writer *self, const struct codec_env *env,
                        const struct image *image, struct rect *rect, struct error *err)
{
    *rect = shape_rect(image->shape);
    if (self->last.buffer && !find_changes(env, &self->last, image, differs, rect, err))
        return false;
    *rect = rect_is_empty(*rect) ? make_rect(0, 0, 1, 1)
                                 : rect_union(*rect, make_rect(rect->x & ~1, rect->y & ~1, 1, 1));
    return true;
}

static bool block_has_changed(const struct image *before, const struct image *after,
                              struct rect block)
{
    size_t size = shape_row_bytes(shape_of_part(after->shape, block));
    for (int y = block.y; y < block.y + block.height; y++)
        if (memcmp(image_at(before, block.x, y), image_at(after, block.x, y), size) != 0)
            return true;
    return false;
}

/* False if a pixel in it is not opaque, so that blending would not give the frame. */
static bool copy_block(const struct image *from, const struct image *to, struct rect block)
{
    rgba all = UINT32_MAX;
    for (int y = block.y; y < block.y + block.height; y++) {
        rgba *row = (rgba *)image_at(to, block.x, y);
        rgba_load(row, from, block.x, y, block.width);
        for (int x = 0; x < block.width; x++)
            all &= row[x];
    }
    return rgba_alpha(all) == UINT8_MAX;
}

/* A copy in which the blocks that have not changed are transparent; empty if that is of no use. */
static bool mask_unchanged(const struct codec_env *env, const struct image *before,
                           const struct image *after, struct image *masked, struct error *err)
{
    struct shape shape = {after->shape.width, after->shape.height, 4, SAMPLE_U8};
    if (!image_new(masked, env->pool, shape, err))
        return false;
    bool ok = true, blends = true;
    double unchanged = 0;
    for (int y = 0; ok && blends && y < shape.height; y += BLOCK_SIDE) {
        memset(image_at(masked, 0, y), 0,
               masked->stride * (size_t)min_int(BLOCK_SIDE, shape.height - y));
        for (int x = 0; blends && x < shape.width; x += BLOCK_SIDE) {
            struct rect block =
                rect_intersect(make_rect(x, y, BLOCK_SIDE, BLOCK_SIDE), shape_rect(shape));
            if (block_has_changed(before, after, block))
                blends = copy_block(after, masked, block);
            else
                unchanged += block.width * block.height;
        }
        ok = deadline_check(env->deadline, err);
    }
    if (!ok || !blends || unchanged < LEAST_UNCHANGED_SHARE * shape.width * shape.height)
        image_release(masked);
    return ok;
}

static bool compress_patch(const struct webp_writer *self, const struct codec_env *env,
                           const struct image *image, struct rect rect, struct file *still,
                           bool *blends, struct error *err)
{
    struct image part = part_of_frame(image, rect), masked = {0};
    if (self->last.buffer) {
        struct image before = part_of_frame(&self->last, rect);
        if (!mask_unchanged(env, &before, &part, &masked, err))
            return false;
    }
    *blends = masked.buffer;
    const struct image *pixels = *blends ? &masked : &part;
    /* Alpha takes more memory than the job has reckoned with for an opaque frame. */
    size_t bytes = shape_bytes(image->shape) + shape_bytes(masked.shape) +
                   self->codec->encode_cost(pixels->shape, &self->options).bytes;
    bool ok = quota_check(env->quota, bytes, err) &&
              self->codec->encode(env, pixels, &self->options, still, err);
    image_release(&masked);
    return ok;
}

static bool add_frame(struct frame_writer *writer, const struct codec_env *env,
                      const struct frame *frame, struct error *err)
{
    struct webp_writer *self = CONTAINER_OF(writer, struct webp_writer, writer);
    struct rect rect;
    struct file still;
    bool blends;
    if (!place_patch(self, env, &frame->image, &rect, err) ||
        !compress_patch(self, env, &frame->image, rect, &still, &blends, err))
        return false;
    WebPMuxFrameInfo info = {
        .bitstream = {still.bytes.data, still.bytes.size},
        .x_offset = rect.x,
        .y_offset = rect.y,
        .duration = timeline_next(&self->timeline, frame->seconds, 1000, MAX_MILLISECONDS),
        .id = WEBP_CHUNK_ANMF,
        .dispose_method = WEBP_MUX_DISPOSE_NONE,
        .blend_method = blends ? WEBP_MUX_BLEND : WEBP_MUX_NO_BLEND,
    };
    size_t held = self->last.buffer ? 0 : shape_bytes(frame->image.shape);
    bool ok = holding_add(&self->holding, env->quota, held + still.bytes.size + MUX_BYTES_PER_FRAME,
                          err) &&
              check_mux(WebPMuxPushFrame(self->mux, &info, true), err);
    buffer_release(still.buffer);
    image_release(&self->last);
    self->last = image_retain(&frame->image);
    return ok;
}

static bool finish(struct frame_writer *writer, const struct codec_env *env, struct file *file,
                   struct error *err)
{
    struct webp_writer *self = CONTAINER_OF(writer, struct webp_writer, writer);
    WebPData data = {0};
    bool ok = quota_check(env->quota, self->holding.bytes, err) &&
              check_mux(WebPMuxAssemble(self->mux, &data), err);
    /* The muxer's copy makes room for the last one. */
    WebPMuxDelete(self->mux);
    self->mux = NULL;
    struct buffer *copy =
        ok ? buffer_copy(env->pool, (struct bytes){data.bytes, data.size}, err) : NULL;
    WebPDataClear(&data);
    return keep_file_if(copy, copy, file);
}

static void close_writer(struct frame_writer *writer)
{
    struct webp_writer *self = CONTAINER_OF(writer, struct webp_writer, writer);
    WebPMuxDelete(self->mux);
    image_release(&self->last);
    holding_return(&self->holding);
    free(self);
}

static bool set_chunk(WebPMux *mux, const char *name, struct bytes bytes, struct error *err)
{
    return !bytes.size ||
           check_mux(WebPMuxSetChunk(mux, name, &(WebPData){bytes.data, bytes.size}, true), err);
}

static bool describe(WebPMux *mux, const struct encode_options *options, int plays,
                     struct error *err)
{
    WebPMuxAnimParams params = {.loop_count = min_int(plays, UINT16_MAX)};
    return (mux || fail_no_memory(err)) &&
           check_mux(WebPMuxSetAnimationParams(mux, &params), err) &&
           set_chunk(mux, "ICCP", options->profile, err) &&
           set_chunk(mux, "EXIF", buffer_bytes(options->metadata.exif), err) &&
           set_chunk(mux, "XMP ", buffer_bytes(options->metadata.xmp), err);
}

struct frame_writer *webp_open_animation(const struct codec *codec,
                                         const struct encode_options *options, int plays,
                                         struct error *err)
{
    struct webp_writer *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self = (struct webp_writer){
        {add_frame, finish, close_writer},
        codec,
        {options->quality, options->lossless, .effort = options->effort},
        WebPMuxNew(),
    };
    if (describe(self->mux, options, plays, err))
        return &self->writer;
    close_writer(&self->writer);
    return NULL;
}
