/* From a request to its plans. */
#include "compute/job/work.h"

#include <inttypes.h>
#include <stdio.h>

#include "compute/base/hash.h"
#include "compute/store/etag.h"

bool work_stores(const struct work *work)
{
    return work->job->kind == JOB_PUT || work->job->kind == JOB_EDIT;
}

bool work_has_view(const struct work *work)
{
    return work->job->kind == JOB_EDIT && work->request->format;
}

static struct source *find_image(void *context, const char *name, struct error *err)
{
    const struct work *work = context;
    const struct input *input = inputs_find(&work->inputs, work->job, name, err);
    if (!input)
        return NULL;
    bool is_edited = work->canvas && input->is_stored && strcmp(name, work->job->name) == 0;
    return is_edited ? &work->canvas->source : input->source;
}

static struct plan_env plan_env_of(struct work *work, struct runner *runner)
{
    return (struct plan_env){
        .pool = work->shop->pool,
        .deadline = &work->job->deadline,
        .max_pixels = work->shop->settings.max_pixels,
        .max_dabs = work->shop->settings.max_dabs,
        .find_image = find_image,
        .context = work,
        .runner = runner,
    };
}

static void discard_plan(struct plan *plan)
{
    plan_free(plan);
    *plan = (struct plan){0};
}

static const struct codec *output_format(const struct work *work)
{
    const struct file_source *file = file_source_of(work->inputs.items[0].source);
    if (work->request->format)
        return work->request->format;
    if (work->plan.prefers_npy)
        return &codec_npy;
    return file && file->header.codec->encode ? file->header.codec : &codec_png;
}

static const char *last_op_name(struct chain chain)
{
    return chain.calls[chain.count - 1].op->name;
}

static bool fail_no_image(struct chain chain, const char *purpose, struct error *err)
{
    return fail(err, ERR_BAD_PARAMETER, "%s gives no image %s", last_op_name(chain), purpose);
}

static bool plan_to_store(struct work *work, struct error *err)
{
    const struct plan *plan = &work->plan;
    struct source *input = work->inputs.items[0].source;
    if (!plan->answers_image)
        return fail_no_image(work->request->chain, "to store; use it in a view", err);
    if (plan->finds_too)
        return fail(
            err, ERR_BAD_PARAMETER,
            "%s finds more than can be stored; ask for its image alone, or use it in a view",
            last_op_name(work->request->chain));
    struct shape shape = plan->current.step->shape;
    work->patches = canvas_of_source(input) && shape_equal(shape, input->shape) && !plan->finish;
    work->rect = shape_rect(shape);
    if (work->patches)
        work->rect = rect_intersect(work->rect, plan->changed);
    return true;
}

static bool plan_to_answer(struct work *work, struct error *err)
{
    if (work->plan.answers_image) {
        work->result.format = output_format(work);
        if (!plan_fit_format(&work->plan, work->result.format, work->request->background, err))
            return false;
    }
    work->rect = run_of_plan(&work->plan).rect;
    return true;
}

bool work_replan(struct work *work, struct runner *runner, struct error *err)
{
    struct plan_env env = plan_env_of(work, runner);
    env.in_place = work->job->kind == JOB_EDIT;
    env.open_edit = env.in_place ? work->inputs.target.open_edit : NULL;
    discard_plan(&work->plan);
    if (!plan_build(&work->plan, &env, work->inputs.items[0].source, work->request->chain, err))
        return false;
    return work_stores(work) ? plan_to_store(work, err) : plan_to_answer(work, err);
}

bool work_plan_view(struct work *work, struct runner *runner, struct error *err)
{
    const struct job_request *request = work->request;
    struct plan_env env = plan_env_of(work, runner);
    struct source *input =
        request->view.name ? find_image(work, request->view.name, err) : &work->canvas->source;
    discard_plan(&work->view);
    if (!input || !plan_build(&work->view, &env, input, request->view.chain, err))
        return false;
    if (!work->view.answers_image || work->view.finish)
        return fail_no_image(request->view.chain, "that the changed rectangle can be cut from",
                             err);
    work->result.format = request->format;
    return plan_fit_format(&work->view, request->format, request->background, err);
}

