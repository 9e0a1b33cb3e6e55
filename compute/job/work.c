#include "compute/job/work.h"

#include <stdlib.h>

#include "compute/job/drawings.h"

struct codec_env work_codec_env(const struct work *work, int threads)
{
    struct codec_env env = context_codec_env(work->order.context, work->order.deadline, threads);
    env.quota = work->order.quota;
    return env;
}

static bool open_file(struct work *work, struct error *err)
{
    const struct work_order *order = &work->order;
    struct codec_env env = work_codec_env(work, 1);
    env.read = order->request->read;
    work->input = (struct source *)drawing_open(&env, order->request->inputs[order->input].file,
                                                order->request->input_shape, err);
    return work->input;
}

static bool open_blank(struct work *work, struct error *err)
{
    struct context *context = work->order.context;
    const struct job_request *request = work->order.request;
    struct shape shape = {request->blank.width, request->blank.height, 4, request->blank.type};
    if (!check_image_size("the canvas", shape.width, shape.height, context->max_pixels, err))
        return false;
    struct canvas *canvas = canvas_of_color(&context->home, shape, request->blank_color, err);
    work->input = (struct source *)canvas;
    return canvas && canvas_finish(canvas, NULL, NULL, err);
}

/* For the first chain, unless an operation names the input and so needs it at its own size. */
static bool size_input(struct work *work, struct error *err)
{
    const struct job_request *request = work->order.request;
    struct codec_env env = context_codec_env(work->order.context, work->order.deadline, 1);
    if (images_include(work->images, work->input))
        return drawing_check_own_size(work->input, env.max_pixels, err);
    bool is_shared = request->chain.count || !request->output_count;
    return drawing_choose(&work->input, is_shared ? request->chain : request->outputs->chain, &env,
                          err);
}

static bool open_images(struct work *work, struct error *err)
{
    const struct work_order *order = &work->order;
    if ((order->request->input_count && !open_file(work, err)) ||
        (order->request->blank.width && !open_blank(work, err)))
        return false;
    work->images = order->shared ? order->shared : &work->own_images;
    if (!order->shared &&
        !images_gather(&work->own_images, order->context, order->target, order->request,
                       file_source_of(work->input), order->deadline, order->quota, err))
        return false;
    if (work->images->base)
        work->input = source_retain(&work->images->base->canvas->source);
    return size_input(work, err);
}

static unsigned warnings_of(struct source *source)
{
    const struct file_source *file = file_source_of(source);
    return file ? file->warnings : 0;
}

static void collect_warnings(struct work *work)
{
    work->result.warnings |= warnings_of(work->input);
    for (int i = 0; i < work->images->count; i++)
        work->result.warnings |= warnings_of(work->images->items[i].source);
}

bool work_open(struct work **opened, const struct work_class *class, const struct work_order *order,
               struct error *err)
{
    const struct job_request *request = order->request;
    struct work *work = *opened = calloc(1, class->size);
    if (!work)
        return fail_no_memory(err);
    work->class = class;
    work->order = *order;
    struct input_result *result = &work->result;
    result->outputs = calloc((size_t)max_int(request->output_count, 1), sizeof *result->outputs);
    if (!result->outputs)
        return fail_no_memory(err);
    if (!open_images(work, err))
        return false;

    result->snapshot = work->images->snapshot;
    collect_warnings(work);
    enum precondition verdict =
        request->precondition
            ? request->precondition(request->precondition_context, &result->snapshot, err)
            : PRECONDITION_HOLDS;
    work->is_trivial = work->is_done = result->skipped = verdict == PRECONDITION_SKIPS;
    return verdict != PRECONDITION_FAILS;
}

bool work_plan(struct work *work, struct error *err)
{
    struct file_source *file = work_pending_input(work);
    int eighths = file ? work->class->choose_scale(work) : 8;
    if (eighths < 8)
        file_source_shrink(file, eighths);
    return work->class->plan(work, err);
}

struct file_source *work_pending_input(const struct work *work)
{
    return file_source_pending(work->input);
}

bool work_has_pending_files(const struct work *work)
{
    bool pending = work_pending_input(work);
    for (int i = 0; !pending && i < work->images->count; i++)
        pending = file_source_pending(work->images->items[i].source);
    return pending;
}

static void add_decoding(struct needs *needs, const struct file_source *file)
{
    needs->decode_seconds += file->header.decode_seconds;
    needs->kept_bytes += shape_bytes(file->source.shape);
    needs->working_bytes = max_size(needs->working_bytes, file->header.working_bytes);
}

struct needs work_needs(const struct work *work, const struct gpu_coders *coders)
{
    struct needs needs = {0};
    for (int i = 0; i < work->images->count; i++) {
        const struct file_source *part = file_source_pending(work->images->items[i].source);
        if (part && &part->source != work->input)
            add_decoding(&needs, part);
    }
    for (const struct file_source *file = work_pending_input(work); file && file->next_drawing;
         file = file->next_drawing)
        add_decoding(&needs, file->next_drawing);
    work->class->add_needs(work, coders, &needs);
    return needs;
}

