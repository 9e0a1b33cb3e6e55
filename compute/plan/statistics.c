#include "compute/plan/statistics.h"

#include <float.h>

#include "compute/plan/build.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/moments.h"

static float value_of_key(u32 key, int type)
{
    return type == SAMPLE_F32 ? float_of_key(key) : (float)key;
}

/* `sum` and `squares` are of the samples' distances from `centre`. */
static struct summary summary_about(struct channel_sums sums, int type, double centre, double sum,
                                    double squares)
{
    if (!sums.count)
        return (struct summary){NAN, NAN, NAN, NAN};
    double shift = sum / sums.count;
    return (struct summary){value_of_key(~sums.least_inverted, type),
                            value_of_key(sums.greatest, type), centre + shift,
                            sqrt(fmax(squares / sums.count - shift * shift, 0))};
}

/* The sums are first moved to a level near the mean, exactly, so that nothing cancels later. */
static struct summary summary_of_integers(struct channel_sums sums)
{
    u64 centre = sums.sum / max_size(sums.count, 1), sum = sums.sum - centre * sums.count;
    return summary_about(sums, SAMPLE_U16, (double)centre, (double)sum,
                         (double)(sums.squares - centre * (sums.sum + sum)));
}

struct summary summary_of_levels(const u32 *counts, int levels)
{
    struct channel_sums all = {0};
    for (u32 level = 0; level < (u32)levels; level++) {
        u64 sum = (u64)level * counts[level];
        if (counts[level])
            all = sums_join(
                all, (struct channel_sums){~level, level, counts[level], .sum = sum, sum * level});
    }
    return summary_of_integers(all);
}

/* The power of two that brings the samples' distances from `centre` to within 1. */
static struct moments_scale scale_about(struct summary samples, float centre)
{
    if (isnan(samples.min))
        return (struct moments_scale){1, 0};
    int exponent;
    frexp(fmax((double)samples.max - centre, (double)centre - samples.min), &exponent);
    float scale = ldexpf(1, min_int(-exponent, FLT_MAX_EXP - 1));
    return (struct moments_scale){scale, -centre * scale};
}

static struct summary summary_of_floats(struct channel_sums sums, struct moments_scale by,
                                        float unit)
{
    double scale = by.scale > 0 ? by.scale : 1;
    return summary_about(sums, SAMPLE_F32, -by.offset / scale, (double)(i64)sums.sum / unit / scale,
                         (double)sums.squares / unit / (scale * scale));
}

/* One pass. For floats, `scales` has one for each channel, which need last no longer than that. */
static bool gather_moments(struct plan *plan, const struct moments_scale *scales,
                           struct summary *channels, struct error *err)
{
    struct shape shape = plan_shape(plan);
    struct moments_args args = {ldexpf(1, 61 - ilogb((double)shape.width * shape.height))};
    struct step step = {
        .kernel = &kernel_moments,
        .args = &args,
        .table = {(const u8 *)scales, scales ? sizeof *scales * shape.channels : 0}};
    size_t bytes = sizeof(struct tally) + sizeof(struct channel_sums) * shape.channels;
    struct buffer *tally =
        plan_set_tally(plan, step, bytes, err) ? plan_take_tally(plan, err) : NULL;
    if (!tally)
        return false;
    const struct channel_sums *sums = tally_sums((struct tally *)tally->data);
    for (int c = 0; c < shape.channels; c++)
        channels[c] = scales ? summary_of_floats(sums[c], scales[c], args.unit)
                             : summary_of_integers(sums[c]);
    buffer_release(tally);
    return true;
}

/* Floats take three passes: for the extremes, for the mean, and for the distances from that. */
static bool summarize_floats(struct plan *plan, int passes, struct summary *channels,
                             struct error *err)
{
    int count = plan_shape(plan).channels;
    struct moments_scale *scales = plan_alloc(plan, sizeof *scales * count, err);
    for (int pass = 0; scales && pass < passes; pass++) {
        for (int c = 0; pass > 0 && c < count; c++)
            scales[c] = scale_about(channels[c], (float)channels[c].mean);
        if (!gather_moments(plan, scales, channels, err))
            return false;
    }
    return scales != NULL;
}

bool plan_summarize(struct plan *plan, struct summary *channels, struct error *err)
{
    return plan_shape(plan).type == SAMPLE_F32 ? summarize_floats(plan, 3, channels, err)
                                               : gather_moments(plan, NULL, channels, err);
}

bool plan_histogram(struct plan *plan, struct histogram_args args, struct error *err)
{
    size_t counts = (size_t)histogram_length(&args, plan_shape(plan).channels);
    return plan_set_tally(plan, (struct step){.kernel = &kernel_histogram, .args = &args},
                          sizeof(struct tally) + sizeof(u32) * counts, err);
}

