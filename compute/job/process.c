#include "compute/job/process.h"

#include <stdio.h>

#include "compute/job/output.h"
#include "compute/plan/build.h"

/* A guess at a file's size, as a share of its pixels'. */
#define USUAL_COMPRESSION 4

/*
 * Several outputs go on from one trunk, whose result stays where it was made. That is the request's
 * own chain; or, without one, the input at half its size, for the outputs that are small enough. A
 * lone output's plan has the request's chain in it.
 *
 * An animation is planned once, so whatever an operation chooses by the pixels, it chooses by the
 * first frame. Each further frame becomes the input's pixels, and the plans run again.
 */
struct process {
    struct work work;
    struct arena arena;
    struct plan trunk;
    struct plan_estimate trunk_estimate;
    struct source
        *trunk_result; /* Deferred; NULL until the trunk is planned, or if there is none. */
    struct output *outputs;
    int planned;        /* Outputs, so far. */
    int current;        /* The one whose turn it is. */
    size_t trunk_bytes; /* What the trunk's result has taken from the quota. */
};

static struct process *process_of(const struct work *work)
{
    return (struct process *)work;
}

static bool shares_chain(const struct job_request *request)
{
    return request->output_count > 1 && request->chain.count;
}

static bool has_trunk(const struct process *self)
{
    return self->trunk.step_count;
}

/* Whether that output, were it alone, could have the input decoded at half the present scale. */
static bool takes_half(const struct process *self, int index)
{
    const struct work *work = &self->work;
    const struct job_request *request = work->order.request;
    const struct file_source *file = work_pending_input(work);
    return file && !request->chain.count &&
           2 * work_scale_for(work, request->outputs[index].chain) <= file_source_eighths(file);
}

/* Returns false. */
static bool blame(const struct process *self, int index, struct error *err)
{
    const char *name = self->work.order.request->outputs[index].name;
    char context[128];
    if (name) {
        snprintf(context, sizeof context, "output \"%s\"", name);
        error_add_context(err, context);
    }
    return false;
}

static int choose_scale(const struct work *work)
{
    const struct job_request *request = work->order.request;
    if (request->chain.count)
        return work_scale_for(work, request->chain);
    int eighths = 1;
    for (int i = 0; i < request->output_count; i++)
        eighths = max_int(eighths, work_scale_for(work, request->outputs[i].chain));
    return eighths;
}

static bool plan_outputs(struct process *self, struct error *err)
{
    const struct job_request *request = self->work.order.request;
    struct plan_env env = work_plan_env(&self->work);
    struct chain shared = shares_chain(request) ? (struct chain){0} : request->chain;
    env.dabs_before = self->trunk.dab_count;
    for (int i = 0; i < request->output_count; i++) {
        struct output *output = &self->outputs[self->planned++];
        struct chain chain;
        *output = (struct output){&self->work, i};
        bool on_trunk = shares_chain(request) || (has_trunk(self) && takes_half(self, i));
        if (!chain_join(&self->arena, shared, request->outputs[i].chain, &chain, err) ||
            !output_plan(output, &env, on_trunk ? self->trunk_result : self->work.input, chain,
                         err))
            return blame(self, i, err);
    }
    return true;
}

/* Once the trunk is planned to its end, the shape that the outputs start from is known. */
static bool describe_trunk_result(struct process *self, struct error *err)
{
    const struct picture *result = &self->trunk.current;
    self->trunk_result = source_deferred(result->step->shape, result->profile, err);
    if (!self->trunk_result)
        return false;
    self->trunk_result->format = self->work.input->format;
    self->trunk_result->resolution = self->trunk.resolution;
    self->trunk_result->has_file_values = self->trunk.has_file_values;
    return true;
}

/* Like shrinking on load, it averages the pixels as they lie, before they are turned upright. */
static bool plan_halving(struct process *self, const struct plan_env *env, struct error *err)
{
    const struct file_source *file = work_pending_input(&self->work);
    struct source *input = self->work.input;
    struct plan *trunk = &self->trunk;
    struct pool_axis pairs = {2, 2};
    *trunk = (struct plan){.env = *env, .answers_image = true, .resolution = input->resolution};
    trunk->current = (struct picture){plan_add_source(trunk, input, err), input->profile};
    if (!trunk->current.step || !plan_pool(trunk, pairs, pairs, POOL_MEAN, err) ||
        !describe_trunk_result(self, err))
        return false;
    struct source *half = self->trunk_result;
    half->orientation = input->orientation;
    half->eighths = file_source_eighths(file) / 2;
    half->full_width = file->header.shape.width;
    half->full_height = file->header.shape.height;
    return true;
}

