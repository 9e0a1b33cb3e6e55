/*
 * What operations build plans with. Unless they say otherwise, these append steps that work on
 * plan->current and make the result current; to work on another picture, swap it in and back.
 */
#pragma once

#include "compute/plan/plan.h"
#include "kernels/maths/gather.h"
#include "kernels/maths/point.h"
#include "kernels/maths/pool.h"

struct codec;

/* bands.c: pictures whose channels are data. */

static inline bool plan_has_alpha(const struct plan *plan)
{
    return !plan->env.all_bands && has_alpha(plan_shape(plan).channels);
}

/* Whether the channels are data that cannot pass for grey or RGB. There may be MAX_CHANNELS. */
static inline bool plan_has_bands(const struct plan *plan)
{
    int channels = plan_shape(plan).channels;
    return plan->env.all_bands && channels != 1 && channels != 3;
}

/* ERR_BAD_PARAMETER, naming `what`, if they are. */
bool plan_check_color(const struct plan *plan, const char *what, struct error *err);

/* Keeps the first `channels` of them. */
bool plan_keep_bands(struct plan *plan, int channels, struct error *err);

/* point.c: per-pixel steps, which join a per-pixel step before them in one pass. */

/* `data` is what follows the stage, for those that have any. */
struct point_call {
    struct point_stage stage;
    const float *data;
};

/*
 * Always makes a new image, even with no calls. It does not look after the profile. Each sample of
 * bands is taken for a grey pixel, so their number stays.
 */
bool plan_point(struct plan *plan, const struct point_call *calls, int count, int type,
                int channels, struct error *err);

/* color.c: changes of channels and profile. */

/* Colour becomes grey by its luma; new alpha is opaque; lost alpha or bands are dropped. */
bool plan_convert(struct plan *plan, int type, int channels, struct error *err);

/* Converts the samples to the profile `to`, or to sRGB for NULL, adding colour if `to` has it. */
bool plan_convert_profile(struct plan *plan, struct buffer *to, struct error *err);

/* Converts another picture to the profile of the current one, which stays. */
bool plan_match_profile(struct plan *plan, struct picture *picture, struct error *err);

/* Converts to sRGB if the profile would not fit that many channels. */
bool plan_keep_profile_valid(struct plan *plan, int channels, struct error *err);

bool plan_flatten(struct plan *plan, struct color under, struct error *err);

/* To f32 with colour times alpha, and back. Without alpha they only change the type. */
bool plan_premultiply(struct plan *plan, struct error *err);
bool plan_unpremultiply(struct plan *plan, int type, struct error *err);

/* The channels that an image needs for `color` to appear in it as it is. */
int channels_with(int channels, struct color color);

/*
 * The channels that the picture needs for `fill` to lie around it. Data gains no alpha, so `fill`
 * then becomes opaque, and for bands also grey.
 */
int plan_channels_with(const struct plan *plan, struct color *fill);

static inline bool color_is_grey(struct color color)
{
    return color.red == color.green && color.green == color.blue;
}

static inline int channels_of(bool color, bool alpha)
{
    return (color ? 3 : 1) + alpha;
}

/* written_colors.c: colours in hex or by name. */

/*
 * Takes the sRGB colours among the `size` bytes that `params` describe to the picture's own values.
 * If any changes, *values becomes a copy that lasts as long as the plan.
 */
bool plan_convert_colors(struct plan *plan, const struct param *params, const void **values,
                         size_t size, struct error *err);

/* format.c: the end of every plan that answers a picture. */

/* Appends the steps that make the result something `codec` can write. */
bool plan_fit_format(struct plan *plan, const struct codec *codec, struct color background,
                     struct error *err);

/* gather.c: steps that only move pixels. */

/* The part `rect`; where that reaches past the picture lies `fill`, which must fit its channels. */
bool plan_cut(struct plan *plan, struct rect rect, struct color fill, struct error *err);

/* Likewise, but it first adds the channels that `fill` needs. */
bool plan_pad(struct plan *plan, struct rect rect, struct color fill, struct error *err);

/* What makes upright a picture that lies so, numbered as in EXIF. */
enum orientation {
    ORIENT_KEEP = 1,
    ORIENT_FLIP_X,
    ORIENT_TURN_HALF,
    ORIENT_FLIP_Y,
    ORIENT_TRANSPOSE,
    ORIENT_TURN_RIGHT,
    ORIENT_TRANSVERSE,
    ORIENT_TURN_LEFT,
};

bool plan_orient(struct plan *plan, enum orientation orientation, struct error *err);

/* The gather that plan_orient() makes of a picture of that shape. */
struct gather_args orientation_gather(enum orientation orientation, struct shape shape);

/* pool.c: window reductions. The axes' `inputs` are filled in here, and `outputs` if that is 0. */

bool plan_pool(struct plan *plan, struct pool_axis across, struct pool_axis down, int mode,
               struct error *err);

/* separable.c: filters that weight colour by alpha. */

enum resize_filter { FILTER_LANCZOS3, FILTER_BICUBIC, FILTER_BILINEAR, FILTER_BOX, FILTER_NEAREST };

/* `outputs` pixels cover the picture from `start`, for `length`. */
struct resize_axis {
    int outputs;
    double start, length;
};

bool plan_resize(struct plan *plan, struct resize_axis across, struct resize_axis down,
                 enum resize_filter filter, struct error *err);

/* Likewise in linear light, for samples from 0 to 1. */
bool plan_resize_linear(struct plan *plan, struct resize_axis across, struct resize_axis down,
                        enum resize_filter filter, struct error *err);

/* Cell means as RGBA u8 in sRGB, for the host to look at. */
bool plan_thumbnail(struct plan *plan, struct resize_axis across, struct resize_axis down,
                    struct error *err);

bool plan_gaussian(struct plan *plan, double sigma, struct error *err);
