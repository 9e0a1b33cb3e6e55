/*
 * Of each frame, only the pixels that change are written, and the rest are transparent. A pixel can
 * become transparent again only if the frame before clears it, so each frame waits for the next.
 */
#include "compute/codecs/gif/write.h"

#include <stdlib.h>

#include "compute/codecs/animation/patch.h"
#include "compute/codecs/gif/format.h"
#include "compute/codecs/gif/stream.h"
#include "compute/codecs/palette/compare.h"
#include "compute/codecs/palette/dither.h"
#include "compute/codecs/palette/quantize.h"
#include "compute/codecs/support.h"

#define TRANSPARENT ((rgba)0)
#define OPAQUE ((rgba)UINT8_MAX << 24)
/* With `colors`, a palette is kept until its squared error is this many times a new one's. */
#define TOLERATED_ERROR 2

struct gif_writer {
    struct frame_writer writer;
    struct gif_stream stream;
    int colors;
    struct timeline timeline;
    struct frame waiting;
    struct image shown;  /* What the frames so far leave on the canvas, before dithering. */
    struct palette kept; /* With `colors`, the one that all of that was drawn with. */
};

/* A GIF's pixel is opaque or transparent. */
static rgba as_shown(rgba color)
{
    return rgba_alpha(color) > UINT8_MAX / 2 ? color | OPAQUE : TRANSPARENT;
}

static bool differs(rgba shown, rgba wanted)
{
    return shown != as_shown(wanted);
}

static bool vanishes(rgba before, rgba after)
{
    return as_shown(before) != TRANSPARENT && as_shown(after) == TRANSPARENT;
}

struct copying {
    const struct image *from, *to;
    const struct image *unless; /* Pixels that equal these become transparent. May be NULL. */
};

static bool copy_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct copying *self = context;
    rgba *to = (rgba *)image_at(self->to, 0, y);
    const rgba *unless = self->unless ? (const rgba *)image_at(self->unless, 0, y) : NULL;
    int width = self->to->shape.width;
    rgba_load(to, self->from, 0, y, width);
    for (int x = 0; x < width; x++)
        to[x] = unless && unless[x] == as_shown(to[x]) ? TRANSPARENT : as_shown(to[x]);
    return true;
}

static bool copy_as_shown(const struct codec_env *env, struct copying copying, struct error *err)
{
    return for_each_row(env, copying.to->shape, copy_row, &copying, err);
}

static bool new_rgba(const struct codec_env *env, struct shape size, struct image *image,
                     struct error *err)
{
    return image_new(image, env->pool, (struct shape){size.width, size.height, 4, SAMPLE_U8}, err);
}

/* The image's own colours, if they are at most `limit`; else `fallback` others. */
static bool choose_palette(const struct codec_env *env, const struct image *image, int limit,
                           int fallback, struct palette *palette, struct error *err)
{
    return palette_of_image(env, image, limit, palette, err) &&
           (palette->count || palette_quantize(env, image, fallback, palette, err));
}

static bool put_patch(struct gif_stream *stream, const struct codec_env *env,
                      const struct image *image, struct gif_patch patch, struct error *err)
{
    struct image indices;
    if (!palette_dither(env, image, patch.palette, &indices, err))
        return false;
    patch.indices = &indices;
    patch.is_transparent &= patch.palette->colors[0] == TRANSPARENT;
    bool ok = gif_stream_add(stream, env, &patch, err);
    image_release(&indices);
    return ok;
}

bool gif_encode(const struct codec_env *env, const struct image *image,
                const struct encode_options *options, struct file *file, struct error *err)
{
    struct gif_stream stream = {image->shape};
    struct image shown = {0};
    struct palette palette;
    struct gif_patch patch = {shape_rect(image->shape), .palette = &palette,
                              .is_transparent = true};
    int limit = options->colors ? options->colors : MAX_COLORS;
    bool ok = new_rgba(env, image->shape, &shown, err) &&
              copy_as_shown(env, (struct copying){image, &shown}, err) &&
              choose_palette(env, &shown, limit, limit, &palette, err) &&
              put_patch(&stream, env, &shown, patch, err) &&
              gif_stream_finish(&stream, env, file, err);
    image_release(&shown);
    gif_stream_free(&stream);
    return ok;
}

/* An RGBA copy, the indices, and a file of up to 12 bits a pixel in a buffer that doubles. */
struct encode_cost gif_encode_cost(struct shape shape, const struct encode_options *options)
{
    size_t pixels = (size_t)shape.width * (size_t)shape.height;
    double ns = options->input_was_indexed ? 40 : 70;
    return (struct encode_cost){1e-9 * ns * (double)pixels, 10 * pixels +
                                                                quantize_working_bytes(shape) +
                                                                dither_working_bytes(shape)};
}

/*
 * With `colors`, the whole picture has no more than so many at any moment. So the palette stays
 * while it serves, and when it changes, every pixel is drawn again.
 */
static bool renew_palette(struct gif_writer *self, const struct codec_env *env, bool *renewed,
                          struct error *err)
{
    const struct image *frame = &self->waiting.image;
    struct image whole = {0};
    struct palette fresh;
    double errors[2] = {0};
    bool ok = new_rgba(env, frame->shape, &whole, err) &&
              copy_as_shown(env, (struct copying){frame, &whole}, err) &&
              choose_palette(env, &whole, self->colors, self->colors, &fresh, err) &&
              (!self->kept.count ||
               palette_compare(env, &whole, (const struct palette *[]){&self->kept, &fresh}, errors,
                               err));
    image_release(&whole);
    *renewed = ok && (!self->kept.count || errors[0] > TOLERATED_ERROR * errors[1]);
    if (*renewed)
        self->kept = fresh;
    return ok;
}

