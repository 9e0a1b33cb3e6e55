#include "compute/codecs/vp8/settings.h"

#include "compute/base/util.h"
#include "compute/codecs/vp8/probabilities.h"
#include "compute/codecs/vp8/tables.h"
#include "kernels/maths/vp8_canvas.h"
#include "kernels/maths/vp8_modes.h"

/*
 * The next three tables are tuned for few bytes at an equal SSIMULACRA2 score, as
 * bench/sizes.py measures it. That score would rather have no loop filter, but blocks would
 * then show in skies.
 */

/* From calm to busy. Activity is in octaves, and the rest are factors of the picture's step. */
static const struct {
    float least_activity, step, filter_level;
} segments[VP8_SEGMENTS] = {
    {0, 0.7f, 0.35f},
    {4.2f, 1.04f, 0.29f},
    {6.2f, 1.18f, 0.2f},
    {8.8f, 1.35f, 0.14f},
};

/* Likewise factors of the step, for the coefficients that are not luma's AC. */
static const float offset_steps[VP8_OFFSETS] = {0.6f, 0.7f, 0.7f, 0.6f, 0.8f};

/*
 * Pairs are for the DC, then the rest. A weight is the bits that an error of one step of luma's AC
 * is worth. Chroma's AC rounds up, since the decoder's upsampling will soften it.
 */
static const struct {
    float weight[2], rounding[2], cutoff, cutoff_slope;
} tunings[VP8_BLOCK_TYPES] = {
    [VP8_TYPE_AC] = {{0, 12}, {0, -0.06f}, 0.6f, 0.01f},
    [VP8_TYPE_Y2] = {{14, 14}, {-0.05f, -0.07f}, 0.55f, 0.005f},
    [VP8_TYPE_CHROMA] = {{20, 20}, {-0.05f, 0.15f}, 0.5f, 0.01f},
    [VP8_TYPE_SPLIT] = {{14, 12}, {-0.05f, -0.06f}, 0.6f, 0.01f},
};

/* `least_bits` is what a macroblock's modes take with that thrift, in a calm picture. */
static const struct {
    int mode_weight, least_bits;
    bool has_segments;
} thrifts[VP8_MOST_THRIFT + 1] = {
    {1, 16, true}, {4, 8, true}, {16, 6, true}, {64, 4, false}, {1 << 16, 0, false},
};

#define THREE(i) (VP8_TAPS_OF_THREE + (i))
#define TWO(i) (VP8_TAPS_OF_TWO + (i))

/* The four modes of section 12.3 whose directions lie between the axes and the diagonals. */
static const u8 steep_taps[4][4][4] = {
    {{TWO(5), TWO(6), TWO(7), TWO(8)},
     {THREE(4), THREE(5), THREE(6), THREE(7)},
     {THREE(3), TWO(5), TWO(6), TWO(7)},
     {THREE(2), THREE(4), THREE(5), THREE(6)}},
    {{TWO(6), TWO(7), TWO(8), TWO(9)},
     {THREE(6), THREE(7), THREE(8), THREE(9)},
     {TWO(7), TWO(8), TWO(9), THREE(10)},
     {THREE(7), THREE(8), THREE(9), THREE(11)}},
    {{TWO(4), THREE(4), THREE(5), THREE(6)},
     {TWO(3), THREE(3), TWO(4), THREE(4)},
     {TWO(2), THREE(2), TWO(3), THREE(3)},
     {TWO(1), THREE(1), TWO(2), THREE(2)}},
    {{TWO(3), THREE(2), TWO(2), THREE(1)},
     {TWO(2), THREE(1), TWO(1), THREE(0)},
     {TWO(1), THREE(0), TWO(0), TWO(0)},
     {TWO(0), TWO(0), TWO(0), TWO(0)}},
};

void vp8_fill_taps(u8 all[16][16])
{
    for (int pixel = 0; pixel < 16; pixel++) {
        int x = pixel % 4, y = pixel / 4;
        u8 *taps = all[pixel];
        taps[VP8_DC] = VP8_TAP_MEAN;
        taps[VP8_TM] = (u8)(VP8_TAPS_TM + pixel);
        taps[VP8_VE] = (u8)THREE(5 + x);
        taps[VP8_HE] = (u8)THREE(3 - y);
        taps[VP8_LD] = (u8)THREE(6 + x + y);
        taps[VP8_RD] = (u8)THREE(4 + x - y);
        for (int mode = VP8_VR; mode < VP8_MODES; mode++)
            taps[mode] = steep_taps[mode - VP8_VR][y][x];
    }
}

/* Empties the list. */
static int take_rate(struct vp8_bools *bools)
{
    int rate = 0;
    while (bools->count)
        rate += vp8_bool_rate(bools->items[--bools->count]);
    return (rate * VP8_BIT + 128) / 256;
}

static void fill_rates(struct vp8_plan *plan)
{
    u16 items[VP8_MOST_MODE_BOOLS];
    struct vp8_bools bools = {items};
    vp8_put_is_split(&bools, true);
    plan->split_rate = take_rate(&bools);
    for (int mode = 0; mode < VP8_WHOLE_MODES; mode++) {
        vp8_put_is_split(&bools, false);
        vp8_put_luma_mode(&bools, mode);
        plan->luma_rates[mode] = take_rate(&bools);
        vp8_put_chroma_mode(&bools, mode);
        plan->chroma_rates[mode] = take_rate(&bools);
    }
    for (int above = 0; above < VP8_MODES; above++)
        for (int left = 0; left < VP8_MODES; left++)
            for (int mode = 0; mode < VP8_MODES; mode++) {
                vp8_put_split_mode(&bools, vp8_default_probabilities.split_nodes[above][left],
                                   mode);
                plan->split_rates[above][left][mode] = (u8)min_int(take_rate(&bools), UINT8_MAX);
            }
}

