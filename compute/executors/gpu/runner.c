/* Runs a plan on a CUDA or OpenCL lane: uploads, then a launch for each step, then downloads. */
#include "compute/executors/runner.h"

#include <stdlib.h>

#include "compute/executors/gpu/source.h"
#include "compute/plan/demand.h"
#include "compute/plan/estimate.h"
#include "kernels/maths/pixel.h"

/* Work cannot be taken back from a device, so no more than this is queued between checks. */
#define MAX_QUEUED_SECONDS 0.02
/* What a CPU device's time is taken for, over the estimate for one core. */
#define CPU_SLOWNESS 32
/* A step is cut at multiples of this, which keeps the kernels' wide loads and stores aligned. */
#define CUT_SIDE 32
/* Of a part that takes several rounds, each of whose pixels needs memory between them. */
#define MAX_PAUSED_PIXELS (512 * 512)
/* Enough of a tally for most pictures, so that one download usually brings all of it. */
#define FIRST_TALLY_BYTES (96 * KIB)

enum { MARK_START, MARK_UPLOADED, MARK_COMPUTED, MARK_DOWNLOADED };

/* How finely a kind of device has its work cut. */
struct launch_limits {
    int least_pixels; /* A smaller part would leave it mostly idle. */
    int round_depth;  /* The items that a pixel takes in one launch. */
};

static const struct launch_limits gpu_limits = {MAX_PAUSED_PIXELS, 16384};
static const struct launch_limits cpu_limits = {CUT_SIDE * CUT_SIDE, 1024};

struct slot {
    struct gpu_image image;
    struct image staged; /* What is being uploaded. */
    size_t table_offset;
    bool spare; /* The image is this run's own, and all its readers are queued. */
};

struct gpu_run {
    struct run run;
    struct gpu_lane *lane;
    const struct gpu_backend *backend;
    struct buffer_pool *pool;
    struct demand *demands; /* These two have one for every step. */
    struct slot *slots;
    struct buffer *host_tables;
    struct gpu_buffer *tables, *tally;
    struct gpu_buffer *paused; /* Pixels between two rounds. */
    /* What is queued: its estimate, and when it began. */
    double queued_seconds, queued_at;
    double slowness; /* Measured at the last wait; 0 before. */
    /* For a run that is put off. */
    struct gpu_launch reader;
    struct gpu_run *next;
    int wave;
    _Alignas(max_align_t) char reader_args[];
};

static struct host_rows rows_of_image(const struct image *image)
{
    return (struct host_rows){image->pixels, image->stride, image->buffer};
}

static bool upload_bytes(struct gpu_run *self, struct gpu_buffer *to, size_t from, size_t size,
                         struct error *err)
{
    struct host_rows bytes = {self->host_tables->data + from, size, self->host_tables};
    return self->backend->upload(self->lane, (struct gpu_rows){to, 0, size}, bytes, size, 1, err);
}

/* Returns where they end. */
static size_t place_tables(struct gpu_run *self, size_t offset)
{
    const struct plan *plan = self->run.plan;
    for (int index = 0; index < plan->step_count; index++) {
        self->slots[index].table_offset = offset;
        offset += self->demands[index].readers ? round_up(plan->steps[index]->table.size, 64) : 0;
    }
    return offset;
}

static void copy_tables(const struct gpu_run *self, uint8_t *block)
{
    const struct plan *plan = self->run.plan;
    for (int index = 0; index < plan->step_count; index++) {
        struct bytes table = plan->steps[index]->table;
        if (self->demands[index].readers && table.size)
            memcpy(block + self->slots[index].table_offset, table.data, table.size);
    }
}

