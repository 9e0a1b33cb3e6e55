#include "kernels/host/vp8.h"
#include "kernels/cpu/vector.h"
#include "kernels/kernel.h"
#include "kernels/maths/vp8_color.h"
#include "kernels/maths/vp8_search.h"

/*
 * The compiler turns the loops over trials and blocks into vectors. It misses those that it has
 * unrolled first, hence each `unroll 1`. A run of 16 trials fills whole vectors on every tier.
 */
#define TRIAL_RUN 16

/* For quads that lie wholly in the picture. */
K_FN void convert_quads(u8 *restrict top, u8 *restrict bottom, u8 *restrict u, u8 *restrict v,
                        const u8 *upper, const u8 *lower, int count, int channels)
{
    for (ptrdiff_t x = 0; x < count; x++) {
        struct vp8_quad quad = vp8_convert_quad(upper + 2 * x * channels, lower + 2 * x * channels,
                                                channels, false, (struct vp8_color){0});
        top[2 * x] = quad.luma[0];
        top[2 * x + 1] = quad.luma[1];
        bottom[2 * x] = quad.luma[2];
        bottom[2 * x + 1] = quad.luma[3];
        u[x] = quad.u;
        v[x] = quad.v;
    }
}

static void convert_opaque(u8 *restrict top, u8 *restrict bottom, u8 *restrict u, u8 *restrict v,
                           const u8 *upper, const u8 *lower, int count, int channels)
{
    if (channels == 3)
        convert_quads(top, bottom, u, v, upper, lower, count, 3);
    else
        convert_quads(top, bottom, u, v, upper, lower, count, 4);
}

static bool hides_pixels(struct view src, int column, int row)
{
    struct rect rect = vp8_macroblock_rect(src.at.shape, column, row);
    u8 least = UINT8_MAX;
    for (int y = 0; y < rect.height; y++) {
        const u8 *pixels = view_at(src, rect.x, rect.y + y);
        for (ptrdiff_t x = 0; x < rect.width; x++)
            least = pixels[4 * x + 3] < least ? pixels[4 * x + 3] : least;
    }
    return least == 0;
}

/* All as if opaque, and then the general way for a last macroblock and those with hidden pixels. */
static void convert(const struct vp8_frame *frame, struct view src, int row)
{
    struct vp8_grid grid = frame->grid;
    struct shape shape = src.at.shape;
    u8 *planes = frame->planes;
    int whole_columns = shape.width / 16;
    for (int y = 8 * row; y < 8 * row + 8; y++)
        convert_opaque(planes + vp8_row_offset(grid, 0, 2 * y),
                       planes + vp8_row_offset(grid, 0, 2 * y + 1),
                       planes + vp8_row_offset(grid, 1, y), planes + vp8_row_offset(grid, 2, y),
                       view_at(src, 0, min_int(2 * y, shape.height - 1)),
                       view_at(src, 0, min_int(2 * y + 1, shape.height - 1)), 8 * whole_columns,
                       shape.channels);
    for (int column = 0; column < grid.columns; column++) {
        bool hides = shape.channels == 4 && hides_pixels(src, column, row);
        if (!hides && column < whole_columns)
            continue;
        struct vp8_color hidden =
            hides ? vp8_hidden_color(src, column, row) : (struct vp8_color){0};
        for (int y = 8 * row; y < 8 * row + 8; y++)
            for (int x = 8 * column; x < 8 * column + 8; x++)
                vp8_convert_at(planes, grid, src, x, y, hidden);
    }
}

static void move_canvas(const struct vp8_frame *frame, u8 *restrict canvas, int column, int row)
{
#pragma GCC unroll 40
    for (int i = 0; i < VP8_BORDER; i++)
        vp8_set_left(canvas, i, column, row);
#pragma GCC unroll 40
    for (int i = 0; i < VP8_LONG_BORDER; i++)
        vp8_set_above(canvas, i,
                      row ? frame->bottoms[vp8_above_source(frame->grid, i, column)]
                          : vp8_above_first_row(i));
}

static void load_source(const struct vp8_frame *frame, struct vp8_search *restrict search,
                        int column, int row)
{
    for (int y = 0; y < 4; y++) {
        u32 words[32] = {0};
#pragma GCC unroll 24
        for (int block = 0; block < VP8_Y2; block++)
            memcpy(&words[block],
                   frame->planes + vp8_samples_offset(frame->grid, column, row, block, y), 4);
        for (int x = 0; x < 4; x++)
            for (int block = 0; block < 32; block++)
                search->source[4 * y + x][block] = (float)(i32)(words[block] >> 8 * x & 255);
    }
}

static __attribute__((noinline)) void try_run(struct vp8_search *restrict search,
                                              const struct vp8_quantizer *restrict quantizer,
                                              int first)
{
    struct vp8_quantizer own = *quantizer;
    for (int i = 0; i < TRIAL_RUN; i++)
        vp8_try(search, own, first + i);
}

