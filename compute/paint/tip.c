#include "compute/paint/tip.h"

#include "compute/plan/chain.h"
#include "compute/plan/run.h"

/* No dab could show more. */
#define MAX_TIP_SIDE 2048

static struct rect next_reduction(struct rect level)
{
    return make_rect(0, level.y + level.height, divide_up(level.width, 2),
                     divide_up(level.height, 2));
}

static int longer_side(struct rect rect)
{
    return max_int(rect.width, rect.height);
}

struct stamp tip_stamp(struct shape tip, double radius, double aspect)
{
    struct rect level = shape_rect(tip);
    double scale = radius / longer_side(level);
    while (longer_side(level) > 1 && longer_side(next_reduction(level)) >= 2 * radius)
        level = next_reduction(level);
    return (struct stamp){level.y, level.width, level.height, (float)(scale * tip.width),
                          (float)(scale * tip.height / aspect)};
}

static float *texel(const struct image *atlas, int x, int y)
{
    return (float *)image_at(atlas, x, y);
}

/* The share of output texel `to` of `outputs` that input texel `from` of `inputs` fills. */
static float share_of(int from, int inputs, int to, int outputs)
{
    int overlap =
        min_int((from + 1) * outputs, (to + 1) * inputs) - max_int(from * outputs, to * inputs);
    return (float)overlap / (float)inputs;
}

static float mean_under(const struct image *atlas, struct rect from, struct rect to, int x, int y)
{
    float sum = 0;
    for (int j = y * from.height / to.height; j * to.height < (y + 1) * from.height; j++)
        for (int i = x * from.width / to.width; i * to.width < (x + 1) * from.width; i++)
            sum += *texel(atlas, i, from.y + j) * share_of(i, from.width, x, to.width) *
                   share_of(j, from.height, y, to.height);
    return min_float(sum, 1);
}

static void fill_atlas(const struct image *atlas, const struct image *grey)
{
    struct rect level = shape_rect(grey->shape);
    memset(atlas->pixels, 0, shape_bytes(atlas->shape));
    for (int y = 0; y < level.height; y++)
        for (int x = 0; x < level.width; x++)
            *texel(atlas, x, y) = clamp_unit(1 - *texel(grey, x, y));
    for (; longer_side(level) > 1; level = next_reduction(level)) {
        struct rect next = next_reduction(level);
        for (int y = 0; y < next.height; y++)
            for (int x = 0; x < next.width; x++)
                *texel(atlas, x, next.y + y) = mean_under(atlas, level, next, x, y);
    }
}

static struct source *make_atlas(struct plan *plan, const struct step *step, struct error *err)
{
    struct rect last = shape_rect(step->shape);
    while (longer_side(last) > 1)
        last = next_reduction(last);
    struct shape shape = {step->shape.width, last.y + 1, 1, SAMPLE_F32};
    struct image grey = {0}, atlas = {0};
    struct source *source = NULL;
    if (plan_charge(plan, shape_bytes(shape), err) &&
        plan_read(plan, step, shape_rect(step->shape), &grey, err) &&
        image_new(&atlas, plan->env.pool, shape, err)) {
        fill_atlas(&atlas, &grey);
        source = source_of_image(&atlas, err);
    }
    image_release(&atlas);
    image_release(&grey);
    return source;
}

/* Makes the current picture its luma over white, at a size worth keeping. */
static bool plan_grey(struct plan *plan, struct error *err)
{
    const struct point_call calls[] = {{{POINT_FLATTEN, .v = {1, 1, 1}}}, {{POINT_LUMA}}};
    struct shape shape = plan_shape(plan);
    double scale = (double)MAX_TIP_SIDE / longer_side(shape_rect(shape));
    struct resize_axis across = {(int)fmax(1, round(shape.width * scale)), 0, shape.width};
    struct resize_axis down = {(int)fmax(1, round(shape.height * scale)), 0, shape.height};
    return plan_point(plan, calls, COUNT_OF(calls), SAMPLE_F32, 1, err) &&
           (scale >= 1 || plan_resize(plan, across, down, FILTER_BILINEAR, err));
}

bool tip_open(struct plan *plan, struct image_ref ref, struct tip *tip, struct error *err)
{
    *tip = (struct tip){0};
    if (!ref.name)
        return true;
    struct picture canvas = plan->current, picture;
    if (!plan_open_image(plan, ref, &picture, err))
        return false;
    plan->current = picture;
    bool ok = plan_grey(plan, err);
    const struct step *grey = plan->current.step;
    plan->current = canvas;
    if (!ok)
        return false;

    tip->shape = grey->shape;
    tip->atlas = make_atlas(plan, grey, err);
    return tip->atlas != NULL;
}