/* Those of this run and the next ones go in one block, with the zeros that start a tally last. */
static bool upload_tables(struct gpu_run *self, struct error *err)
{
    const struct plan *plan = self->run.plan;
    size_t size = 0;
    for (struct gpu_run *each = self; each; each = each->next)
        size = place_tables(each, size);
    self->host_tables = buffer_new(self->pool, size + plan->tally.fixed_bytes, err);
    if (!self->host_tables ||
        (size && !(self->tables = gpu_buffer_new(self->lane->device, size, err))))
        return false;
    memset(self->host_tables->data + size, 0, plan->tally.fixed_bytes);
    for (struct gpu_run *each = self; each; each = each->next) {
        copy_tables(each, self->host_tables->data);
        if (each->next)
            each->next->tables = gpu_buffer_retain(self->tables);
    }
    if (size && !upload_bytes(self, self->tables, 0, size, err))
        return false;
    if (!plan->tally.step)
        return true;
    self->tally = gpu_buffer_new(self->lane->device, plan_tally_bytes(plan), err);
    return self->tally && upload_bytes(self, self->tally, size, plan->tally.fixed_bytes, err);
}

static bool upload_source(struct gpu_run *self, const struct step *step, struct error *err)
{
    struct source *source = source_pixels(step->source);
    struct slot *slot = &self->slots[step->index];
    struct rect rect = self->demands[step->index].rect;
    if (source->class->read_on_device)
        return source->class->read_on_device(source, self->lane, rect, &slot->image, err);

    slot->staged = source_share(source, rect);
    if (!slot->staged.buffer) {
        if (!image_new(&slot->staged, self->pool, shape_of_part(step->shape, rect), err))
            return false;
        source->class->read(source, rect, slot->staged.pixels, slot->staged.stride);
    }
    return gpu_image_new(&slot->image, self->lane->device, step->shape, rect, err) &&
           self->backend->upload(self->lane, gpu_image_rows(&slot->image, rect.x, rect.y),
                                 rows_of_image(&slot->staged), shape_row_bytes(slot->staged.shape),
                                 rect.height, err);
}

/* The lane runs in order, so a spare image can be written again without waiting. */
static bool take_image(struct gpu_run *self, const struct step *step, struct error *err)
{
    struct gpu_image *image = &self->slots[step->index].image;
    struct rect rect = self->demands[step->index].rect;
    size_t stride = round_up(shape_row_bytes(shape_of_part(step->shape, rect)), GPU_ROW_ALIGNMENT);
    size_t bytes = stride * rect.height;
    for (struct slot *slot = self->slots; slot < self->slots + step->index; slot++) {
        if (!slot->spare || slot->image.buffer->size < bytes ||
            slot->image.buffer->size > 4 * bytes)
            continue;
        *image = (struct gpu_image){slot->image.buffer, step->shape, rect, stride};
        slot->image = (struct gpu_image){0};
        slot->spare = false;
        return true;
    }
    return gpu_image_new(image, self->lane->device, step->shape, rect, err);
}

static struct layout layout_of(const struct step *step, const struct gpu_image *image)
{
    return (struct layout){step->shape, image->rect.x, image->rect.y, (i32)image->stride};
}

static bool launch_round(struct gpu_run *self, const struct step *step, struct rect part,
                         struct range round, struct error *err)
{
    const struct slot *slot = &self->slots[step->index];
    struct task task = step_task(step, part);
    struct gpu_launch launch = {
        .buffers = {slot->image.buffer, [TASK_INPUTS + 1] = self->tables,
                    step->kernel->depth ? self->paused : self->tally},
        .frame = {part, layout_of(step, &slot->image), .table_offset = (u32)slot->table_offset,
                  .round = round},
        .args = step->args,
        .args_size = step->kernel->args_size,
        .wave = step->kernel->depth ? 0 : self->wave,
    };
    task.dst.at = launch.frame.dst;
    for (int i = 0; i < TASK_INPUTS; i++) {
        if (!step->inputs[i])
            continue;
        const struct gpu_image *input = &self->slots[step->inputs[i]->index].image;
        launch.buffers[1 + i] = input->buffer;
        task.src[i].at = launch.frame.src[i] = layout_of(step->inputs[i], input);
    }
    launch.grid = step->kernel->gpu(&task, step->args);
    return self->backend->launch(self->lane, &launch, err);
}

static const struct launch_limits *limits_of(const struct gpu_run *self)
{
    return self->lane->device->info.is_gpu ? &gpu_limits : &cpu_limits;
}