/* The visible colour samples in one histogram, which has a bin for each level of an integer. */
struct color_counts {
    struct buffer *tally; /* The holder releases it. */
    const u32 *counts;
    int bins;
    u64 total;
};

static bool count_colors(struct plan *plan, struct histogram_args args, struct color_counts *found,
                         struct error *err)
{
    args.bins = plan_shape(plan).type == SAMPLE_U8 ? 256 : HISTOGRAM_MAX_BINS;
    args.pooled = true;
    args.has_alpha = plan_has_alpha(plan);
    struct buffer *tally = plan_histogram(plan, args, err) ? plan_take_tally(plan, err) : NULL;
    if (!tally)
        return false;
    *found = (struct color_counts){tally, histogram_counts((struct tally *)tally->data), args.bins};
    for (int bin = 0; bin < args.bins; bin++)
        found->total += found->counts[bin];
    return true;
}

/* The bin of the sample that has `rank` before it. That becomes its rank within the bin. */
static u32 bin_of_rank(const struct color_counts *colors, u64 *rank)
{
    int bin = 0;
    for (; bin < colors->bins - 1 && *rank >= colors->counts[bin]; bin++)
        *rank -= colors->counts[bin];
    return (u32)bin;
}

/* Turns the high half of a float's key into all of it. */
static bool complete_key(struct plan *plan, u32 *key, u64 rank, struct error *err)
{
    struct color_counts colors;
    if (!count_colors(plan, (struct histogram_args){.rule = HISTOGRAM_LOW_HALF, .prefix = *key},
                      &colors, err))
        return false;
    *key = *key << 16 | bin_of_rank(&colors, &rank);
    buffer_release(colors.tally);
    return true;
}

bool plan_find_range(struct plan *plan, double share, float range[2], struct error *err)
{
    int type = plan_shape(plan).type;
    struct color_counts colors;
    if (!count_colors(plan, (struct histogram_args){.rule = HISTOGRAM_HIGH_HALF}, &colors, err))
        return false;
    u64 dropped = (u64)(share * (double)colors.total);
    u64 ranks[2] = {dropped, colors.total - 1 - dropped};
    bool ok = true;
    range[0] = range[1] = 0;
    for (int end = 0; ok && colors.total && end < 2; end++) {
        u32 key = bin_of_rank(&colors, &ranks[end]);
        ok = type != SAMPLE_F32 || complete_key(plan, &key, ranks[end], err);
        range[end] = value_of_key(key, type);
    }
    buffer_release(colors.tally);
    return ok;
}

/* The last bin of the darker class: the first that gives the most variance between the two. */
static int otsu_bin(const struct color_counts *colors)
{
    double total = (double)colors->total, total_sum = 0;
    for (int bin = 0; bin < colors->bins; bin++)
        total_sum += (double)bin * colors->counts[bin];
    double dark = 0, dark_sum = 0, most = 0;
    int best = 0;
    for (int bin = 0; bin < colors->bins; bin++) {
        dark += colors->counts[bin];
        dark_sum += (double)bin * colors->counts[bin];
        if (dark == 0 || dark == total)
            continue;
        double gap = (total_sum - dark_sum) / (total - dark) - dark_sum / dark;
        double between = dark * (total - dark) * gap * gap;
        if (between > most) {
            most = between;
            best = bin;
        }
    }
    return best;
}

/* A bin can be narrower than the gap between two floats, so its edge is found by bisection. */
static float first_float_after(const struct histogram_args *args, int bin)
{
    u32 within = key_of_float(-FLT_MAX), after = key_of_float(FLT_MAX);
    while (after - within > 1) {
        u32 middle = within + (after - within) / 2;
        if (histogram_bin(args, level_of_key(middle, SAMPLE_F32), SAMPLE_F32) > bin)
            after = middle;
        else
            within = middle;
    }
    return float_of_key(after);
}

bool plan_find_otsu(struct plan *plan, double *first_light, struct error *err)
{
    bool has_floats = plan_shape(plan).type == SAMPLE_F32;
    struct histogram_args args = {HISTOGRAM_MAX_BINS};
    if (has_floats) {
        struct summary channels[2] = {{.min = 0}, {.min = 0}};
        if (!summarize_floats(plan, 1, channels, err))
            return false;
        bool varies = channels->min < channels->max;
        double step = varies ? ((double)channels->max - channels->min) / args.bins : 0;
        args.low = varies ? channels->min : 0;
        args.scale = (float)(1 / fmax(step, FLT_MIN));
    }
    struct color_counts colors;
    if (!count_colors(plan, args, &colors, err))
        return false;
    int last_dark = otsu_bin(&colors);
    *first_light = has_floats ? first_float_after(&args, last_dark) : (float)(last_dark + 1);
    buffer_release(colors.tally);
    return true;
}