/* Finds a bad view before any work is done, and what it will cost, over a blank of its shape. */
static bool foresee_view(struct work *work, struct error *err)
{
    const struct picture *result = &work->plan.current;
    work->canvas = canvas_of_color(&work->shop->home, result->step->shape, (struct color){0}, err);
    bool ok = work->canvas && canvas_finish(work->canvas, result->profile, NULL, err) &&
              work_plan_view(work, NULL, err);
    /* The plan keeps it alive. */
    canvas_release(work->canvas);
    work->canvas = NULL;
    return ok;
}

static bool build_plans(struct work *work, struct error *err)
{
    return work_replan(work, NULL, err) && (!work_has_view(work) || foresee_view(work, err));
}

size_t work_plan_bytes(const struct work *work)
{
    const struct plan *plan = &work->plan, *view = &work->view;
    return plan->arena.bytes + plan->extra.bytes + view->arena.bytes + view->extra.bytes;
}

void work_shelve(struct work *work)
{
    discard_plan(&work->plan);
    discard_plan(&work->view);
}

bool work_resume(struct work *work, struct error *err)
{
    return work->plan.current.step || build_plans(work, err);
}

static bool check_revision(const struct work *work, struct error *err)
{
    const char *wanted = work->request->if_match, *unwanted = work->request->if_none_match;
    const struct stored_image *target = &work->inputs.target;
    if (unwanted && target->canvas && etag_matches(unwanted, target->info.revision, true))
        return fail(err, ERR_REVISION_MISMATCH,
                    "If-None-Match is %s, but the image exists, at revision \"%s\"", unwanted,
                    target->info.revision);
    if (!wanted || (target->canvas && etag_matches(wanted, target->info.revision, false)))
        return true;
    if (target->canvas)
        return fail(err, ERR_REVISION_MISMATCH, "If-Match is %s, but the revision is \"%s\"",
                    wanted, target->info.revision);
    return fail(err, ERR_REVISION_MISMATCH, "If-Match is %s, but %s", wanted,
                *work->job->name ? "there is no such image" : "a group has no revision");
}

static void tag_view(struct work *work)
{
    const struct job_request *request = work->request;
    struct job_result *result = &work->result;
    snprintf(result->etag, sizeof result->etag, "%016" PRIx64,
             hash_text(work->inputs.revisions, request->query ? request->query : ""));
    result->not_modified =
        request->if_none_match && etag_matches(request->if_none_match, result->etag, true);
}

static int shrunk_eighths(const struct work *work)
{
    const struct file_source *file = file_source_of(work->inputs.items[0].source);
    if (!file || work->request->exact || work->plan.reduction <= 0 ||
        inputs_reuse_first(&work->inputs))
        return 8;
    return codec_shrink_eighths(&file->header, work->plan.reduction);
}

bool work_plan(struct work *work, struct error *err)
{
    enum job_kind kind = work->job->kind;
    if (!inputs_gather(&work->inputs, work->shop, work->job, work->request, err))
        return false;
    work->result.stored = work->inputs.target.info;
    if (kind == JOB_VIEW)
        tag_view(work);
    else if (kind != JOB_PROCESS && !check_revision(work, err))
        return false;
    work->is_trivial = kind == JOB_DELETE || work->result.not_modified;
    if (work->is_trivial)
        return true;

    if (!build_plans(work, err))
        return false;
    work->eighths = shrunk_eighths(work);
    work->is_trivial =
        work->plan.reads_no_pixels || (work->patches && rect_is_empty(work->rect) &&
                                       !work->plan.needs_runner && !work->request->part_count);
    return true;
}

static bool plan_reads(const struct plan *plan, const struct source *source)
{
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i]->source == source)
            return true;
    return false;
}

struct file_source *work_pending_file(const struct work *work, int index)
{
    struct source *source = work->inputs.items[index].source;
    struct file_source *file = source ? file_source_of(source) : NULL;
    if (!file || file_source_has_pixels(file) || (index && source == work->inputs.items[0].source))
        return NULL;
    /* A plan that is yet to be built, or a later piece of a stroke, may read any of them. */
    bool unforeseen = work->plan.needs_runner || work->job->kind == JOB_EDIT;
    return unforeseen || plan_reads(&work->plan, source) ? file : NULL;
}