/* The device's time over the estimate. */
static double slowness_of(const struct gpu_run *self)
{
    const struct gpu_device *device = self->lane->device;
    if (self->slowness > 0)
        return self->slowness;
    return device->info.is_gpu ? fmax(device->slowness, 1) : CPU_SLOWNESS;
}

/* The slowness falls only by halves, since the next kernel may suit the device less. */
static bool wait_for_queued(struct gpu_run *self, struct error *err)
{
    if (!self->backend->wait(self->lane, err))
        return false;
    self->slowness =
        fmax((clock_now() - self->queued_at) / self->queued_seconds, slowness_of(self) / 2);
    self->queued_seconds = 0;
    return deadline_check(self->run.plan->env.deadline, err);
}

static bool launch_rounds(struct gpu_run *self, const struct step *step, struct rect part,
                          int rounds, double seconds, struct error *err)
{
    if (rounds > 1 && !self->paused) {
        self->paused =
            gpu_buffer_new(self->lane->device, sizeof(struct pixel) * MAX_PAUSED_PIXELS, err);
        if (!self->paused)
            return false;
    }
    int depth = limits_of(self)->round_depth;
    for (int round = 0; round < rounds; round++) {
        /* A round lasts as long as its deepest pixel, of which the estimate knows nothing. */
        if ((round > 0 || self->queued_seconds * slowness_of(self) >= MAX_QUEUED_SECONDS) &&
            !wait_for_queued(self, err))
            return false;
        if (self->queued_seconds == 0)
            self->queued_at = clock_now();
        if (!launch_round(self, step, part, (struct range){round * depth, depth}, err))
            return false;
        self->queued_seconds += seconds / rounds;
    }
    return true;
}

/* Halves the part until each launch is short enough. */
static bool launch_part(struct gpu_run *self, const struct step *step, struct rect part,
                        struct error *err)
{
    const struct launch_limits *limits = limits_of(self);
    struct task task = step_task(step, part);
    int depth = step->kernel->depth ? step->kernel->depth(&task, step->args) : 0;
    int rounds = max_int(divide_up(depth, limits->round_depth), 1);
    struct cost cost = step_seconds(step, part);
    double seconds = self->lane->device->info.is_gpu ? cost.gpu : cost.cpu;
    double pixels = (double)part.width * part.height;
    bool too_long =
        seconds * slowness_of(self) > MAX_QUEUED_SECONDS && pixels > limits->least_pixels;
    if (!too_long && (rounds == 1 || pixels <= MAX_PAUSED_PIXELS))
        return launch_rounds(self, step, part, rounds, seconds, err);

    struct rect first = part, second = part;
    if (part.width > part.height) {
        first.width = (int)round_up((size_t)part.width / 2, CUT_SIDE);
        second.x += first.width;
        second.width -= first.width;
    } else {
        first.height = (int)round_up((size_t)part.height / 2, CUT_SIDE);
        second.y += first.height;
        second.height -= first.height;
    }
    return launch_part(self, step, first, err) && launch_part(self, step, second, err);
}

static bool compute_step(struct gpu_run *self, const struct step *step, struct error *err)
{
    if ((step != self->run.plan->tally.step && !take_image(self, step, err)) ||
        !launch_part(self, step, self->demands[step->index].rect, err))
        return false;
    for (int i = 0; i < TASK_INPUTS; i++) {
        const struct step *input = step->inputs[i];
        if (!rect_is_empty(step_needs(step, self->demands[step->index].rect, i)) &&
            --self->demands[input->index].readers == 0)
            self->slots[input->index].spare =
                input->kernel || !source_pixels(input->source)->class->read_on_device;
    }
    return true;
}

/* Queues the download of the tally's first `bytes` into a new buffer. */
static bool download_tally(struct gpu_run *self, size_t bytes, struct run_result *result,
                           struct error *err)
{
    buffer_release(result->tally);
    result->tally = buffer_new(self->pool, bytes, err);
    return result->tally && gpu_download_buffer(self->lane, result->tally, self->tally, err);
}