static bool plan_trunk(struct process *self, struct error *err)
{
    const struct job_request *request = self->work.order.request;
    struct plan_env env = work_plan_env(&self->work);
    if (shares_chain(request))
        return plan_build(&self->trunk, &env, self->work.input, request->chain, err) &&
               (self->trunk.rest.count || describe_trunk_result(self, err));
    int takers = 0;
    for (int i = 0; request->output_count > 1 && i < request->output_count; i++)
        takers += takes_half(self, i);
    return takers < 2 || plan_halving(self, &env, err);
}

static bool plan(struct work *work, struct error *err)
{
    struct process *self = process_of(work);
    size_t count = (size_t)work->order.request->output_count;
    self->outputs = arena_alloc(&self->arena, count * sizeof *self->outputs);
    if (!self->outputs)
        return fail_no_memory(err);
    if (!plan_trunk(self, err) || (!self->trunk.rest.count && !plan_outputs(self, err)))
        return false;
    if (has_trunk(self)) {
        self->trunk_estimate =
            plan_estimate(&self->trunk, run_of_plan(&self->trunk).rect, self->trunk.env.threads);
        return true;
    }
    work->is_trivial = true;
    for (int i = 0; i < self->planned; i++)
        work->is_trivial &= self->outputs[i].plan.reads_no_pixels;
    return true;
}

/* Time adds up from frame to frame, but memory does not. */
static void add_for_frames(struct needs *needs, const struct needs *one, int frames)
{
    needs->cpu_seconds += one->cpu_seconds * frames;
    needs->gpu_seconds += one->gpu_seconds * frames;
    needs->launches += one->launches * frames;
    needs->encode_seconds += one->encode_seconds * frames;
    needs->source_bytes += one->source_bytes * (size_t)frames;
    needs->result_bytes += one->result_bytes * (size_t)frames;
    needs->uses_floats |= one->uses_floats;
    needs->kept_bytes += one->kept_bytes;
    needs->likely_bytes += one->likely_bytes;
    needs->working_bytes = max_size(needs->working_bytes, one->working_bytes);
    needs->device_bytes = max_size(needs->device_bytes, one->device_bytes);
}

static struct needs needs_of_output(const struct process *self, const struct output *output,
                                    const struct gpu_coders *coders)
{
    struct needs needs = {0};
    size_t result_bytes = output->estimate.result_bytes;
    output_add_needs(output, coders, &needs);
    if (output->plan.input != self->trunk_result)
        needs.source_bytes += output->estimate.source_bytes;
    if (writing_frames(&output->writing) > 1) {
        /* The file is guessed to be compressed like the input, and is copied once at the end. */
        const struct file_source *input = file_source_of(self->work.input);
        double scale = (double)result_bytes / (double)shape_bytes(input->source.shape);
        needs.likely_bytes += (size_t)(2 * scale * (double)input->file.bytes.size);
        /* The writer compares each frame with the last, which it may hold in two forms. */
        needs.likely_bytes += 3 * result_bytes;
    } else if (self->work.order.request->output_count > 1) {
        needs.likely_bytes += result_bytes / USUAL_COMPRESSION;
    }
    return needs;
}

static void add_needs(const struct work *work, const struct gpu_coders *coders, struct needs *needs)
{
    const struct process *self = process_of(work);
    const struct file_source *file = file_source_of(work->input);
    int frames = 1;
    for (int i = 0; i < self->planned; i++) {
        const struct output *output = &self->outputs[i];
        struct needs one = needs_of_output(self, output, coders);
        add_for_frames(needs, &one, writing_frames(&output->writing));
        frames = max_int(frames, writing_frames(&output->writing));
    }
    if (file_source_frames(file) > 1) {
        frames = self->planned ? frames : file_source_frames(file);
        needs->decode_seconds += (frames - 1) * file->header.decode_seconds;
        needs->kept_bytes += file->header.working_bytes;
    }
    if (!has_trunk(self))
        return;
    struct needs trunk = {.source_bytes = self->trunk_estimate.source_bytes,
                          .likely_bytes = self->trunk.forecast.bytes};
    needs_add_run(&trunk, &self->trunk_estimate);
    /* The trunk's result stays while the outputs are made. */
    needs->working_bytes += self->trunk_estimate.result_bytes;
    add_for_frames(needs, &trunk, frames);
}

