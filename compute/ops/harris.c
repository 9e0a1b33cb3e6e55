#include "compute/plan/build.h"
#include "compute/plan/corners.h"
#include "compute/plan/run.h"
#include "compute/plan/subpixel.h"
#include "kernels/host/kernels.h"

struct harris {
    int smoothing, window, suppression, max_corners, output;
    double k, threshold, min_response;
    bool subpixel;
};

enum { OUTPUT_CORNERS, OUTPUT_OVERLAY, OUTPUT_BOTH, OUTPUT_RESPONSE };

static const char *const outputs[] = {[OUTPUT_CORNERS] = "corners",
                                      [OUTPUT_OVERLAY] = "overlay",
                                      [OUTPUT_BOTH] = "both",
                                      [OUTPUT_RESPONSE] = "response",
                                      NULL};

static const struct param params[] = {
    {"smoothing", PARAM_INT, offsetof(struct harris, smoothing), .preset = "5", .min = 1,
     .max = HARRIS_MAX_SIDE, .odd = true,
     .help = "Side of the Gaussian that smooths the luma first."},
    {"window", PARAM_INT, offsetof(struct harris, window), .preset = "5", .min = 1,
     .max = HARRIS_MAX_SIDE, .odd = true,
     .help = "Side of the window over which gradients are summed."},
    {"k", PARAM_REAL, offsetof(struct harris, k), .preset = "0.04", .min = 0, .max = 1,
     .help = "How strongly edges are penalised."},
    {"threshold", PARAM_REAL, offsetof(struct harris, threshold), .preset = "0.5", .min = 0,
     .max = 1, .help = "A corner's least response, as a share of the greatest."},
    {"min_response", PARAM_REAL, offsetof(struct harris, min_response), .preset = "0", .min = -1e30,
     .max = 1e30, .help = "A corner's response is above this."},
    {"suppression", PARAM_INT, offsetof(struct harris, suppression), .preset = "9", .min = 1,
     .max = HARRIS_MAX_SIDE, .odd = true,
     .help = "Side of the window in which a corner is the strongest."},
    {"max_corners", PARAM_INT, offsetof(struct harris, max_corners), .preset = "10000", .min = 1,
     .max = 1000000, .help = "Only this many of the strongest are kept."},
    {"subpixel", PARAM_BOOL, offsetof(struct harris, subpixel), .preset = "false",
     .help = "Moves each corner to where its edges meet, and merges those that end together."},
    {"output", PARAM_CHOICE, offsetof(struct harris, output), .preset = "corners",
     .choices = outputs,
     .help =
         "The list, the picture with marks, both as multipart, or the response as an f32 image."},
    {0},
};

static struct peaks_args peaks_args_of(const struct harris *args)
{
    return (struct peaks_args){args->suppression / 2, (float)args->threshold,
                               (float)args->min_response};
}

/* What a plan needs to finish. Subpixel corners are known by then, and lie in its arena. */
struct search {
    const struct harris *args;
    struct corners corners;
};

static bool finish(const struct plan *plan, struct image *image, struct buffer *tally,
                   struct findings *findings, struct error *err)
{
    const struct search *search = plan->finish_args;
    const struct harris *args = search->args;
    struct peaks_args rule = peaks_args_of(args);
    struct corners corners = search->corners;
    struct bytes refined = {(const u8 *)corners.peaks, sizeof *corners.peaks * corners.count};
    struct buffer *storage =
        args->subpixel ? buffer_copy(plan->env.pool, refined, err)
                       : corners_select(&corners, (struct tally *)tally->data, &rule,
                                        args->max_corners, plan->env.pool, plan->env.deadline, err);
    if (!storage) {
        error_add_context(err, "harris");
        return false;
    }
    corners.peaks = (const struct peak *)storage->data;
    bool ok = !plan->finish_draws || corners_draw(&corners, image, plan->env.deadline, err);
    if (!ok || args->output == OUTPUT_OVERLAY)
        buffer_release(storage);
    else
        *findings = (struct findings){FINDINGS_CORNERS, .corners = corners, .storage = storage};
    return ok;
}

static const struct step *add_response(struct plan *plan, const struct harris *args,
                                       struct error *err)
{
    struct harris_args sizes = {args->smoothing / 2, args->window / 2, (float)args->k};
    size_t size = sizeof(float) * (sizes.smooth_radius + 1);
    float *weights = plan_alloc(plan, size, err);
    if (!weights)
        return NULL;
    double sigma = (args->smoothing - 1) / 4.0, bell[HARRIS_MAX_RADIUS + 1] = {1}, sum = 1;
    for (int i = 1; i <= sizes.smooth_radius; i++) {
        bell[i] = exp(-0.5 * i * i / (sigma * sigma));
        sum += 2 * bell[i];
    }
    for (int i = 0; i <= sizes.smooth_radius; i++)
        weights[i] = (float)(bell[i] / sum);