static bool deliver_image(struct gpu_run *self, struct run_result *result, struct error *err)
{
    const struct run *run = &self->run;
    const struct gpu_image *image = &self->slots[run->step->index].image;
    struct shape part = shape_of_part(image->shape, run->rect);
    struct gpu_rows rows = gpu_image_rows(image, run->rect.x, run->rect.y);
    if (run->to_host && !(image_new(&result->image, self->pool, part, err) &&
                          self->backend->download(self->lane, rows_of_image(&result->image), rows,
                                                  shape_row_bytes(part), part.height, err)))
        return false;
    if (!run->to_device)
        return true;
    struct gpu_image kept = gpu_image_retain(image);
    bool ok = true;
    if (!rect_equal(image->rect, run->rect)) {
        gpu_image_release(&kept);
        ok = gpu_image_new(&kept, self->lane->device, image->shape, run->rect, err);
    }
    /* The result holds the memory before any copy into it is queued. */
    ok = ok && (result->on_device = source_of_gpu_image(&kept, err)) &&
         (kept.buffer == image->buffer ||
          self->backend->copy(self->lane, gpu_image_rows(&kept, run->rect.x, run->rect.y), rows,
                              shape_row_bytes(part), part.height, err));
    gpu_image_release(&kept);
    return ok;
}

static bool upload_sources(struct gpu_run *self, struct error *err)
{
    const struct plan *plan = self->run.plan;
    bool ok = deadline_check(plan->env.deadline, err);
    for (int index = 0; ok && index < plan->step_count; index++)
        if (plan->steps[index]->source && self->demands[index].readers)
            ok = upload_source(self, plan->steps[index], err);
    return ok;
}

static bool queue_step(struct gpu_run *self, int index, struct error *err)
{
    const struct step *step = self->run.plan->steps[index];
    return !step->kernel || !self->demands[index].readers || compute_step(self, step, err);
}

static bool queue_steps(struct gpu_run *self, struct error *err)
{
    bool ok = true;
    for (int index = 0; ok && index < self->run.plan->step_count; index++)
        ok = queue_step(self, index, err);
    return ok;
}

static bool queue_run(struct gpu_run *self, struct run_result *result, struct error *err)
{
    const struct plan *plan = self->run.plan;
    const struct gpu_backend *backend = self->backend;
    bool ok = backend->mark(self->lane, MARK_START, err) && upload_tables(self, err) &&
              upload_sources(self, err) && backend->mark(self->lane, MARK_UPLOADED, err) &&
              queue_steps(self, err) && backend->mark(self->lane, MARK_COMPUTED, err);
    if (ok && self->tally)
        ok = download_tally(self, min_size(plan_tally_bytes(plan), FIRST_TALLY_BYTES), result, err);
    if (ok && !rect_is_empty(self->run.rect))
        ok = deliver_image(self, result, err);
    return ok && backend->mark(self->lane, MARK_DOWNLOADED, err);
}

static bool fetch_rest_of_tally(struct gpu_run *self, struct run_result *result, struct error *err)
{
    const struct tally_layout *layout = &self->run.plan->tally;
    size_t bytes = layout->fixed_bytes +
                   layout->item_bytes * ((const struct tally *)result->tally->data)->count;
    if (bytes > plan_tally_bytes(self->run.plan))
        return fail(err, ERR_DEVICE, "%s reported more findings than can exist",
                    self->lane->device->info.id);
    if (bytes <= result->tally->size)
        return true;
    double start = clock_now();
    bool ok = gpu_settle(self->lane, download_tally(self, bytes, result, err), err);
    result->download_seconds += clock_now() - start;
    return ok;
}

static bool execute(struct gpu_run *self, struct run_result *result, struct error *err)
{
    if (!gpu_settle(self->lane, queue_run(self, result, err), err))
        return false;
    result->upload_seconds = self->backend->seconds_between(self->lane, MARK_START, MARK_UPLOADED);
    result->compute_seconds =
        self->backend->seconds_between(self->lane, MARK_UPLOADED, MARK_COMPUTED);
    result->download_seconds =
        self->backend->seconds_between(self->lane, MARK_COMPUTED, MARK_DOWNLOADED);
    return !self->tally || fetch_rest_of_tally(self, result, err);
}

