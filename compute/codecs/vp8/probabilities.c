#include "compute/codecs/vp8/probabilities.h"

#include "compute/codecs/vp8/tables.h"

#define TOKEN(token) (1u << (token))
#define TOKENS(first, last) (2 * TOKEN(last) - TOKEN(first))

/* The tokens that make each node of the tree false, and true. */
static const u16 branches[VP8_TOKEN_NODES][2] = {
    {TOKEN(VP8_END_OF_BLOCK), TOKENS(0, 10)},
    {TOKEN(0), TOKENS(1, 10)},
    {TOKEN(1), TOKENS(2, 10)},
    {TOKENS(2, 4), TOKENS(5, 10)},
    {TOKEN(2), TOKENS(3, 4)},
    {TOKEN(3), TOKEN(4)},
    {TOKENS(5, 6), TOKENS(7, 10)},
    {TOKEN(5), TOKEN(6)},
    {TOKENS(7, 8), TOKENS(9, 10)},
    {TOKEN(7), TOKEN(8)},
    {TOKEN(9), TOKEN(10)},
};

/* The logarithm is a cubic within each octave, so no machine's libm can change a file's bytes. */
int vp8_bool_rate(u16 coded)
{
    u32 chance = coded >> 8 ? 512u - coded : coded | !coded;
    int octave = 31 - leading_zeros(chance);
    float rest = (float)chance / (float)(1 << octave) - 1;
    return (int)(256 * (8 - octave - rest * (1.4235f + rest * (0.1643f * rest - 0.5878f))) + 0.5f);
}

static u8 fit(u64 falses, u64 trues)
{
    u64 all = falses + trues;
    return (u8)(all ? clamp_int((i32)((256 * falses + all / 2) / all), 1, 255) : 255);
}

static u64 rate_of(int probability, u64 falses, u64 trues)
{
    return falses * (u64)vp8_bool_rate(vp8_bool(probability, false)) +
           trues * (u64)vp8_bool_rate(vp8_bool(probability, true));
}

static u64 sum_counts(const u32 *counts, unsigned tokens)
{
    u64 sum = 0;
    for (; tokens; tokens &= tokens - 1)
        sum += counts[__builtin_ctz(tokens)];
    return sum;
}

/* Whether a context's tokens follow a zero, and so never ask whether the block ends. */
static bool follows_zero(int context)
{
    int type = context / (3 * VP8_BANDS);
    return context % 3 == 0 && context != vp8_context(type, type == VP8_TYPE_AC, 0);
}

/* Returns the rate of the node's bools. */
static u64 adapt_node(u8 *probability, int keep_probability, u64 falses, u64 trues)
{
    if (!falses && !trues)
        return 0;
    u8 fitted = fit(falses, trues);
    u64 old_rate = rate_of(*probability, falses, trues), new_rate = rate_of(fitted, falses, trues);
    if (old_rate + rate_of(keep_probability, 1, 0) <=
        new_rate + rate_of(keep_probability, 0, 1) + rate_of(128, 8, 0))
        return old_rate;
    *probability = fitted;
    return new_rate;
}

static void fit_macroblock_nodes(struct vp8_probabilities *all, const u32 *counts)
{
    const u32 *sizes = counts + VP8_SEGMENT_COUNTS;
    u32 calm = sizes[0] + sizes[1], busy = sizes[2] + sizes[3], skips = counts[VP8_SKIP_COUNT];
    while (all->first_segment < VP8_SEGMENTS - 1 && !sizes[all->first_segment])
        all->first_segment++;
    all->has_segments = sizes[all->first_segment] < calm + busy;
    all->segment_nodes[0] = fit(calm, busy);
    all->segment_nodes[1] = fit(sizes[0], sizes[1]);
    all->segment_nodes[2] = fit(sizes[2], sizes[3]);
    all->has_skips = skips > 0;
    all->skip_node = fit(calm + busy - skips, skips);
}

u64 vp8_adapt_probabilities(struct vp8_probabilities *probabilities, const u32 *counts)
{
    *probabilities = vp8_default_probabilities;
    fit_macroblock_nodes(probabilities, counts);
    u64 rate = 0, plain_bits = 0;
    for (int context = 0; context < VP8_CONTEXTS; context++, counts += VP8_TOKENS) {
        for (int node = follows_zero(context); node < VP8_TOKEN_NODES; node++)
            rate += adapt_node(
                &probabilities->nodes[context][node], vp8_update_probabilities[context][node],
                sum_counts(counts, branches[node][0]), sum_counts(counts, branches[node][1]));
        for (int token = 1; token < VP8_END_OF_BLOCK; token++) /* Signs and extra bits. */
            plain_bits += (u64)counts[token] * (u64)max_int(1, token - 3);
    }
    return rate / 256 + plain_bits;
}
