#include "compute/plan/statistics.h"

/* In all channels together. */
#define MAX_COUNTS (1 << 20)

struct stats {
    int bins;
};

static const struct param params[] = {
    {"bins", PARAM_INT, offsetof(struct stats, bins), .preset = "256", .min = 1,
     .max = HISTOGRAM_MAX_BINS,
     .help = "Equal parts of the sample type's range. For f32 that is 0 to 1, widened to hold "
             "every sample."},
    {0},
};

/* Bytes are counted level by level, which tells all the rest. */
static void describe_bytes(const u32 *levels, int bins, struct summary *summary, u32 *counts)
{
    *summary = summary_of_levels(levels, 256);
    memset(counts, 0, sizeof *counts * bins);
    for (int level = 0; level < 256; level++)
        counts[level * bins / 256] += levels[level];
}

static bool finish(const struct plan *plan, struct image *image, struct buffer *tally,
                   struct findings *findings, struct error *err)
{
    struct statistics found = *(const struct statistics *)plan->finish_args;
    size_t channels = (size_t)found.shape.channels, bins = (size_t)found.bins;
    struct buffer *storage =
        buffer_new(plan->env.pool, channels * (sizeof(struct summary) + sizeof(u32) * bins), err);
    if (!storage)
        return false;
    struct summary *summaries = (struct summary *)storage->data;
    u32 *counts = (u32 *)(summaries + channels);
    const u32 *counted = histogram_counts((struct tally *)tally->data);
    if (found.shape.type == SAMPLE_U8) {
        for (size_t c = 0; c < channels; c++)
            describe_bytes(counted + 256 * c, found.bins, &summaries[c], counts + bins * c);
    } else {
        memcpy(summaries, found.channels, sizeof *summaries * channels);
        memcpy(counts, counted, sizeof *counts * bins * channels);
    }
    found.channels = summaries;
    found.counts = counts;
    *findings = (struct findings){FINDINGS_STATISTICS, .statistics = found, .storage = storage};
    return true;
}

/* For deeper samples: all but the histograms, whose range may depend on it. */
static bool summarize(struct plan *plan, struct statistics *found, struct error *err)
{
    struct summary *channels = plan_alloc(plan, sizeof *channels * found->shape.channels, err);
    if (!channels || !plan_materialize(plan, err) || !plan_summarize(plan, channels, err))
        return false;
    found->channels = channels;
    for (int c = 0; c < found->shape.channels; c++) {
        found->low = fminf(found->low, channels[c].min);
        found->high = fmaxf(found->high, channels[c].max);
    }
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct stats *args = op_args;
    struct shape shape = plan_shape(plan);
    if (args->bins > MAX_COUNTS / shape.channels)
        return fail(err, ERR_BAD_PARAMETER, "bins must be at most %d for %d channels, not %d",
                    MAX_COUNTS / shape.channels, shape.channels, args->bins);
    struct statistics *found = plan_alloc(plan, sizeof *found, err);
    if (!found)
        return false;
    *found = (struct statistics){
        shape, args->bins, .high = full_scale(shape.type) + (float)(shape.type != SAMPLE_F32)};
    if (shape.type != SAMPLE_U8 && !summarize(plan, found, err))
        return false;
    plan->answers_image = false;
    plan->finish = finish;
    plan->finish_args = found;
    struct histogram_args bins = {shape.type == SAMPLE_U8 ? 256 : args->bins, .low = found->low,
                                  (float)(args->bins / ((double)found->high - found->low))};
    return plan_histogram(plan, bins, err);
}

static bool forecast(const struct plan *plan, const void *args, struct forecast *forecast)
{
    return forecast->shape.type != SAMPLE_U8 && forecast_materialize(plan, args, forecast);
}

const struct op op_stats = {
    .name = "stats",
    .help = "Answers each channel's minimum, maximum, mean, standard deviation and histogram, in "
            "sample values.",
    .example = "stats(bins=4)",
    .params = params,
    .args_size = sizeof(struct stats),
    .ends_chain = true,
    .takes_bands = true,
    .plan = plan_op,
    .forecast = forecast,
};
