/* What a planned job will take: time, memory, and bytes over the bus. */
#include "compute/job/work.h"

#include "compute/base/hash.h"

/* Entropy decoding costs the same at every scale. */
#define UNSHRINKABLE_SHARE 0.5

static void add_files(struct needs *needs, const struct work *work)
{
    struct demand *demand = &needs->demand;
    demand->shrink = work->eighths * work->eighths / 64.0;
    for (int i = 0; i < work->inputs.count; i++) {
        const struct file_source *file = work_pending_file(work, i);
        if (!file)
            continue;
        const struct header *header = &file->header;
        needs->body_bytes += file->file.bytes.size;
        needs->host_bytes +=
            header->working_bytes + shape_bytes(file_source_shape(file, i ? 8 : work->eighths));
        demand->decode_kind = hash_number(demand->decode_kind, (uintptr_t)header->codec);
        if (i) {
            demand->parts_decode_seconds += header->decode_seconds;
        } else {
            demand->file_bytes = (double)file->file.bytes.size;
            demand->input_bytes = (double)shape_bytes(header->shape);
            demand->input_decode_seconds =
                header->decode_seconds *
                (UNSHRINKABLE_SHARE + (1 - UNSHRINKABLE_SHARE) * demand->shrink);
            demand->decode_kind = hash_number(demand->decode_kind, (uint64_t)work->eighths);
        }
    }
}

/* Returns the shape of what is run. */
static struct shape add_plan(struct needs *needs, const struct work *work, const struct plan *plan)
{
    struct demand *demand = &needs->demand;
    struct rect rect = rect_intersect(work->rect, shape_rect(plan->current.step->shape));
    struct plan_estimate estimate = plan_estimate(plan, rect, work->shop->settings.threads);
    demand->cpu_seconds += estimate.cpu_seconds;
    demand->gpu_seconds += estimate.gpu_seconds;
    demand->launches += estimate.launches;
    demand->source_bytes += (double)estimate.source_bytes;
    demand->result_bytes += (double)estimate.result_bytes;
    needs->host_bytes += estimate.host_bytes;
    needs->device_bytes += estimate.device_bytes;
    for (int i = 0; i < plan->step_count; i++) {
        const struct step *step = plan->steps[i];
        uint64_t kind = (uintptr_t)step->kernel * 16 + (uint64_t)pixel_bytes(step->shape);
        demand->run_kind = hash_number(demand->run_kind, kind);
    }
    return shape_of_part(plan->current.step->shape, rect);
}

struct needs work_needs(const struct work *work)
{
    struct needs needs = {.demand.names_executor = work->request->executor};
    add_files(&needs, work);
    struct shape result = add_plan(&needs, work, &work->plan);
    if (work_stores(work))
        needs.host_bytes += shape_bytes(result); /* The new tiles, until the store counts them. */
    if (work_has_view(work))
        result = add_plan(&needs, work, &work->view);

    const struct codec *format = work->result.format;
    if (format) {
        struct encode_cost cost = codec_encode_cost(format, result, work->request->lossless);
        needs.host_bytes += cost.bytes;
        needs.demand.encode_seconds = cost.seconds;
        needs.demand.encode_kind = (uintptr_t)format + work->request->lossless;
        needs.demand.device_may_encode = format == &codec_jpeg && !work->request->exact &&
                                         !work->plan.finish_draws && !work_stores(work);
    }
    return needs;
}

double work_resident_bytes(const struct work *work, const struct gpu_device *device,
                           double source_bytes)
{
    struct shape result = work->plan.current.step->shape;
    double all = 0, resident = 0;
    for (int i = 0; i < work->inputs.count; i++) {
        struct source *source = work->inputs.items[i].source;
        if (!source)
            continue;
        bool aligned = source->shape.width == result.width && source->shape.height == result.height;
        struct rect part =
            aligned && !rect_is_empty(work->rect) ? work->rect : shape_rect(source->shape);
        double bytes = (double)shape_bytes(shape_of_part(source->shape, part));
        const struct canvas *canvas = canvas_of_source(source);
        all += bytes;
        /* An upload serves later jobs too, so pixels that are read often move to the device. */
        if (canvas)
            resident += bytes * (1 - (1 - mirror_coverage(canvas, device, part)) /
                                         (1.0 + atomic_load(&canvas->reads)));
    }
    return resident > 0 ? source_bytes * resident / all : 0;
}
