#include "compute/codecs/animation/compose.h"

#include <stdlib.h>

#include "compute/codecs/support.h"

struct composer {
    struct frame_reader reader;
    const struct patch_format *format;
    struct patch_cursor cursor;
    struct patch patch; /* The last one drawn. */

    struct image canvas; /* Empty while nothing lies on it. */
    struct image saved;  /* What DISPOSE_RESTORE goes back to. */
    bool is_shared;      /* Others may hold the canvas, so it is copied before it changes. */
};

static void set_canvas(struct composer *self, struct image image, bool is_shared)
{
    image_release(&self->canvas);
    self->canvas = image;
    self->is_shared = is_shared;
}

static bool make_writable(struct composer *self, const struct codec_env *env, struct error *err)
{
    if (self->canvas.buffer && !self->is_shared)
        return true;
    struct image own;
    if (!image_new(&own, env->pool, self->cursor.header->shape, err))
        return false;
    bool ok = self->canvas.buffer ? pack_rows(env, &self->canvas, own.pixels, err)
                                  : patch_clear(env, shape_rect(own.shape), &own, err);
    set_canvas(self, own, false);
    return ok;
}

static bool dispose(struct composer *self, const struct codec_env *env, struct error *err)
{
    if (self->patch.disposal == DISPOSE_RESTORE) {
        set_canvas(self, self->saved, true);
        self->saved = (struct image){0};
    }
    return self->patch.disposal != DISPOSE_CLEAR ||
           (make_writable(self, env, err) &&
            patch_clear(env, self->patch.rect, &self->canvas, err));
}

static bool draw(struct composer *self, const struct codec_env *env, struct error *err)
{
    struct patch *patch = &self->patch;
    if (rect_is_empty(patch->rect))
        return make_writable(self, env, err);
    struct image pixels;
    if (!self->format->decode(env, &self->cursor, patch, &pixels, err))
        return false;
    /* On an empty canvas, this keeps the colours under transparent pixels. */
    patch->blends &= self->canvas.buffer && has_alpha(pixels.shape.channels);
    struct shape shape = self->cursor.header->shape;
    if (!patch->blends && shape_equal(pixels.shape, shape) &&
        rect_equal(patch->rect, shape_rect(shape))) {
        set_canvas(self, pixels, false);
        return true;
    }
    bool ok = make_writable(self, env, err) && patch_draw(env, patch, &pixels, &self->canvas, err);
    image_release(&pixels);
    return ok;
}

/* A patch that is not shown, and that leaves nothing behind, need not be decoded. */
static bool advance(struct composer *self, const struct codec_env *env, bool is_shown,
                    struct error *err)
{
    if (!deadline_check(env->deadline, err) || !dispose(self, env, err) ||
        !self->format->find(env, &self->cursor, &self->patch, err))
        return false;
    if (!self->patch.data.data)
        return fail_damaged(err, "animation", "it lacks a frame");
    if (self->patch.disposal == DISPOSE_RESTORE && !is_shown) {
        self->patch.disposal = DISPOSE_KEEP;
        return true;
    }
    if (self->patch.disposal == DISPOSE_RESTORE) {
        self->saved = image_retain(&self->canvas);
        self->is_shared = true;
    }
    return draw(self, env, err);
}

bool animation_decode(const struct patch_format *format, const struct codec_env *env,
                      struct file file, const struct image_header *header, struct image *image,
                      struct error *err)
{
    struct composer self = {.format = format, .cursor = {file.bytes, header}};
    bool ok = true;
    for (int i = 0; ok && i <= env->read.page; i++)
        ok = advance(&self, env, i == env->read.page, err);
    image_release(&self.saved);
    *image = self.canvas;
    return keep_image_if(ok, image);
}

static bool next_frame(struct frame_reader *reader, const struct codec_env *env,
                       struct frame *frame, struct error *err)
{
    struct composer *self = CONTAINER_OF(reader, struct composer, reader);
    if (!advance(self, env, true, err))
        return false;
    *frame = (struct frame){image_retain(&self->canvas), self->patch.seconds};
    self->is_shared = true;
    return true;
}

static void close_reader(struct frame_reader *reader)
{
    struct composer *self = CONTAINER_OF(reader, struct composer, reader);
    image_release(&self->canvas);
    image_release(&self->saved);
    free(self);
}

struct frame_reader *animation_open(const struct patch_format *format, struct file file,
                                    const struct image_header *header, struct error *err)
{
    struct composer *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self = (struct composer){{next_frame, close_reader}, format, {file.bytes, header}};
    return &self->reader;
}
