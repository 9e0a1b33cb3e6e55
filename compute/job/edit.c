#include "compute/job/edit.h"

#include <stdio.h>

#include "compute/executors/gpu/source.h"
#include "compute/job/output.h"
#include "compute/plan/spread.h"

/* Sparse damage is run in bands of at most this much, or of one row of tiles. */
#define BAND_BYTES (16 * MIB)

_Static_assert(DAMAGE_CELL_SIDE == TILE_SIDE, "damage is counted in tiles");

struct edit {
    struct work work;
    struct plan plan;
    struct rect rect;  /* The part of the plan's result that is run. */
    int band_rows;     /* Each band of that is run by itself, and only as far as it has damage. */
    bool patches;      /* The result is its input, a canvas, but for `rect`. */
    size_t tile_bytes; /* That the new revision may add. */

    struct canvas *canvas; /* The new revision. */
    struct output view;
};

static struct edit *edit_of(const struct work *work)
{
    return (struct edit *)work;
}

static bool answers_pixels(const struct work *work)
{
    return work->order.target->kind == JOB_EDIT && work->order.request->outputs->format;
}

static const char *last_op_name(struct chain chain)
{
    return chain.calls[chain.count - 1].op->name;
}

static int choose_scale(const struct work *work)
{
    return work_scale_for(work, work->order.request->chain);
}

static bool check_result(const struct edit *self, struct error *err)
{
    struct chain chain = self->work.order.request->chain;
    if (!self->plan.answers_image)
        return fail(err, ERR_BAD_PARAMETER, "%s gives no image to store; use it in a view",
                    last_op_name(chain));
    if (plan_shape(&self->plan).channels > 4)
        return fail(err, ERR_BAD_PARAMETER, "a stored image has 1 to 4 channels, not %d",
                    plan_shape(&self->plan).channels);
    return !self->plan.finds_too ||
           fail(err, ERR_BAD_PARAMETER,
                "%s finds more than can be stored; ask for its image alone, or use it in a view",
                last_op_name(chain));
}

/* Decides what is run, as far as the plan has got. */
static void lay_out(struct edit *self)
{
    const struct plan *plan = &self->plan;
    struct source *input = self->work.input;
    struct shape shape = plan->current.step->shape;
    self->patches = canvas_of_source(input) && shape_equal(shape, input->shape) && !plan->finish;
    self->rect =
        self->patches ? rect_union(plan->changed, plan->forecast.touched) : shape_rect(shape);
    self->band_rows = MAX_SIDE;
    self->work.focus = self->patches ? self->rect : (struct rect){0};
    struct shape part = shape_of_part(shape, self->rect);
    self->tile_bytes = shape_bytes(part);
    if (!self->patches || !plan->damage.cells || plan->rest.count ||
        shape_bytes(part) <= BAND_BYTES)
        return;
    size_t pixels = 0;
    damage_within(&plan->damage, self->rect, &pixels);
    self->tile_bytes = pixels * pixel_bytes(shape);
    if (self->tile_bytes < shape_bytes(part) / 2)
        self->band_rows =
            TILE_SIDE * (int)max_size(BAND_BYTES / TILE_SIDE / shape_row_bytes(part), 1);
}

/* The part of that band that is run. */
static struct rect band_at(const struct edit *self, int index)
{
    if (self->band_rows == MAX_SIDE)
        return self->rect;
    struct rect band = rect_intersect(
        self->rect, make_rect(0, index * self->band_rows, MAX_SIDE, self->band_rows));
    return damage_within(&self->plan.damage, band, &(size_t){0});
}

/* There is at least one, even if it is empty. */
static int band_count(const struct edit *self)
{
    return max_int(1, divide_up(self->rect.y + self->rect.height, self->band_rows));
}

