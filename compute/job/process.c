#include "compute/job/process.h"

#include <stdio.h>

#include "compute/job/output.h"

/* A guess at a file's size, as a share of its pixels'. */
#define USUAL_COMPRESSION 4

/*
 * Several outputs go on from one trunk, the request's own chain, whose result stays where it was
 * made. A lone output's plan has that chain in it, and without a chain they start from the input.
 */
struct process {
    struct work work;
    struct arena arena;
    struct plan trunk;
    struct plan_estimate trunk_estimate;
    struct source *start; /* A reference to what the outputs start from. */
    struct output *outputs;
    int planned, encoded; /* Outputs, so far. */
};

static struct process *process_of(const struct work *work)
{
    return (struct process *)work;
}

static bool has_trunk(const struct job_request *request)
{
    return request->output_count > 1 && request->chain.count;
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

static bool join_chains(struct arena *arena, struct chain first, struct chain second,
                        struct chain *joined, struct error *err)
{
    *joined = first.count ? first : second;
    if (!first.count || !second.count)
        return true;
    struct call *calls = arena_alloc(arena, (size_t)(first.count + second.count) * sizeof *calls);
    if (!calls)
        return fail_no_memory(err);
    memcpy(calls, first.calls, (size_t)first.count * sizeof *calls);
    memcpy(calls + first.count, second.calls, (size_t)second.count * sizeof *calls);
    *joined = (struct chain){calls, first.count + second.count};
    return true;
}

static bool plan_outputs(struct process *self, struct error *err)
{
    const struct job_request *request = self->work.order.request;
    struct plan_env env = work_plan_env(&self->work);
    struct chain shared = has_trunk(request) ? (struct chain){0} : request->chain;
    env.dabs_before = self->trunk.dab_count;
    for (int i = 0; i < request->output_count; i++) {
        struct output *output = &self->outputs[self->planned++];
        struct chain chain;
        *output = (struct output){&self->work, i};
        if (!join_chains(&self->arena, shared, request->outputs[i].chain, &chain, err) ||
            !output_plan(output, &env, self->start, chain, err))
            return blame(self, i, err);
    }
    return true;
}

/* Once the trunk is planned to its end, the shape that the outputs start from is known. */
static bool plan_on_trunk(struct process *self, struct error *err)
{
    const struct picture *result = &self->trunk.current;
    self->start = source_deferred(result->step->shape, result->profile, err);
    if (!self->start)
        return false;
    self->start->format = self->work.input->format;
    return plan_outputs(self, err);
}

static bool plan(struct work *work, struct error *err)
{
    struct process *self = process_of(work);
    const struct job_request *request = work->order.request;
    self->outputs =
        arena_alloc(&self->arena, (size_t)request->output_count * sizeof *self->outputs);
    if (!self->outputs)
        return fail_no_memory(err);
    if (has_trunk(request)) {
        struct plan_env env = work_plan_env(work);
        if (!plan_build(&self->trunk, &env, work->input, request->chain, err))
            return false;
        self->trunk_estimate =
            plan_estimate(&self->trunk, run_of_plan(&self->trunk).rect, env.threads);
        return self->trunk.rest.count || plan_on_trunk(self, err);
    }
    self->start = source_retain(work->input);
    if (!plan_outputs(self, err))
        return false;
    work->is_trivial = true;
    for (int i = 0; i < self->planned; i++)
        work->is_trivial &= self->outputs[i].plan.reads_no_pixels;
    return true;
}

static void add_needs(const struct work *work, const struct gpu_coders *coders, struct needs *needs)
{
    const struct process *self = process_of(work);
    const struct plan_estimate *trunk = &self->trunk_estimate;
    bool is_lone = work->order.request->output_count == 1;
    for (int i = 0; i < self->planned; i++) {
        const struct output *output = &self->outputs[i];
        output_add_needs(output, coders, needs);
        needs->source_bytes += has_trunk(work->order.request) ? 0 : output->estimate.source_bytes;
        needs->likely_bytes += is_lone ? 0 : output->estimate.result_bytes / USUAL_COMPRESSION;
    }
    if (!has_trunk(work->order.request))
        return;
    /* The trunk's result stays while the outputs are made. */
    needs->working_bytes += trunk->result_bytes;
    needs_add_run(needs, trunk);
    needs->source_bytes += trunk->source_bytes;
    needs->likely_bytes += self->trunk.forecast.bytes;
}

static bool run_trunk(struct process *self, struct runner *runner, struct error *err)
{
    struct run_result ran;
    if (!work_resume(&self->work, &self->trunk, runner, err) ||
        (!self->start && !plan_on_trunk(self, err)) || !plan_keep(&self->trunk, &ran, err))
        return false;
    work_count_time(&self->work, &ran);
    run_result_release(&ran);
    self->start->pixels = source_retain(self->trunk.current.step->source);
    return true;
}

static bool run(struct work *work, struct executor *executor, struct error *err)
{
    struct process *self = process_of(work);
    if (!self->encoded && has_trunk(work->order.request) && !run_trunk(self, executor->runner, err))
        return false;
    struct output *output = &self->outputs[self->encoded];
    return (output_resume(output, executor->runner, err) &&
            output_run(output, run_of_plan(&output->plan).rect, executor, err)) ||
           blame(self, self->encoded, err);
}

static bool encode(struct work *work, int threads, struct error *err)
{
    struct process *self = process_of(work);
    if (!output_encode(&self->outputs[self->encoded], threads, err))
        return blame(self, self->encoded, err);
    work->is_done = ++self->encoded == self->planned;
    return true;
}

static void destroy(struct work *work)
{
    struct process *self = process_of(work);
    for (int i = 0; i < self->planned; i++)
        output_free(&self->outputs[i]);
    source_release(self->start);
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
    const struct plan *first = self->planned ? &self->outputs->plan : NULL;
    return first && first->current.step && !first->rest.count ? first->current.step->shape
                                                              : (struct shape){0};
}