static void try_whole(struct vp8_search *restrict search, const struct vp8_plan *plan, int column,
                      int row)
{
    const struct vp8_quantizer *quantizers = plan->quantizers[search->result.segment];
    UNROLL
    for (int plane = 0; plane < 3; plane++)
        search->means[plane] = vp8_border_mean(search->canvas.bytes, plane, column, row);
    for (int block = 0; block < VP8_Y2; block++)
        vp8_gather_borders(search, block);
    for (int pixel = 0; pixel < 16; pixel++) {
#pragma GCC unroll 1
        for (int block = 0; block < VP8_LUMA_BLOCKS; block++)
            vp8_predict_whole(search, block, pixel);
#pragma GCC unroll 1
        for (int block = VP8_LUMA_BLOCKS; block < VP8_Y2; block++)
            vp8_predict_whole(search, block, pixel);
    }
    for (int first = VP8_LUMA_TRIALS; first < VP8_SPLIT_TRIALS; first += TRIAL_RUN)
        try_run(search, &quantizers[first < VP8_CHROMA_TRIALS ? VP8_TYPE_AC : VP8_TYPE_CHROMA],
                first);
    for (int mode = 0; mode < VP8_WHOLE_MODES; mode++)
        for (int block = 0; block < VP8_LUMA_BLOCKS; block++)
            vp8_predict_y2(search, mode, block);
    try_run(search, &quantizers[VP8_TYPE_Y2], VP8_Y2_TRIALS);
    for (int mode = 0; mode < VP8_WHOLE_MODES; mode++)
        vp8_sum_whole_costs(search, plan, mode);
}

#if VECTOR_BYTES
K_FN float_vector load_bytes_as_floats(const u8 *from)
{
#if VECTOR_BYTES == 64
    return V(cvtepi32_ps)(V(cvtepu8_epi32)(lane_load(from)));
#else
    return V(cvtepi32_ps)(V(cvtepu8_epi32)(_mm_loadl_epi64((const __m128i *)from)));
#endif
}

/* vp8_predict_split() for all pixels and modes, by a byte shuffle of each third of the taps. */
K_FN void predict_from_taps(struct vp8_search *search, const struct vp8_plan *plan, int block)
{
    _Alignas(64) u8 predicted[16][16];
    const u8 *taps = search->taps[0];
    for (int pixel = 0; pixel < 16; pixel += VECTOR_LANES) {
        vector picks = vector_load(plan->taps[pixel]), picked = V(set1_epi8)(0);
        UNROLL
        for (int first = 0; first < VP8_TAPS; first += 16) {
            /* This sets the high bit, which picks zero, for the taps of the other thirds. */
            vector own =
                V(adds_epu8)(V(sub_epi8)(picks, V(set1_epi8)((char)first)), V(set1_epi8)(0x70));
            picked |= V(shuffle_epi8)(vector_repeat_lane(lane_load(taps + first)), own);
        }
        vector_store(predicted[pixel], picked);
    }
    for (int pixel = 0; pixel < 16; pixel++)
        for (int mode = 0; mode < TRIAL_RUN; mode += VECTOR_WORDS) {
            float_vector residuals =
                search->source[pixel][block] - load_bytes_as_floats(&predicted[pixel][mode]);
            memcpy(&search->residuals[pixel][vp8_split_trial(mode, 0)], &residuals,
                   sizeof residuals);
        }
}
#else
K_FN void predict_from_taps(struct vp8_search *search, const struct vp8_plan *plan, int block)
{
    for (int pixel = 0; pixel < 16; pixel++)
        for (int mode = 0; mode < VP8_MODES; mode++)
            vp8_predict_split(search, plan, 0, block, mode, pixel);
}
#endif

static void predict_split(struct vp8_search *restrict search, const struct vp8_plan *restrict plan,
                          int block)
{
#pragma GCC unroll 48
    for (int tap = 0; tap < VP8_TAPS; tap++)
        vp8_find_tap(search, 0, block, tap);
    predict_from_taps(search, plan, block);
}

/* No cost is negative, so giving up once the budget is spent changes no choice. */
static bool try_split(struct vp8_search *restrict search, const struct vp8_plan *restrict plan)
{
    int budget = vp8_split_budget(search, plan);
    for (int block = 0; budget > 0 && block < VP8_LUMA_BLOCKS; block++) {
        predict_split(search, plan, block);
        try_run(search, &plan->quantizers[search->result.segment][VP8_TYPE_SPLIT],
                VP8_SPLIT_TRIALS);
        vp8_choose_split(search, plan, 0, block);
        budget -= search->split_costs[block];
    }
    return budget > 0;
}