static bool plan(struct work *work, struct error *err)
{
    struct edit *self = edit_of(work);
    struct plan_env env = work_plan_env(work);
    env.in_place = work->order.target->kind == JOB_EDIT;
    env.open_edit = env.in_place ? work->images->target->open_edit : NULL;
    if (!plan_build(&self->plan, &env, work->input, work->order.request->chain, err) ||
        !check_result(self, err))
        return false;
    lay_out(self);
    work->is_trivial = self->patches && rect_is_empty(self->rect) && !self->plan.rest.count &&
                       !work->order.request->part_count;
    return true;
}

static void add_needs(const struct work *work, const struct gpu_coders *coders, struct needs *needs)
{
    const struct edit *self = edit_of(work);
    const struct plan *plan = &self->plan;
    size_t working_bytes = needs->working_bytes;
    for (int i = 0; i < band_count(self); i++) {
        struct plan_estimate band = plan_estimate(plan, band_at(self, i), plan->env.threads);
        needs_add_run(needs, &band);
        needs->source_bytes += band.source_bytes;
        needs->result_bytes += band.result_bytes;
    }
    if (plan->rest.count) {
        /* Only a bound is known of a plan that waits: all of what it may touch. */
        needs->likely_bytes += plan->forecast.bytes + needs->working_bytes + self->tile_bytes;
        needs->working_bytes = working_bytes;
        needs->device_bytes = 0;
    } else {
        needs->kept_bytes += self->tile_bytes;
    }
    if (!answers_pixels(work))
        return;
    /* The view is planned on the new revision, so this is a guess too. */
    struct shape part = shape_of_part(plan->current.step->shape, self->rect);
    const struct job_output *view = work->order.request->outputs;
    struct encode_cost cost = codec_encode_cost(view->format, part, &view->options);
    needs->uses_floats = true;
    needs->encode_seconds += cost.seconds;
    needs->likely_bytes += shape_bytes(part) + cost.bytes;
}

/* Makes self->canvas from `old` and what one run gave. */
static bool make_canvas(struct edit *self, const struct canvas *old, struct rect rect,
                        struct run_result *ran, struct error *err)
{
    struct findings none;
    if (!plan_finish(&self->plan, &ran->image, ran->tally, &none, err))
        return false;
    struct canvas *canvas =
        self->patches ? canvas_patched(old, rect, &ran->image, err)
                      : canvas_of_image(&self->work.order.context->home, &ran->image, err);
    canvas_release(self->canvas);
    self->canvas = canvas;
    if (!canvas)
        return false;
    canvas->source.resolution = self->plan.resolution;
    return canvas_finish(canvas, self->plan.current.profile, self->work.images->target->canvas,
                         err);
}

static bool run_band(struct edit *self, struct rect rect, struct gpu_lane *lane, struct error *err)
{
    struct canvas *old =
        canvas_retain(self->canvas ? self->canvas : canvas_of_source(self->work.input));
    struct run run = {&self->plan, self->plan.current.step, rect, .to_host = true,
                      .to_device =
                          lane && !lane->device->info.shares_memory && !self->plan.finish_draws};
    struct run_result ran;
    bool ok = work_run(&self->work, run, &ran, err) && make_canvas(self, old, rect, &ran, err) &&
              (!lane || mirror_absorb(canvas_mirrored(self->canvas), (struct source *)old, lane,
                                      gpu_image_of_source(ran.on_device), err));
    run_result_release(&ran);
    canvas_release(old);
    return ok;
}

static bool make_revision(struct edit *self, struct gpu_lane *lane, struct error *err)
{
    if (!quota_take(self->work.order.quota, self->tile_bytes, err))
        return false;
    for (int i = 0; i < band_count(self); i++) {
        struct rect band = band_at(self, i);
        if ((!self->canvas || !rect_is_empty(band)) && !run_band(self, band, lane, err))
            return false;
    }
    const struct canvas *old = canvas_of_source(self->work.input);
    if (!self->patches || !canvas_shares_all(self->canvas, old) ||
        self->canvas->source.profile != old->source.profile)
        self->work.result.changed = self->rect;
    return true;
}

