/*
 * Both passes add up lines of SIDE pixels, which lie in a ring that stays in the cache. The first
 * pass takes pieces of rows, and stores its sums as pieces of columns for the second.
 */
#include "kernels/maths/resample_alpha.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

#if VECTOR_BYTES
#include "kernels/cpu/resample_alpha_vector.h"
#else
#define SIDE 8
#define LINE_PARTS SIDE
#define SLIDING_PARTS 1
#define part_add pixel_add_weighted

typedef struct pixel line_part;

struct line {
    line_part part[LINE_PARTS];
};

K_FN void line_premultiply(struct line *line, const u8 *rgba)
{
    for (int i = 0; i < SIDE; i++)
        line->part[i] = premultiply(load_pixel(rgba, i, SAMPLE_U8, 4));
}

/* Pixel i of the row becomes pixel y of column i. */
K_FN void line_scatter(struct line *columns, int y, const struct line *row)
{
    for (int i = 0; i < SIDE; i++)
        columns[i].part[y] = row->part[i];
}

/* Likewise for a run of rows, from a y that is a multiple of their number. */
K_FN void run_scatter(struct line *columns, int y, const struct line *rows)
{
    for (int j = 0; j < ALPHA_RUN; j++)
        line_scatter(columns, y + j, &rows[j]);
}

K_FN void lines_finish(u8 rows[SIDE][4 * ALPHA_RUN], const struct line *columns)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < ALPHA_RUN; x++)
            store_pixel(rows[y], x, SAMPLE_U8, 4, unpremultiply(columns[x].part[y], SAMPLE_U8));
}
#endif

/* Input i of an axis has slot (i - origin) & mask. Those from `origin` up to `end` have been made.
 */
struct ring {
    struct line *slots;
    int mask, size, origin, end;
    const line_part **inputs;   /* The slots twice over, so that a run's need not wrap. */
    const line_part **mirrored; /* Room to list those of a run at the border. */
};

/* The most that ring_slots() gives. */
#define MAX_SLOTS (2 * ALPHA_MAX_TAPS)

static struct ring ring_new(struct line *slots, int count, int size, const line_part **inputs)
{
    for (int i = 0; i < 2 * count; i++)
        inputs[i] = slots[i & (count - 1)].part;
    return (struct ring){slots, count - 1, size, .inputs = inputs};
}

K_FN struct line *slot_of(const struct ring *ring, int input)
{
    return ring->slots + ((input - ring->origin) & ring->mask);
}

/* Whether the output needs an input that has not been made. */
K_FN bool ring_lacks(const struct ring *ring, const u8 *table, struct taps taps, int output)
{
    return ring->end < min_int(taps_first(table, taps, output) + taps.count, ring->size);
}

K_FN void line_add(struct line *sums, float weight, const struct line *line)
{
    UNROLL
    for (int p = 0; p < LINE_PARTS; p++)
        sums->part[p] = part_add(sums->part[p], weight, line->part[p]);
}

K_FN struct line ring_sum(const struct ring *ring, const u8 *table, struct taps taps, int output)
{
    const float *weights = taps_float(table, taps, output);
    int first = taps_first(table, taps, output);
    struct line sums = {0};
    if (first >= 0 && first + taps.count <= ring->size)
        for (int t = 0; t < taps.count; t++)
            line_add(&sums, weights[t], slot_of(ring, first + t));
    else
        for (int t = 0; t < taps.count; t++)
            line_add(&sums, weights[t], slot_of(ring, mirror(first + t, ring->size)));
    return sums;
}

/* Adds one input to the run's outputs `from` up to `end`. The first's weight for it is *weight. */
K_FN void run_add(line_part sums[ALPHA_RUN][SLIDING_PARTS], const line_part *input,
                  const float *weight, int from, int end)
{
    UNROLL
    for (int j = from; j < end; j++) {
        UNROLL
        for (int p = 0; p < SLIDING_PARTS; p++)
            sums[j][p] = part_add(sums[j][p], *(weight - j), input[p]);
    }
}

/* ring_sum() for a run of outputs under 3 or more sliding taps, which share their loads. */
static void ring_slide(struct line *restrict run, const struct ring *ring, const u8 *table,
                       struct taps taps, int output)
{
    const float *weights = taps_float(table, taps, output);
    int first = taps_first(table, taps, output), count = taps.count;
    if (count < ALPHA_RUN - 1)
        __builtin_unreachable();
    const line_part **inputs = ring->inputs + ((first - ring->origin) & ring->mask);
    if (first < 0 || first + count + ALPHA_RUN - 1 > ring->size) {
        inputs = ring->mirrored;
        for (int t = 0; t < count + ALPHA_RUN - 1; t++)
            inputs[t] = slot_of(ring, mirror(first + t, ring->size))->part;
    }
    /* The first inputs serve only the run's first outputs, and the last only its last. */
    for (int start = 0; start < LINE_PARTS; start += SLIDING_PARTS) {
        line_part sums[ALPHA_RUN][SLIDING_PARTS] = {0};
        UNROLL
        for (int t = 0; t < ALPHA_RUN - 1; t++)
            run_add(sums, inputs[t] + start, weights + t, 0, t + 1);
        for (int t = ALPHA_RUN - 1; t < count; t++)
            run_add(sums, inputs[t] + start, weights + t, 0, ALPHA_RUN);
        UNROLL
        for (int t = 0; t < ALPHA_RUN - 1; t++)
            run_add(sums, inputs[count + t] + start, weights + count + t, t + 1, ALPHA_RUN);
        UNROLL
        for (int i = 0; i < ALPHA_RUN * SLIDING_PARTS; i++)
            run[i / SLIDING_PARTS].part[start + i % SLIDING_PARTS] =
                sums[i / SLIDING_PARTS][i % SLIDING_PARTS];
    }
}