    struct shape shape = {plan_shape(plan).width, plan_shape(plan).height, 1, SAMPLE_F32};
    struct step step = {shape, .kernel = &kernel_harris, .inputs = {plan->current.step},
                        .args = &sizes, .table = {(u8 *)weights, size}};
    return plan_add_step(plan, step, err);
}

/* No two peaks lie within the radius of each other. */
static size_t most_peaks(const struct harris *args, struct shape shape)
{
    int spacing = peaks_args_of(args).radius + 1;
    return (size_t)divide_up(shape.width, spacing) * divide_up(shape.height, spacing);
}

/* Runs the plan so far. The picture stays where it was made, and only lists cross the bus. */
static bool find_subpixel_corners(struct plan *plan, const struct harris *args,
                                  struct corners *corners, struct error *err)
{
    if (plan->env.reruns && args->output != OUTPUT_CORNERS)
        return fail(err, ERR_BAD_PARAMETER,
                    "subpixel corners cannot be marked on an animation; use subpixel=false, or "
                    "frames=first");
    struct run_result ran;
    if (!plan_keep(plan, &ran, err))
        return false;
    struct peaks_args rule = peaks_args_of(args);
    struct buffer *all = corners_select(corners, (struct tally *)ran.tally->data, &rule, INT_MAX,
                                        plan->env.pool, plan->env.deadline, err);
    run_result_release(&ran);
    int margin = harris_margin(args->smoothing / 2, args->window / 2);
    bool ok = all && plan_refine_corners(plan, corners, (struct peak *)all->data, args->max_corners,
                                         margin, err);
    size_t size = sizeof *corners->peaks * corners->count;
    struct peak *peaks = ok ? plan_alloc(plan, size, err) : NULL;
    corners->peaks = peaks ? memcpy(peaks, all->data, size) : NULL;
    buffer_release(all);
    plan->reads_no_pixels = args->output == OUTPUT_CORNERS;
    return peaks != NULL;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct harris *args = op_args;
    const struct step *response = add_response(plan, args, err);
    if (!response)
        return false;
    if (args->output == OUTPUT_RESPONSE) {
        plan->current = (struct picture){response, .transform = plan->current.transform};
        plan->prefers_npy = true;
        return true;
    }

    struct shape shape = plan_shape(plan);
    struct peaks_args peaks = peaks_args_of(args);
    struct step step = {response->shape, .kernel = &kernel_peaks, .inputs = {response},
                        .args = &peaks};
    plan->tally = (struct tally_layout){plan_add_step(plan, step, err), sizeof(struct tally),
                                        sizeof(struct peak), most_peaks(args, shape)};
    struct search *search = plan->tally.step ? plan_alloc(plan, sizeof *search, err) : NULL;
    if (!search)
        return false;
    *search = (struct search){args, {shape.width, shape.height, .subpixel = args->subpixel}};
    if (args->subpixel && !find_subpixel_corners(plan, args, &search->corners, err))
        return false;
    plan->finish = finish;
    plan->finish_args = search;
    plan->answers_image = plan->finish_draws = args->output != OUTPUT_CORNERS;
    plan->finds_too = args->output == OUTPUT_BOTH;
    if (!plan->finish_draws)
        return true;
    /* The marks need colour, and a copy, since the picture may be the input itself. */
    int channels = channels_of(true, has_alpha(shape.channels));
    return plan_keep_profile_valid(plan, channels, err) &&
           plan_point(plan, NULL, 0, shape.type, channels, err);
}

static bool forecast_op(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    const struct harris *args = op_args;
    if (!args->subpixel || args->output == OUTPUT_RESPONSE)
        return false;
    /* The picture, the tally, and as much again to sort it. */
    forecast->bytes +=
        shape_bytes(forecast->shape) + 2 * sizeof(struct peak) * most_peaks(args, forecast->shape);
    if (args->output == OUTPUT_CORNERS)
        forecast->shape.width = forecast->shape.height = 1; /* There is no picture to encode. */
    return true;
}

const struct op op_harris = {
    .name = "harris",
    .help = "Finds Harris corners, strongest first.",
    .example = "harris(threshold=0.02,output=overlay)",
    .params = params,
    .args_size = sizeof(struct harris),
    .ends_chain = true,
    .plan = plan_op,
    .forecast = forecast_op,
};
