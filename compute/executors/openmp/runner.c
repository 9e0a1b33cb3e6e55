/* Runs a plan on the CPU, pass by pass, with each pass's strips shared among threads. */
#include "compute/executors/runner.h"

#include <stdlib.h>

#include "compute/base/parallel.h"
#include "compute/plan/strips.h"

struct cpu_run {
    const struct cpu_runner *runner;
    const struct run *run;
    struct buffer *tally;
    /* Each has one for every step. */
    struct demand *demands;
    struct strips *strips;
    struct image *images; /* The demanded part, from when it is made until its last reader. */

    const struct step *pass;
    struct buffer *work;
};

static struct view view_of(const struct step *step, struct rect rect, u8 *pixels, size_t stride)
{
    return (struct view){pixels, {step->shape, rect.x, rect.y, (i32)stride}};
}

static struct view whole_view(const struct cpu_run *self, const struct step *step)
{
    const struct image *image = &self->images[step->index];
    return view_of(step, self->demands[step->index].rect, image->pixels, image->stride);
}

struct kernel_checkpoint {
    struct checkpoint checkpoint;
    const struct deadline *deadline;
    struct error *err;
    bool ok;
};

static bool kernel_goes_on(struct checkpoint *checkpoint)
{
    struct kernel_checkpoint *self = CONTAINER_OF(checkpoint, struct kernel_checkpoint, checkpoint);
    self->ok = deadline_check(self->deadline, self->err);
    return self->ok;
}

/* Fills `rect` of a step, after its streamed inputs. strips.c has measured `work` for this. */
static bool fill(const struct cpu_run *self, const struct step *step, struct rect rect,
                 struct view dst, u8 *work, struct error *err)
{
    if (step->source) {
        step->source->class->read(step->source, rect, view_at(dst, rect.x, rect.y),
                                  (size_t)dst.at.stride);
        return true;
    }
    struct task task = step_task(step, rect);
    task.dst = dst;
    task.tally = self->tally ? (struct tally *)self->tally->data : NULL;
    for (int i = 0; i < TASK_INPUTS; i++) {
        const struct step *input = step->inputs[i];
        struct rect part = step_needs(step, rect, i);
        if (rect_is_empty(part))
            continue;
        if (self->strips[input->index].role != STRIPS_STREAMED) {
            task.src[i] = whole_view(self, input);
            continue;
        }
        task.src[i] =
            view_of(input, part, work, shape_row_bytes(shape_of_part(input->shape, part)));
        work += strip_buffer_bytes(input, part);
        /* A small image is one strip, however long its chain. */
        if (!fill(self, input, part, task.src[i], work, err) ||
            !deadline_check(self->run->plan->env.deadline, err))
            return false;
    }
    struct kernel_checkpoint asked = {{kernel_goes_on}, self->run->plan->env.deadline, err, true};
    task.checkpoint = &asked.checkpoint;
    step->kernel->cpu[self->runner->isa](&task, step->args, work);
    return asked.ok;
}

static bool fill_strip(void *context, int index, int thread, struct error *err)
{
    const struct cpu_run *self = context;
    const struct strips *strips = &self->strips[self->pass->index];
    return fill(self, self->pass, strip_rect(strips, self->demands[self->pass->index].rect, index),
                whole_view(self, self->pass), self->work->data + strips->work_bytes * thread, err);
}

static bool run_pass(struct cpu_run *self, const struct step *step, struct error *err)
{
    struct buffer_pool *pool = self->runner->runner.pool;
    const struct strips *strips = &self->strips[step->index];
    struct shape part = shape_of_part(step->shape, self->demands[step->index].rect);
    if (step != self->run->plan->tally.step &&
        !image_new(&self->images[step->index], pool, part, err))
        return false;
    self->pass = step;
    self->work = buffer_new(pool, strips->work_bytes * strips->threads, err);
    bool ok = self->work && parallel_for(strips->threads, strips->count, fill_strip, self,
                                         self->run->plan->env.deadline, err);
    buffer_release(self->work);
    return ok;
}

static bool run_passes(struct cpu_run *self, struct error *err)
{
    const struct plan *plan = self->run->plan;
    for (int index = 0; index < plan->step_count; index++) {
        const struct step *step = plan->steps[index];
        if (self->strips[index].role == STRIPS_PRESENT) {
            self->images[index] = source_share(step->source, self->demands[index].rect);
        } else if (self->strips[index].role == STRIPS_PASS) {
            if (!run_pass(self, step, err))
                return false;
            for (int i = 0; i < index; i++)
                if (self->strips[i].last_pass == index)
                    image_release(&self->images[i]);
        }
    }
    return true;
}

static bool open_tally(struct cpu_run *self, struct error *err)
{
    size_t bytes = plan_tally_bytes(self->run->plan);
    if (!bytes)
        return true;
    self->tally = buffer_new(self->runner->runner.pool, bytes, err);
    if (self->tally)
        memset(self->tally->data, 0, self->run->plan->tally.fixed_bytes);
    return self->tally != NULL;
}

static bool run_on_cpu(struct runner *runner, const struct run *run, struct run_result *result,
                       struct error *err)
{
    double start = clock_now();
    const struct plan *plan = run->plan;
    struct cpu_run self = {CONTAINER_OF(runner, struct cpu_runner, runner), run};
    self.demands = plan_demand(plan, run->step, run->rect);
    self.strips =
        self.demands ? plan_strips(plan, run->step, self.demands, self.runner->threads) : NULL;
    self.images = calloc(plan->step_count, sizeof *self.images);
    bool ok = self.strips && self.images ? open_tally(&self, err) && run_passes(&self, err)
                                         : fail_no_memory(err);

    *result = (struct run_result){0};
    if (ok) {
        if (!rect_is_empty(run->rect))
            result->image = image_retain(&self.images[run->step->index]);
        result->tally = buffer_retain(self.tally);
        result->compute_seconds = clock_now() - start;
    }
    for (int index = 0; self.images && index < plan->step_count; index++)
        image_release(&self.images[index]);
    buffer_release(self.tally);
    free(self.images);
    free(self.strips);
    free(self.demands);
    return ok;
}

struct cpu_runner cpu_runner(struct buffer_pool *pool, enum isa isa, int threads)
{
    return (struct cpu_runner){{run_on_cpu, pool}, isa, threads};
}