/* Fills `pixels` with what the patch draws, and chooses its palette. */
static bool prepare_patch(const struct gif_writer *self, const struct codec_env *env,
                          struct copying copying, struct palette *palette, struct error *err)
{
    if (!copy_as_shown(env, copying, err))
        return false;
    if (self->colors) {
        *palette = self->kept;
        return true;
    }
    if (!palette_of_image(env, copying.to, MAX_COLORS, palette, err))
        return false;
    if (palette->count)
        return true;
    /* A frame of 256 colours loses nothing only if none is spent on leaving pixels out. */
    if (copying.unless && !palette_of_image(env, copying.from, MAX_COLORS, palette, err))
        return false;
    if (palette->count && rgba_alpha(palette->colors[0]) == UINT8_MAX)
        return copy_as_shown(env, (struct copying){copying.from, copying.to}, err);
    return palette_quantize(env, copying.to, MAX_COLORS - 1, palette, err);
}

static bool draw(struct gif_writer *self, const struct codec_env *env, struct gif_patch patch,
                 bool draws_all, struct error *err)
{
    struct image from = part_of_frame(&self->waiting.image, patch.rect);
    struct image shown = part_of_frame(&self->shown, patch.rect), pixels = {0};
    struct palette palette;
    bool ok = new_rgba(env, from.shape, &pixels, err) &&
              prepare_patch(self, env, (struct copying){&from, &pixels, draws_all ? NULL : &shown},
                            &palette, err);
    if (ok) {
        palette_add(&palette, TRANSPARENT, MAX_COLORS);
        palette_sort(&palette);
        patch.palette = &palette;
        /* Some readers go by the first frame for whether the picture has alpha. */
        patch.is_transparent = !draws_all || has_alpha(from.shape.channels);
        ok = put_patch(&self->stream, env, &pixels, patch, err);
    }
    image_release(&pixels);
    return ok && (patch.clears ? patch_clear(env, patch.rect, &self->shown, err)
                               : copy_as_shown(env, (struct copying){&from, &shown}, err));
}

/* `next` is NULL after the last frame. */
static bool write_waiting(struct gif_writer *self, const struct codec_env *env,
                          const struct image *next, struct error *err)
{
    const struct image *frame = &self->waiting.image;
    struct rect changed = shape_rect(frame->shape), cleared = {0};
    bool draws_all = !self->stream.gif;
    if ((self->colors && !renew_palette(self, env, &draws_all, err)) ||
        (!draws_all && !find_changes(env, &self->shown, frame, differs, &changed, err)) ||
        (next && has_alpha(frame->shape.channels) &&
         !find_changes(env, frame, next, vanishes, &cleared, err)))
        return false;
    struct rect rect = rect_union(changed, cleared);
    struct gif_patch patch = {
        .rect = rect_is_empty(rect) ? make_rect(0, 0, 1, 1) : rect,
        .clears = !rect_is_empty(cleared),
        .ticks =
            timeline_next(&self->timeline, self->waiting.seconds, GIF_TICKS_PER_SECOND, UINT16_MAX),
    };
    return draw(self, env, patch, draws_all, err);
}

static bool begin(struct gif_writer *self, const struct codec_env *env, struct shape shape,
                  struct error *err)
{
    self->stream.shape = shape;
    size_t bytes = shape_bytes(shape) + sizeof(rgba) * (size_t)shape.width * (size_t)shape.height;
    return holding_add(&self->stream.holding, env->quota, bytes, err) &&
           new_rgba(env, shape, &self->shown, err);
}

static bool add_frame(struct frame_writer *writer, const struct codec_env *env,
                      const struct frame *frame, struct error *err)
{
    struct gif_writer *self = CONTAINER_OF(writer, struct gif_writer, writer);
    bool ok = self->waiting.image.buffer ? write_waiting(self, env, &frame->image, err)
                                         : begin(self, env, frame->image.shape, err);
    image_release(&self->waiting.image);
    self->waiting = (struct frame){image_retain(&frame->image), frame->seconds};
    return ok;
}

static bool finish(struct frame_writer *writer, const struct codec_env *env, struct file *file,
                   struct error *err)
{
    struct gif_writer *self = CONTAINER_OF(writer, struct gif_writer, writer);
    return write_waiting(self, env, NULL, err) && gif_stream_finish(&self->stream, env, file, err);
}

static void close_writer(struct frame_writer *writer)
{
    struct gif_writer *self = CONTAINER_OF(writer, struct gif_writer, writer);
    gif_stream_free(&self->stream);
    image_release(&self->waiting.image);
    image_release(&self->shown);
    free(self);
}

struct frame_writer *gif_open_animation(const struct codec *codec,
                                        const struct encode_options *options, int plays,
                                        struct error *err)
{
    (void)codec;
    struct gif_writer *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self = (struct gif_writer){
        {add_frame, finish, close_writer},
        {.is_animation = true, .plays = plays},
        /* One index is for the pixels that stay. */
        min_int(options->colors, MAX_COLORS - 1),
    };
    return &self->writer;
}
