#include "compute/paint/dab_batch.h"

#define DABS_BETWEEN_CHECKS 256

/* Where the dab's own erasing can have no effect, it thins the paint instead. */
static void fold_erasing(const struct easel *easel, struct dab_spec *spec)
{
    const struct dab_style *style = &easel->dabs.style;
    bool stays_opaque = !has_alpha(plan_shape(easel->plan).channels);
    if (style->paint != PAINT_ISOLATE && (style->paint != PAINT_NORMAL || !stays_opaque))
        return;
    if (spec->effect.erase > style->layer_effect.erase)
        spec->opacity *= (1 - spec->effect.erase) / (1 - style->layer_effect.erase);
    spec->effect.erase = 0;
}

bool easel_dab(struct easel *easel, struct dab_spec spec, struct error *err)
{
    if (easel->dab_count >= easel->allowance)
        return fail_too_many_dabs(easel->plan, err);
    if (++easel->dab_count % DABS_BETWEEN_CHECKS == 0 &&
        !deadline_check(easel->plan->env.deadline, err))
        return false;
    fold_erasing(easel, &spec);
    return dab_list_add(&easel->dabs, &spec, err);
}

bool easel_flush(struct easel *easel, struct error *err)
{
    easel->painted = rect_union(easel->painted, easel->dabs.area);
    return sheet_paint(easel->sheet, easel->plan, &easel->dabs, easel->tip, easel->texture, err);
}

bool easel_sample(struct easel *easel, double x, double y, double radius, struct pixel *color,
                  struct error *err)
{
    if (easel->sample_count++ >= easel->allowance)
        return fail_too_many_dabs(easel->plan, err);
    if (!deadline_check(easel->plan->env.deadline, err))
        return false;
    /* Kept on the picture, so that smudging drags in no emptiness from beyond its edge. */
    struct rect canvas = easel->dabs.canvas;
    struct dab probe = dab_of_spec(
        &(struct dab_spec){fmin(fmax(x, 0), canvas.width), fmin(fmax(y, 0), canvas.height),
                           fmin(fmax(radius, 1), MAX_DAB_RADIUS), .hardness = 0.5, .aspect = 1});
    struct rect seen = rect_intersect(probe.box, canvas);
    easel->sampled_pixels += (double)seen.width * seen.height;
    *color = make_pixel(0, 0, 0, 1);
    return !easel->sheet ||
           (easel_flush(easel, err) && sheet_sample(easel->sheet, easel->plan, &probe, color, err));
}