static bool run_trunk(struct process *self, struct runner *runner, struct error *err)
{
    struct plan *trunk = &self->trunk;
    if (!work_resume(&self->work, trunk, runner, err) ||
        (!self->planned && !(describe_trunk_result(self, err) && plan_outputs(self, err))))
        return false;
    struct run run = {trunk, trunk->current.step, shape_rect(plan_shape(trunk)), .to_device = true};
    struct run_result ran;
    if (!work_run(&self->work, run, &ran, err))
        return false;
    self->trunk_bytes = shape_bytes(ran.image.shape);
    self->trunk_result->pixels = run_result_source(&ran, err);
    run_result_release(&ran);
    return self->trunk_result->pixels && plan_charge(trunk, self->trunk_bytes, err);
}

static bool check_suits_frames(const struct process *self, const struct output *output,
                               struct error *err)
{
    return writing_frames(&output->writing) == 1 ||
           !(self->trunk.copies_pixels || output->plan.copies_pixels) ||
           fail(err, ERR_BAD_PARAMETER,
                "a stroke that smudges, or comes in pieces, cannot be drawn on an animation; "
                "use another brush, or frames=first");
}

static bool run(struct work *work, struct executor *executor, struct error *err)
{
    struct process *self = process_of(work);
    bool trunk_has_run = self->trunk_result && self->trunk_result->pixels;
    if (has_trunk(self) && !trunk_has_run && !run_trunk(self, executor->runner, err))
        return false;
    struct output *output = &self->outputs[self->current];
    return (output_resume(output, executor->runner, err) && check_suits_frames(self, output, err) &&
            output_run(output, run_of_plan(&output->plan).rect, executor, err)) ||
           blame(self, self->current, err);
}

static void drop_pixels(struct source *source)
{
    source_release(source->pixels);
    source->pixels = NULL;
}

/* This leaves the input pending, so that its next frame is decoded. */
static void drop_frame(struct process *self)
{
    drop_pixels(self->work.input);
    if (has_trunk(self)) {
        drop_pixels(self->trunk_result);
        plan_refund(&self->trunk, self->trunk_bytes);
    }
}

/* `planned` if there is none. */
static int find_unfinished(const struct process *self, int index)
{
    while (index < self->planned && self->outputs[index].is_done)
        index++;
    return index;
}

static bool encode(struct work *work, int threads, struct error *err)
{
    struct process *self = process_of(work);
    if (!output_encode(&self->outputs[self->current], threads, err))
        return blame(self, self->current, err);
    struct transform *transform = &work->result.outputs[self->current].transform;
    if (shares_chain(work->order.request))
        *transform = transform_then(self->trunk.current.transform, *transform);
    self->current = find_unfinished(self, self->current + 1);
    if (self->current < self->planned)
        return true;
    self->current = find_unfinished(self, 0);
    work->is_done = self->current == self->planned;
    if (!work->is_done)
        drop_frame(self);
    return true;
}

static void destroy(struct work *work)
{
    struct process *self = process_of(work);
    for (int i = 0; i < self->planned; i++)
        output_free(&self->outputs[i]);
    source_release(self->trunk_result);
    plan_free(&self->trunk);
    arena_free(&self->arena);
}

const struct work_class process_work = {
    .size = sizeof(struct process),
    .choose_scale = choose_scale,
    .plan = plan,
    .add_needs = add_needs,
    .run = run,
    .encode = encode,
    .destroy = destroy,
};

struct shape process_output_shape(const struct work *work)
{
    const struct process *self = process_of(work);
    const struct output *first = self->planned ? self->outputs : NULL;
    return first && first->plan.current.step && !first->plan.rest.count
               ? writing_shape(&first->writing, plan_shape(&first->plan))
               : (struct shape){0};
}