/* The blocks of one mode have trials that follow each other. */
K_FN void finish_run(struct vp8_search *search, const struct vp8_plan *plan, int first, int end)
{
    struct vp8_choice choice = vp8_whole_choice(search, plan, first);
#pragma GCC unroll 1
    for (int i = 0; i < end - first; i++)
        vp8_decode(search, (struct vp8_choice){choice.trial + i, choice.dc_step, choice.ac_step},
                   first + i, first == 0);
    for (int i = 0; i < end - first; i++)
        vp8_keep(search, first + i, choice.trial + i);
}

static void finish_blocks(struct vp8_search *restrict search, const struct vp8_plan *restrict plan)
{
    if (!search->result.is_split)
        finish_run(search, plan, 0, VP8_LUMA_BLOCKS);
    finish_run(search, plan, VP8_LUMA_BLOCKS, VP8_Y2);
}

static void store_result(const struct vp8_frame *frame, const struct vp8_search *restrict search,
                         int column, int row)
{
    struct vp8_grid grid = frame->grid;
    ptrdiff_t index = (ptrdiff_t)row * grid.columns + column;
    frame->macroblocks[index] = search->result;
    memcpy(frame->levels + index * VP8_LEVELS, search->levels, sizeof search->levels);
    u8 *bottom = frame->bottoms + column * VP8_BORDER, *planes = frame->planes;
#pragma GCC unroll 40
    for (int i = 0; i < VP8_BORDER; i++)
        bottom[i] = vp8_bottom(search->canvas.bytes, i);
    UNROLL
    for (int plane = 0; plane < 3; plane++)
        for (int side = vp8_side(plane), y = 0; y < side; y++)
            memcpy(planes + vp8_row_offset(grid, plane, row * side + y) + column * side,
                   search->canvas.bytes + vp8_canvas_at(plane, 0, y), (size_t)side);
}

K_FN struct vp8_block block_of(const struct vp8_frame *frame, int column, int row, int block)
{
    ptrdiff_t index = (ptrdiff_t)row * frame->grid.columns + column;
    return vp8_block_of(frame->grid, frame->macroblocks + index, frame->levels + index * VP8_LEVELS,
                        column, row, block);
}

static void count_tokens(const struct vp8_frame *frame, int column, int row, bool is_split,
                         u32 *restrict counts)
{
    for (int turn = is_split; turn < VP8_BLOCKS; turn++) {
        struct vp8_block block = block_of(frame, column, row, vp8_block_of_turn(turn));
        int size = block.neighbours, limit = vp8_token_limit(block);
        for (int place = block.first; place < limit; place++)
            counts[vp8_count_index(block, place, &size)]++;
    }
}

static void search_columns(const struct vp8_frame *frame, int row, struct range columns,
                           bool may_skip, u32 *counts)
{
    /* Zeroed, since a run's spare lanes must hold numbers too. */
    _Alignas(64) struct vp8_search search = {0};
    u8 *canvas = frame->canvases + (ptrdiff_t)row * VP8_CANVAS_BYTES;
    if (columns.start)
        memcpy(search.canvas.bytes, canvas, VP8_CANVAS_BYTES);
    for (int column = columns.start; column < columns.start + columns.length; column++) {
        move_canvas(frame, search.canvas.bytes, column, row);
        load_source(frame, &search, column, row);
#pragma GCC unroll 1
        for (int block = 0; block < VP8_LUMA_BLOCKS; block++)
            vp8_measure_activity(&search, block);
        vp8_choose_segment(&search, frame->plan);
        try_whole(&search, frame->plan, column, row);
        bool is_split = try_split(&search, frame->plan);
        vp8_choose_whole(&search, frame->plan, is_split);
        finish_blocks(&search, frame->plan);
        store_result(frame, &search, column, row);
        counts[VP8_SEGMENT_COUNTS + search.result.segment]++;
        if (vp8_is_skipped(&search.result, may_skip))
            counts[VP8_SKIP_COUNT]++;
        else
            count_tokens(frame, column, row, is_split, counts);
    }
    memcpy(canvas, search.canvas.bytes, VP8_CANVAS_BYTES);
}

static void code_macroblock(const struct vp8_frame *frame,
                            const struct vp8_probabilities *probabilities, int column, int row,
                            struct vp8_coder *coder, u32 *cells)
{
    u16 items[VP8_BLOCKS * VP8_MOST_BLOCK_BOOLS];
    struct vp8_bools bools = {items};
    bool is_split = frame->macroblocks[row * frame->grid.columns + column].is_split;
    for (int turn = is_split; turn < VP8_BLOCKS; turn++)
        vp8_put_block(&bools, probabilities, block_of(frame, column, row, vp8_block_of_turn(turn)));
    vp8_code_all(coder, cells, &bools);
}

const struct vp8_loops TIERED(vp8_loops) = {convert, search_columns, code_macroblock};