void needs_add_run(struct needs *needs, const struct plan_estimate *estimate)
{
    needs->cpu_seconds += estimate->cpu_seconds;
    needs->gpu_seconds += estimate->gpu_seconds;
    needs->launches += estimate->launches;
    needs->uses_floats |= estimate->uses_floats;
    needs->working_bytes = max_size(needs->working_bytes, estimate->host_bytes);
    needs->device_bytes = max_size(needs->device_bytes, estimate->device_bytes);
}

/* The input, and then the named images; NULL for a name that nothing has. */
static struct source *source_at(const struct work *work, int index)
{
    return index ? work->images->items[index - 1].source : work->input;
}

double work_resident_share(const struct work *work, const struct gpu_device *device)
{
    double all = 0, resident = 0;
    struct rect input = shape_rect(work->input->shape);
    for (int i = 0; i <= work->images->count; i++) {
        struct source *source = source_at(work, i);
        if (!source)
            continue;
        struct rect part = shape_rect(source->shape);
        if (!rect_is_empty(work->focus) && rect_equal(part, input))
            part = rect_intersect(part, work->focus);
        double bytes = (double)shape_bytes(shape_of_part(source->shape, part));
        const struct canvas *canvas = canvas_of_source(source);
        all += bytes;
        /* An upload serves later jobs too, so pixels that are read often move to the device. */
        if (canvas)
            resident += bytes * (1 - (1 - mirror_coverage(canvas_mirrored(canvas), device, part)) /
                                         (1.0 + atomic_load(&canvas->reads)));
    }
    return resident > 0 ? resident / all : 0;
}

void work_count_reads(const struct work *work)
{
    for (int i = 0; i <= work->images->count; i++) {
        struct source *source = source_at(work, i);
        struct canvas *canvas = source ? canvas_of_source(source) : NULL;
        if (canvas)
            atomic_fetch_add_explicit(&canvas->reads, 1, memory_order_relaxed);
    }
}

bool work_decode(struct work *work, int threads, struct error *err)
{
    const struct work_order *order = &work->order;
    struct codec_env env = context_codec_env(order->context, order->deadline, threads);
    struct file_source *input = work_pending_input(work);
    double start = clock_now();
    bool ok = (!input || decode_within_quota(input, &env, order->quota, err)) &&
              images_decode(work->images, &env, order->quota, err);
    work->result.seconds[STAGE_DECODE] += clock_now() - start;
    collect_warnings(work);
    return ok;
}

void work_free(struct work *work)
{
    if (!work)
        return;
    if (work->class->destroy)
        work->class->destroy(work);
    input_result_release(&work->result, work->order.request->output_count);
    source_release(work->input);
    images_free(&work->own_images);
    free(work);
}

static struct source *find_image(void *context, const char *name, struct error *err)
{
    struct work *work = context;
    const struct named_image *image = images_find(work->images, name, err);
    return !image ? NULL : image->is_input ? work->input : image->source;
}

struct plan_env work_plan_env(struct work *work)
{
    struct context *context = work->order.context;
    return (struct plan_env){
        .pool = context->pool,
        .deadline = work->order.deadline,
        .quota = work->order.quota,
        .max_pixels = context->max_pixels,
        .max_dabs = context->max_dabs,
        .threads = context->threads,
        .find_image = find_image,
        .context = work,
        .square_pixels = work->order.request->read.square_pixels,
        .all_bands = work->order.request->read.all_bands,
        .reruns = file_source_frames(file_source_of(work->input)) > 1,
        .planned_calls = &context->planned_calls,
    };
}

int work_scale_for(const struct work *work, struct chain chain)
{
    const struct file_source *file = work_pending_input(work);
    if (!file || work->order.request->exact || images_include(work->images, work->input))
        return 8;
    return codec_shrink_eighths(&file->header, chain_shrink(chain, work->input));
}

bool work_resume(struct work *work, struct plan *plan, struct runner *runner, struct error *err)
{
    double start = clock_now();
    bool waited = plan->rest.count, ok = plan_resume(plan, runner, err);
    if (waited)
        work->result.seconds[STAGE_COMPUTE] += clock_now() - start;
    return ok;
}

void work_count_time(struct work *work, const struct run_result *result)
{
    work->result.seconds[STAGE_UPLOAD] += result->upload_seconds;
    work->result.seconds[STAGE_COMPUTE] += result->compute_seconds;
    work->result.seconds[STAGE_DOWNLOAD] += result->download_seconds;
}

bool work_run(struct work *work, struct run run, struct run_result *result, struct error *err)
{
    if (!plan_run(run, result, err))
        return false;
    work_count_time(work, result);
    return true;
}