/* How many of the `left` outputs to make together. */
K_FN int run_length(struct taps taps, int left)
{
    return taps.sliding && left >= ALPHA_RUN ? ALPHA_RUN : 1;
}

/* `count` pixels from (x, y), and black after them. */
K_FN void load_line(struct line *line, struct view src, int x, int y, int count)
{
    const u8 *in = view_at(src, x, y);
    /* There are too many rows for the processor to follow, and the rings fill the first cache. */
    for (int i = 0; i < 4 * SIDE; i += 64)
        __builtin_prefetch(in + 8 * SIDE + i, 0, 2);
    if (count == SIDE && src.at.shape.channels == 4) {
        line_premultiply(line, in);
        return;
    }
    u32 rgba[SIDE] = {0};
    if (src.at.shape.channels == 4)
        memcpy(rgba, in, sizeof *rgba * count);
    else
        for (ptrdiff_t i = 0; i < count; i++)
            rgba[i] = in[2 * i] * 0x010101u | (u32)in[2 * i + 1] << 24;
    line_premultiply(line, (const u8 *)rgba);
}

/* The first pass: makes the ring's next SIDE columns, as far as `limit`, for the rows `band`. */
static void add_columns(const struct task *task, struct taps down, struct range band,
                        struct ring rows, struct ring *columns, int limit)
{
    struct view src = task->src[0];
    int x = columns->end, count = min_int(SIDE, limit - x);
    for (int y = 0, run; y < band.length; y += run) {
        run = run_length(down, band.length - y);
        for (; ring_lacks(&rows, task->table, down, band.start + y + run - 1); rows.end++)
            load_line(slot_of(&rows, rows.end), src, x, rows.end, count);
        if (run == 1) {
            struct line sums = ring_sum(&rows, task->table, down, band.start + y);
            line_scatter(slot_of(columns, x), y, &sums);
        } else {
            struct line sums[ALPHA_RUN];
            ring_slide(sums, &rows, task->table, down, band.start + y);
            run_scatter(slot_of(columns, x), y, sums);
        }
    }
    columns->end += SIDE;
}

static void store_columns(struct view dst, const struct line *columns, struct rect part)
{
    u8 rows[SIDE][4 * ALPHA_RUN];
    lines_finish(rows, columns);
    u8 *out = view_at(dst, part.x, part.y);
    if (dst.at.shape.channels == 4 && part.width == ALPHA_RUN) {
        for (int y = 0; y < part.height; y++, out += dst.at.stride) {
            __builtin_prefetch(out + 64, 1);
            memcpy(out, rows[y], sizeof rows[y]);
        }
        return;
    }
    for (int y = 0; y < part.height; y++, out += dst.at.stride)
        for (ptrdiff_t x = 0; x < part.width; x++)
            if (dst.at.shape.channels == 4)
                memcpy(out + 4 * x, &rows[y][4 * x], 4);
            else /* Blue is the grey too. */
                memcpy(out + 2 * x, &rows[y][4 * x + 2], 2);
}

static void resample_band(const struct task *task, const struct resample_alpha_args *args,
                          struct range band, struct ring rows, struct ring columns)
{
    struct rect rect = make_rect(task->rect.x, band.start, task->rect.width, band.length);
    struct rect inputs = taps_needs(task, rect, args->across, args->down);
    rows.origin = rows.end = inputs.y;
    columns.origin = columns.end = inputs.x;
    struct line sums[ALPHA_RUN] = {0};
    for (int x = rect.x, end = x + rect.width; x < end; x += ALPHA_RUN) {
        int count = min_int(ALPHA_RUN, end - x);
        for (int i = 0, run = run_length(args->across, count); i < count; i += run) {
            while (ring_lacks(&columns, task->table, args->across, x + i + run - 1))
                add_columns(task, args->down, band, rows, &columns, inputs.x + inputs.width);
            if (run == 1)
                sums[i] = ring_sum(&columns, task->table, args->across, x + i);
            else
                ring_slide(sums, &columns, task->table, args->across, x);
        }
        store_columns(task->dst, sums, make_rect(x, band.start, count, band.length));
    }
}

void TIERED(cpu_resample_alpha)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct resample_alpha_args *args = kernel_args;
    struct shape shape = task->src[0].at.shape;
    const line_part *inputs[2][2 * MAX_SLOTS], *mirrored[ALPHA_MAX_TAPS + ALPHA_RUN];
    struct ring rows = ring_new(scratch, ring_slots(args->down, 0), shape.height, inputs[0]);
    struct ring columns = ring_new(rows.slots + rows.mask + 1, ring_slots(args->across, SIDE),
                                   shape.width, inputs[1]);
    rows.mirrored = columns.mirrored = mirrored;
    /* A short band leaves part of each column unwritten, and stale bytes may be slow denormals. */
    if (task->rect.height < SIDE)
        memset(columns.slots, 0, sizeof(struct line) * (columns.mask + 1));
    for (int y = task->rect.y, end = y + task->rect.height; y < end; y += SIDE)
        resample_band(task, args, (struct range){y, min_int(SIDE, end - y)}, rows, columns);
}