static bool open_run(struct gpu_run *self, struct gpu_runner *runner, const struct run *run,
                     struct error *err)
{
    *self = (struct gpu_run){*run,
                             runner->lane,
                             runner->lane->device->backend,
                             runner->runner.pool,
                             plan_demand(run->plan, run->step, run->rect),
                             calloc(run->plan->step_count, sizeof *self->slots)};
    if (runner->runner.integers_only && plan_uses_floats(run->plan))
        return fail_integers_only(&runner->lane->device->info, err);
    return (self->demands && self->slots) || fail_no_memory(err);
}

static void close_run(struct gpu_run *self)
{
    for (int index = 0; self->slots && index < self->run.plan->step_count; index++) {
        gpu_image_release(&self->slots[index].image);
        image_release(&self->slots[index].staged);
    }
    gpu_buffer_release(self->paused);
    gpu_buffer_release(self->tables);
    gpu_buffer_release(self->tally);
    buffer_release(self->host_tables);
    free(self->slots);
    free(self->demands);
}

static bool run_on_gpu(struct runner *runner, const struct run *run, struct run_result *result,
                       struct error *err)
{
    const struct plan *plan = run->plan;
    *result = (struct run_result){0};
    /* With no step to run, pixels that are wanted where they lie need not cross the bus. */
    if (run->step->source && !run->to_device && !plan->tally.step) {
        result->image = source_share(run->step->source, run->rect);
        if (result->image.buffer)
            return true;
    }

    struct gpu_run self;
    bool ok = open_run(&self, CONTAINER_OF(runner, struct gpu_runner, runner), run, err) &&
              execute(&self, result, err);
    if (!ok)
        run_result_release(result);
    close_run(&self);
    return ok;
}

bool gpu_run_into(struct gpu_runner *runner, const struct run *run, struct gpu_launch reader,
                  struct error *err)
{
    struct gpu_run *self = malloc(sizeof *self + reader.args_size);
    if (!self)
        return fail_no_memory(err);
    if (!open_run(self, runner, run, err)) {
        close_run(self);
        free(self);
        return false;
    }
    self->reader = reader;
    self->reader.args = memcpy(self->reader_args, reader.args, reader.args_size);
    self->next = runner->pending;
    runner->pending = self;
    return true;
}

static bool queue_reader(struct gpu_run *self, struct error *err)
{
    const struct gpu_image *image = &self->slots[self->run.step->index].image;
    self->reader.buffers[1] = image->buffer;
    self->reader.frame.src[0] = layout_of(self->run.step, image);
    self->reader.wave = self->wave;
    return self->backend->launch(self->lane, &self->reader, err);
}

/* The runs take each step side by side, as a wave, which a device may start as one launch. */
static bool queue_pending(struct gpu_run *first, struct error *err)
{
    bool ok = upload_tables(first, err);
    int most_steps = 0;
    for (struct gpu_run *each = first; ok && each; each = each->next) {
        ok = upload_sources(each, err);
        most_steps = max_int(most_steps, each->run.plan->step_count);
    }
    for (int index = 0; index <= most_steps; index++) {
        for (struct gpu_run *each = first; ok && each; each = each->next) {
            int steps = each->run.plan->step_count;
            each->wave = 1 + index;
            if (index <= steps)
                ok = index < steps ? queue_step(each, index, err) : queue_reader(each, err);
        }
    }
    return ok;
}

void gpu_runner_settle(struct gpu_runner *runner, struct error *err)
{
    struct error failure;
    if (runner->pending && !err->code &&
        !gpu_settle(runner->lane, queue_pending(runner->pending, &failure), &failure))
        *err = failure;
    while (runner->pending) {
        struct gpu_run *run = runner->pending;
        runner->pending = run->next;
        close_run(run);
        free(run);
    }
}

struct gpu_runner gpu_runner(struct buffer_pool *pool, struct gpu_lane *lane)
{
    return (struct gpu_runner){{run_on_gpu, pool, lane->device->info.integers_only}, lane};
}
