#include "compute/codecs/codec.h"
#include "compute/color/spaces.h"
#include "compute/plan/build.h"

static bool flatten_on_background(struct plan *plan, struct color background, struct error *err)
{
    static const struct param params[] = {{"background", PARAM_COLOR}, {0}};
    const void *color = &background;
    return plan_convert_colors(plan, params, &color, sizeof background, err) &&
           plan_flatten(plan, *(const struct color *)color, err);
}

static bool holds(unsigned set, int member)
{
    return set >> member & 1;
}

/* Up to four bands are stored where colour and alpha would be. Without alpha, the last is lost. */
static bool fit_bands(struct plan *plan, const struct codec *codec, struct error *err)
{
    int channels = plan_shape(plan).channels;
    if (channels > 4)
        return fail(err, ERR_BAD_PARAMETER,
                    "the result has %d channels, but %s holds at most 4; choose npy, raw or tiff, "
                    "or keep the first with convert(channels=3)",
                    channels, codec->name);
    return plan_keep_bands(plan, channels - !holds(codec->channels, 4), err);
}

bool plan_fit_format(struct plan *plan, const struct codec *codec, struct color background,
                     struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (codec->max_side && max_int(shape.width, shape.height) > codec->max_side)
        return fail(err, ERR_TOO_LARGE,
                    "the result is %d x %d, but %s holds at most %d a side; choose another format",
                    shape.width, shape.height, codec->name, codec->max_side);
    if (plan_has_bands(plan) && !codec->holds_bands && !fit_bands(plan, codec, err))
        return false;
    plan->env.all_bands &= codec->holds_bands;
    if (!codec->keeps_hdr && profile_is_hdr(buffer_bytes(plan->current.profile), NULL) &&
        !plan_convert_profile(plan, NULL, err))
        return false;
    if (!holds(codec->channels, 2) && !holds(codec->channels, 4) && plan_has_alpha(plan) &&
        !flatten_on_background(plan, background, err))
        return false;

    /* The least that loses no channel, and the deepest type that is no deeper. */
    shape = plan_shape(plan);
    int channels = shape.channels, type = shape.type;
    while (channels < 4 && !(holds(codec->channels, channels) &&
                             (has_alpha(channels) || !has_alpha(shape.channels))))
        channels++;
    while (type > SAMPLE_U8 && !holds(codec->types, type))
        type--;
    return plan_convert(plan, type, channels, err);
}
