#include "compute/job/format.h"

#include "compute/sandbox/sandbox.h"

const struct codec codec_auto = {.name = "auto"};

static bool holds(const struct codec *format, struct shape shape, bool is_animated)
{
    return max_int(shape.width, shape.height) <= format->max_side &&
           (format->channels & 1U << 4 || !has_alpha(shape.channels)) &&
           (format->open_animation || !is_animated);
}

static const struct codec *negotiate(const struct work_order *order, const struct file_source *file,
                                     struct shape shape)
{
    const struct auto_formats *accepted = &order->request->auto_formats;
    struct error unusable;
    bool is_animated = file_source_frames(file) > 1;
    for (int i = 0; i < accepted->count; i++)
        if (holds(accepted->items[i], shape, is_animated) &&
            sandbox_check_writing(order->context->sandbox, accepted->items[i], &unusable))
            return accepted->items[i];
    if (is_animated)
        return &codec_gif;
    const struct codec *own = file && accepted->keeps_input ? file->header.codec : NULL;
    /* A JPEG stays one even if the chain added alpha. */
    if (own == &codec_jpeg || own == &codec_png || own == &codec_gif)
        return own;
    bool is_indexed = file && file->header.is_indexed;
    return is_indexed || !holds(&codec_jpeg, shape, false) ? &codec_png : &codec_jpeg;
}

static const struct codec *default_format(const struct file_source *file, struct shape shape)
{
    const struct codec *own = file->header.codec;
    if (own == &codec_gif)
        return file->read.all_frames ? own : &codec_png;
    if (file_source_frames(file) > 1)
        return &codec_webp;
    if (own->encode)
        return own;
    /* A HEIF file is a photo, which PNG would make many times as large. */
    return own == &codec_heif && holds(&codec_jpeg, shape, false) ? &codec_jpeg : &codec_png;
}

const struct codec *choose_format(const struct work_order *order, const struct codec *asked,
                                  const struct file_source *file, const struct plan *plan)
{
    if (asked == &codec_auto)
        return negotiate(order, file, plan_shape(plan));
    if (asked)
        return asked;
    if (plan->prefers_npy)
        return &codec_npy;
    return file ? default_format(file, plan_shape(plan)) : &codec_png;
}