/* The step of luma's AC that gives a photo about the score that it has from libwebp. */
static float step_of_quality(int quality)
{
    static const struct {
        int quality;
        float step;
    } points[] = {{0, 220}, {5, 130}, {10, 104}, {25, 70}, {50, 46}, {75, 32}, {90, 14}, {100, 3}};
    int i = 1;
    while (points[i].quality < quality)
        i++;
    float share =
        (float)(points[i].quality - quality) / (float)(points[i].quality - points[i - 1].quality);
    return points[i].step + share * (points[i - 1].step - points[i].step);
}

static int nearest_index(const u16 *steps, float step)
{
    int index = 0;
    while (index < VP8_STEP_INDICES - 1 && (float)(steps[index] + steps[index + 1]) < 2 * step)
        index++;
    return index;
}

static void choose_steps(struct vp8_settings *settings, int quality, bool has_segments)
{
    float step = step_of_quality(quality);
    for (int i = 0; i < VP8_SEGMENTS; i++) {
        float factor = has_segments ? segments[i].step : 1;
        settings->step_indices[i] = nearest_index(vp8_ac_steps, step * factor);
        settings->filter_levels[i] = min_int((int)(step * segments[i].filter_level + 0.5f), 63);
        settings->plan.least_activity[i] =
            has_segments ? (i32)(256 * segments[i].least_activity) : INT32_MAX;
    }
    int middle = nearest_index(vp8_ac_steps, step);
    for (int i = 0; i < VP8_OFFSETS; i++) {
        const u16 *steps = i == VP8_Y2_AC || i == VP8_CHROMA_AC ? vp8_ac_steps : vp8_dc_steps;
        settings->offsets[i] =
            clamp_int(nearest_index(steps, step * offset_steps[i]) - middle, -15, 15);
    }
}

void vp8_find_steps(int own, const int *offsets, int type, i32 *steps)
{
    int indices[VP8_OFFSETS];
    for (int i = 0; i < VP8_OFFSETS; i++)
        indices[i] = clamp_int(own + offsets[i], 0, VP8_STEP_INDICES - 1);
    if (type == VP8_TYPE_Y2) {
        steps[0] = 2 * vp8_dc_steps[indices[VP8_Y2_DC]];
        steps[1] = max_int(vp8_ac_steps[indices[VP8_Y2_AC]] * 155 / 100, 8);
    } else if (type == VP8_TYPE_CHROMA) {
        steps[0] = min_int(vp8_dc_steps[indices[VP8_CHROMA_DC]], 132);
        steps[1] = vp8_ac_steps[indices[VP8_CHROMA_AC]];
    } else {
        steps[0] = vp8_dc_steps[indices[VP8_LUMA_DC]];
        steps[1] = vp8_ac_steps[clamp_int(own, 0, VP8_STEP_INDICES - 1)];
    }
}

static struct vp8_quantizer make_quantizer(const struct vp8_settings *settings, int segment,
                                           int type)
{
    bool is_y2 = type == VP8_TYPE_Y2;
    struct vp8_quantizer quantizer = {
        /* The root of 2, times the cosine and the sine of an eighth of pi. */
        .cosine = is_y2 ? 1 : 1.306563f,
        .sine = is_y2 ? 1 : 0.5411961f,
        .rounding = {tunings[type].rounding[0], tunings[type].rounding[1]},
        .cutoff = tunings[type].cutoff,
        .cutoff_slope = tunings[type].cutoff_slope,
    };
    vp8_find_steps(settings->step_indices[segment], settings->offsets, type, quantizer.step);
    float unit = vp8_ac_steps[settings->step_indices[segment]], gain = is_y2 ? 2 : 1;
    /* Where Y2 has the DC, a scale of 0 leaves it out. */
    for (int is_ac = type == VP8_TYPE_AC; is_ac < 2; is_ac++) {
        float step = (float)quantizer.step[is_ac], error = step / gain / unit;
        quantizer.scale[is_ac] =
            1 / (2 * gain * step); /* vp8_forward() gives twice the format's. */
        quantizer.weight[is_ac] = error * error * tunings[type].weight[is_ac] * VP8_BIT;
    }
    return quantizer;
}

struct vp8_grid vp8_grid_of(struct shape shape)
{
    return (struct vp8_grid){divide_up(shape.width, 16), divide_up(shape.height, 16)};
}

int vp8_least_thrift(struct vp8_grid grid)
{
    int thrift = 0;
    while ((size_t)thrifts[thrift].least_bits * (size_t)vp8_macroblock_count(grid) >
           8 * VP8_MOST_MODE_BYTES)
        thrift++;
    return thrift;
}

void vp8_settings_init(struct vp8_settings *settings, struct shape shape, int quality, int thrift)
{
    *settings = (struct vp8_settings){shape, vp8_grid_of(shape)};
    settings->may_skip = thrift < VP8_MOST_THRIFT;
    settings->plan.mode_weight = thrifts[thrift].mode_weight;
    choose_steps(settings, quality, thrifts[thrift].has_segments);
    for (int segment = 0; segment < VP8_SEGMENTS; segment++)
        for (int type = 0; type < VP8_BLOCK_TYPES; type++)
            settings->plan.quantizers[segment][type] = make_quantizer(settings, segment, type);
    fill_rates(&settings->plan);
    vp8_fill_taps(settings->plan.taps);
}