/* As the work's own, but the edited image is the new revision. */
static struct source *find_for_view(void *context, const char *name, struct error *err)
{
    const struct edit *self = context;
    const struct named_image *image = images_find(self->work.images, name, err);
    if (!image)
        return NULL;
    bool is_edited = image->is_stored && strcmp(name, self->work.order.target->name) == 0;
    return is_edited ? &self->canvas->source : image->source;
}

static bool run_view(struct edit *self, struct executor *executor, struct error *err)
{
    struct image_ref view = self->work.order.request->view;
    struct plan_env env = work_plan_env(&self->work);
    env.find_image = find_for_view;
    struct source *input = view.name ? find_for_view(self, view.name, err) : &self->canvas->source;
    self->view = (struct output){&self->work};
    if (!input || !output_plan(&self->view, &env, input, view.chain, err))
        return false;
    /* A view that looks at the pixels may change anywhere, as may one of a reshaped image. */
    bool is_local = self->patches && !self->view.plan.rest.count;
    struct rect *changed = &self->work.result.changed;
    if (!output_resume(&self->view, executor->runner, err) ||
        (is_local && !plan_spread(&self->view.plan, &self->canvas->source, changed, err)))
        return false;
    if (!is_local && !rect_is_empty(*changed))
        *changed = shape_rect(plan_shape(&self->view.plan));
    return output_run(&self->view, *changed, executor, err);
}

static bool run(struct work *work, struct executor *executor, struct error *err)
{
    struct edit *self = edit_of(work);
    bool waited = self->plan.rest.count;
    if (!work_resume(work, &self->plan, executor->runner, err) || !check_result(self, err))
        return false;
    if (waited)
        lay_out(self);
    return make_revision(self, executor->lane, err) &&
           (!answers_pixels(work) || run_view(self, executor, err));
}

static bool encode(struct work *work, int threads, struct error *err)
{
    work->is_done = true;
    return !answers_pixels(work) || output_encode(&edit_of(work)->view, threads, err);
}

bool work_commit(struct work *work, struct stored_image *images, int count, struct error *err)
{
    const struct job_target *target = work->order.target;
    return store_commit(work->order.context->store, work->order.lease, target->group, images, count,
                        target->kind != JOB_EDIT, &work->result.created, err);
}

static bool commit(struct work *work, struct error *err)
{
    const struct edit *self = edit_of(work);
    const struct job_target *target = work->order.target;
    struct stored_image image = {
        .canvas = self->canvas,
        .open_edit = target->kind == JOB_EDIT ? self->plan.open_edit : NULL,
    };
    snprintf(image.info.name, sizeof image.info.name, "%s", target->name);
    if (!work_commit(work, &image, 1, err))
        return false;
    work->result.snapshot.target = image.info;
    return true;
}

static void destroy(struct work *work)
{
    struct edit *self = edit_of(work);
    output_free(&self->view);
    plan_free(&self->plan);
    canvas_release(self->canvas);
}

const struct work_class edit_work = {
    .size = sizeof(struct edit),
    .choose_scale = choose_scale,
    .plan = plan,
    .add_needs = add_needs,
    .run = run,
    .encode = encode,
    .commit = commit,
    .destroy = destroy,
};

static bool plan_nothing(struct work *work, struct error *err)
{
    work->is_trivial = work->is_done = true;
    return true;
}

static bool commit_deletion(struct work *work, struct error *err)
{
    const struct job_target *target = work->order.target;
    return store_delete(work->order.context->store, work->order.lease, target->group, target->name,
                        err);
}

const struct work_class delete_work = {
    .size = sizeof(struct work),
    .plan = plan_nothing,
    .commit = commit_deletion,
};

const struct work_class list_work = {.size = sizeof(struct work), .plan = plan_nothing};
