#include "kernels/maths/normalize.h"
#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

struct normalize {
    struct numbers mean, std;
};

static const struct param params[] = {
    {"mean", PARAM_NUMBERS, offsetof(struct normalize, mean), .preset = "0", .min = -1e30,
     .max = 1e30, .help = "On a scale where white is 1: one for all channels, or one for each."},
    {"std", PARAM_NUMBERS, offsetof(struct normalize, std), .preset = "1", .min = 1e-30,
     .max = 1e30, .help = "The standard deviation, likewise."},
    {0},
};

static bool check_count(const struct plan *plan, const char *name, struct numbers list,
                        struct error *err)
{
    int channels = plan_shape(plan).channels;
    return list.count == 1 || list.count == channels ||
           list.count == channels - plan_has_alpha(plan) ||
           fail(err, ERR_BAD_PARAMETER,
                "%s has %d numbers, but the picture has %d channel%s; give one number, or one for "
                "each%s",
                name, list.count, channels, channels == 1 ? "" : "s",
                list.count == 3 ? ", or put convert(channels=3) first" : "");
}

/* Alpha gets `neutral` unless the list has a number for it. */
static float number_for(const struct plan *plan, struct numbers list, int channel, float neutral)
{
    if (channel < list.count)
        return (float)list.items[channel];
    bool is_alpha = plan_has_alpha(plan) && channel == plan_shape(plan).channels - 1;
    return is_alpha ? neutral : (float)list.items[0];
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct normalize *args = op_args;
    if (!check_count(plan, "mean", args->mean, err) || !check_count(plan, "std", args->std, err))
        return false;
    struct shape shape = plan_shape(plan);
    size_t size = shape.channels * sizeof(struct moments);
    struct moments *table = plan_alloc(plan, size, err);
    if (!table)
        return false;
    for (int c = 0; c < shape.channels; c++)
        table[c] =
            (struct moments){number_for(plan, args->mean, c, 0), number_for(plan, args->std, c, 1)};
    shape.type = SAMPLE_F32;
    plan->current.profile = NULL;
    plan->prefers_npy = true;
    return plan_apply(plan,
                      (struct step){shape, .kernel = &kernel_normalize,
                                    .args = &(struct normalize_args){shape.channels},
                                    .table = {(u8 *)table, size}},
                      err);
}

const struct op op_normalize = {
    .name = "normalize",
    .help = "(sample - mean) / std in each channel, as f32, for a model's input. Alpha is kept "
            "unless it has a number of its own. The default format becomes npy.",
    .example = "normalize(mean=0.25,std=0.5)",
    .params = params,
    .args_size = sizeof(struct normalize),
    .takes_bands = true,
    .plan = plan_op,
};
