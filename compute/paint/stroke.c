#include "compute/paint/stroke.h"

#include <stdlib.h>

#include "compute/paint/tip.h"
#include "compute/plan/run.h"

/* For forecasts: the host's share of wet painting, a trip to a GPU and back, and a brush's size. */
#define WET_PIXEL_SECONDS 10e-9
#define GPU_RUN_SECONDS 150e-6
#define USUAL_RADIUS 16

/* The state after one piece. Once the plan holds it, only its pen's engine may be taken. */
struct stroke {
    struct open_edit edit;
    int next_piece, dab_count;
    struct pen pen;
    struct dab_style style;
    struct stroke_buffer buffer;
    struct source *tip, *texture, *mask; /* References, or NULL. */
};

static void destroy(struct open_edit *edit)
{
    struct stroke *stroke = CONTAINER_OF(edit, struct stroke, edit);
    pen_free(&stroke->pen);
    stroke_buffer_release(&stroke->buffer);
    source_release(stroke->tip);
    source_release(stroke->texture);
    source_release(stroke->mask);
    free(stroke);
}

/* Whether its paint must be read back, which takes a runner. */
static bool stays_wet(const struct pen *pen, const struct stroke_call *call)
{
    return call->more || call->piece || pen_smudges(pen);
}

/* Decided by the pen and not by its dabs, so that every piece sees the same channels. */
static bool add_channels(struct plan *plan, const struct stroke *stroke, struct error *err)
{
    struct shape shape = plan_shape(plan);
    bool opens = pen_erases(&stroke->pen) && stroke->style.paint != PAINT_LOCKED;
    int channels = channels_of(has_color(shape.channels) || pen_tints(&stroke->pen),
                               has_alpha(shape.channels) || opens);
    return plan_convert(plan, shape.type, channels, err);
}

/* Later pieces paint with it, whatever becomes of the image that it was named by. */
static bool keep_pixels(struct plan *plan, const struct step *step, struct source **kept,
                        struct error *err)
{
    if (!step)
        return true;
    struct image image;
    if (!plan_charge(plan, shape_bytes(step->shape), err) ||
        !plan_read(plan, step, shape_rect(step->shape), &image, err))
        return false;
    *kept = source_of_image(&image, err);
    image_release(&image);
    return *kept != NULL;
}

static bool begin(struct stroke *stroke, struct plan *plan, const struct stroke_call *call,
                  struct picture *texture, struct error *err)
{
    struct tip tip;
    if (!pen_init(&stroke->pen, call->brush, call->pen, plan->env.pool, err) ||
        !plan_open_optional(plan, call->texture, texture, err) ||
        !tip_open(plan, call->tip, &tip, err))
        return false;
    stroke->tip = tip.atlas;
    int usual_paint = call->brush ? PAINT_NORMAL : PAINT_ISOLATE;
    stroke->style = (struct dab_style){call->paint != PARAM_UNSET ? call->paint : usual_paint,
                                       stroke->pen.dab.effect, tip.shape,
                                       texture->step ? (float)call->texture_strength : 0};
    if (!add_channels(plan, stroke, err))
        return false;
    stroke->buffer = (struct stroke_buffer){plan_shape(plan), medium_of_style(&stroke->style)};
    return (!stays_wet(&stroke->pen, call) ||
            keep_pixels(plan, texture->step, &stroke->texture, err)) &&
           (!call->more || keep_pixels(plan, plan->masking.mask, &stroke->mask, err));
}

static bool go_on(struct stroke *stroke, struct plan *plan, int piece, struct error *err)
{
    if (!plan->env.open_edit)
        return fail(err, ERR_STROKE_CONFLICT,
                    "piece %d follows no open stroke; start one on a stored image with more=true",
                    piece);
    struct stroke *old = CONTAINER_OF(plan->env.open_edit, struct stroke, edit);
    if (piece != old->next_piece)
        return fail(err, ERR_STROKE_CONFLICT, "the open stroke expects piece %d, not %d",
                    old->next_piece, piece);
    pen_continue(&stroke->pen, &old->pen);
    stroke->dab_count = old->dab_count;
    stroke->style = old->style;
    stroke->buffer = stroke_buffer_continue(&old->buffer);
    stroke->tip = source_retain(old->tip);
    stroke->texture = source_retain(old->texture);
    stroke->mask = source_retain(old->mask);
    return plan_add_optional(plan, stroke->mask, &plan->masking.mask, err);
}

