/* What a planned job will take: time, memory, and bytes over the bus. */
#include "compute/job/work.h"

#include "compute/base/hash.h"

/* Entropy decoding costs the same at every scale. */
#define UNSHRINKABLE_SHARE 0.5

static void add_files(struct needs *needs, const struct work *work)
{
    struct workload *workload = &needs->workload;
    workload->shrink = work->eighths * work->eighths / 64.0;
    for (int i = 0; i < work->inputs.count; i++) {
        const struct file_source *file = work_pending_file(work, i);
        if (!file)
            continue;
        const struct image_header *header = &file->header;
        needs->body_bytes += file->file.bytes.size;
        needs->host_bytes +=
            header->working_bytes + shape_bytes(file_source_shape(file, i ? 8 : work->eighths));
        workload->decode_kind = hash_number(workload->decode_kind, (uintptr_t)header->codec);
        if (i) {
            workload->parts_decode_seconds += header->decode_seconds;
        } else {
            workload->file_bytes = (double)file->file.bytes.size;
            workload->input_bytes = (double)shape_bytes(header->shape);
            workload->input_decode_seconds =
                header->decode_seconds *
                (UNSHRINKABLE_SHARE + (1 - UNSHRINKABLE_SHARE) * workload->shrink);
            workload->decode_kind = hash_number(workload->decode_kind, (uint64_t)work->eighths);
        }
    }
}

/* Returns the shape of what is run. */
static struct shape add_plan(struct needs *needs, const struct work *work, const struct plan *plan)
{
    struct workload *workload = &needs->workload;
    struct rect rect = rect_intersect(work->rect, shape_rect(plan->current.step->shape));
    struct plan_estimate estimate = plan_estimate(plan, rect, work->shop->settings.threads);
    workload->cpu_seconds += estimate.cpu_seconds;
    workload->gpu_seconds += estimate.gpu_seconds;
    workload->launches += estimate.launches;
    workload->source_bytes += (double)estimate.source_bytes;
    workload->result_bytes += (double)estimate.result_bytes;
    needs->host_bytes += estimate.host_bytes;
    needs->device_bytes += estimate.device_bytes;
    for (int i = 0; i < plan->step_count; i++) {
        const struct step *step = plan->steps[i];
        uint64_t kind = (uintptr_t)step->kernel * 16 + (uint64_t)pixel_bytes(step->shape);
        workload->run_kind = hash_number(workload->run_kind, kind);
    }
    return shape_of_part(plan->current.step->shape, rect);
}

struct needs work_needs(const struct work *work)
{
    struct needs needs = {.workload.names_executor = work->request->executor};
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
        needs.workload.encode_seconds = cost.seconds;
        needs.workload.encode_kind = (uintptr_t)format + work->request->lossless;
        needs.workload.device_may_encode = format == &codec_jpeg && !work->request->exact &&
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