static bool show_dabs(struct plan *plan, const struct stroke *stroke, struct dab_batch *batch,
                      const struct step *texture, struct error *err)
{
    plan->touched = rect_union(batch->painted, batch->dabs.area);
    if (batch->buffer)
        return dab_batch_flush(batch, err) && plan_dry(plan, batch->buffer, plan->touched, err);
    return plan_dabs(plan, &batch->dabs, stroke->tip, texture, err);
}

static bool draw(struct stroke *stroke, struct plan *plan, const struct stroke_call *call,
                 const struct step *texture, struct error *err)
{
    struct dab_batch batch = {
        .plan = plan,
        .dabs = {plan, shape_rect(plan_shape(plan)), stroke->style},
        .allowance = plan->env.max_dabs - max_int(plan->dab_count, stroke->dab_count),
        .buffer = stays_wet(&stroke->pen, call) ? &stroke->buffer : NULL,
        .tip = stroke->tip,
        .texture = stroke->texture,
    };
    bool ok =
        pen_draw(&stroke->pen, &batch, call->points.items, call->points.count, !call->more, err) &&
        show_dabs(plan, stroke, &batch, texture, err);
    plan->dab_count += batch.dab_count;
    stroke->dab_count += batch.dab_count;
    dab_list_free(&batch.dabs);
    return ok;
}

static size_t source_bytes(const struct source *source)
{
    return source ? shape_bytes(source->shape) : 0;
}

bool plan_stroke(struct plan *plan, const struct stroke_call *call, struct error *err)
{
    if (call->more && !call->piece && !plan->env.in_place)
        return fail(err, ERR_BAD_PARAMETER,
                    "more=true needs a stored image to leave the stroke open on; POST to one");
    if (!call->piece && !call->points.count)
        return fail(err, ERR_BAD_PARAMETER, "points is required, with at least one point");
    struct stroke *stroke = malloc(sizeof *stroke);
    if (!stroke)
        return fail_no_memory(err);
    *stroke = (struct stroke){{.references = 1, .destroy = destroy}, call->piece + 1};

    struct picture texture = {0};
    bool ok = (call->piece ? go_on(stroke, plan, call->piece, err)
                           : begin(stroke, plan, call, &texture, err)) &&
              draw(stroke, plan, call, texture.step, err);
    stroke->edit.bytes = sizeof *stroke + pen_bytes(&stroke->pen) +
                         stroke_buffer_bytes(&stroke->buffer) + source_bytes(stroke->tip) +
                         source_bytes(stroke->texture) + source_bytes(stroke->mask);
    if (ok && call->more)
        plan->open_edit = &stroke->edit;
    else
        open_edit_release(&stroke->edit);
    return ok;
}

bool forecast_stroke(const struct plan *plan, const struct stroke_call *call,
                     struct forecast *forecast)
{
    bool may_smudge =
        call->piece || (call->brush && brush_uses(call->brush, MYPAINT_BRUSH_SETTING_SMUDGE));
    bool is_wet = may_smudge || call->more;
    if (!is_wet && !call->tip.name)
        return false;
    *forecast = (struct forecast){0};
    const struct pen_event *points = call->points.items;
    double radius = isnan(call->pen.radius) ? USUAL_RADIUS : call->pen.radius;
    double dabs = 0, length = 2 * radius;
    for (int i = 0; i < call->points.count; i++) {
        double step = i ? hypot(points[i].x - points[i - 1].x, points[i].y - points[i - 1].y) : 0;
        double count = 1 + step / fmax(radius / 4, 0.5);
        forecast_dabs(forecast, count, points[i].x, points[i].y, radius,
                      call->tip.name ? TIP_PICTURE : TIP_ROUND);
        dabs += count;
        length += step;
    }
    if (!is_wet)
        return true;
    struct shape shape = plan_shape(plan);
    double wet_pixels = fmin(length * (2 * radius + TILE_SIDE), (double)shape.width * shape.height);
    /* Each sample waits for a run, which is what keeps smudging on the CPU. */
    double runs = 3 + (may_smudge ? dabs : 0);
    forecast->cpu_seconds += WET_PIXEL_SECONDS * wet_pixels;
    forecast->gpu_seconds += WET_PIXEL_SECONDS * wet_pixels + GPU_RUN_SECONDS * runs;
    forecast->bytes += (size_t)wet_pixels * (sizeof(struct pixel) + pixel_bytes(shape));
    return true;
}
