/* A block of pixels stays in the first-level cache while it takes all the dabs of its bin. */
#include "kernels/maths/dabs.h"
#include "kernels/cpu/keep.h"
#include "kernels/cpu/planar.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/painting.h"

enum {
    BLOCK_WIDTH = 1 << DABS_BIN_SHIFT,
    BLOCK_HEIGHT = 16,
    LANES = VECTOR_BYTES ? VECTOR_BYTES / 4 : 4,
    DABS_BETWEEN_CHECKPOINTS = 1024,
};

struct row {
    alignas(64) float r[BLOCK_WIDTH], g[BLOCK_WIDTH], b[BLOCK_WIDTH], a[BLOCK_WIDTH],
        grain[BLOCK_WIDTH];
};

struct block {
    struct row rows[BLOCK_HEIGHT];
    struct planar span;
    struct rect rect;
    unsigned dabs_seen; /* In all blocks so far. */
};

K_FN struct pixel row_get(const struct row *row, int i)
{
    return make_pixel(row->r[i], row->g[i], row->b[i], row->a[i]);
}

K_FN void row_set(struct row *row, int i, struct pixel pixel)
{
    row->r[i] = pixel.r;
    row->g[i] = pixel.g;
    row->b[i] = pixel.b;
    row->a[i] = pixel.a;
}

static void load_grain(struct block *block, int j, struct view texture, float strength)
{
    struct shape shape = texture.at.shape;
    struct rect rect = block->rect;
    for (int done = 0, run; done < rect.width; done += run) {
        int column = (rect.x + done) % shape.width;
        run = min_int(rect.width - done, shape.width - column);
        planar_load(&block->span, texture, column, (rect.y + j) % shape.height, run);
        for (int i = 0; i < run; i++)
            block->rows[j].grain[done + i] = grain_of(luma(planar_get(&block->span, i)), strength);
    }
}

static void load_block(struct block *block, const struct task *task, const struct dabs_args *args)
{
    struct rect rect = block->rect;
    bool stays_wet = args->stays_wet, isolated = args->medium.isolated;
    for (int j = 0; j < rect.height; j++) {
        struct row *row = &block->rows[j];
        if (stays_wet || !isolated)
            planar_load(&block->span, task->src[DABS_PIXELS], rect.x, rect.y + j, rect.width);
        for (int i = 0; i < BLOCK_WIDTH; i++) {
            struct pixel pixel = planar_get(&block->span, i);
            row_set(row, i, stays_wet ? pixel : make_wet(isolated, pixel));
        }
        if (args->grain > 0)
            load_grain(block, j, task->src[DABS_TEXTURE], args->grain);
    }
}

K_FN void dry_row(struct planar *restrict span, const struct row *restrict row,
                  struct medium medium, bool isolated, int type)
{
    medium.isolated = isolated;
    for (int i = 0; i < BLOCK_WIDTH; i++)
        planar_set(span, i, make_dry(medium, planar_get(span, i), row_get(row, i), type));
}

K_FN void dry_row_as(struct planar *span, const struct row *row, struct medium medium, int type)
{
    if (medium.isolated)
        dry_row(span, row, medium, true, type);
    else
        dry_row(span, row, medium, false, type);
}

/* Replaces the first BLOCK_WIDTH pixels of `before`. */
static void dry_span(struct planar *before, const struct row *wet, struct medium medium, int type)
{
    if (type == SAMPLE_U8)
        dry_row_as(before, wet, medium, SAMPLE_U8);
    else if (type == SAMPLE_U16)
        dry_row_as(before, wet, medium, SAMPLE_U16);
    else
        dry_row_as(before, wet, medium, SAMPLE_F32);
}

static void store_block(struct block *block, const struct task *task, const struct dabs_args *args)
{
    struct rect rect = block->rect;
    for (int j = 0; j < rect.height; j++) {
        if (args->stays_wet) {
            for (int i = 0; i < BLOCK_WIDTH; i++)
                planar_set(&block->span, i, row_get(&block->rows[j], i));
        } else {
            planar_load(&block->span, task->src[DABS_PIXELS], rect.x, rect.y + j, rect.width);
            dry_span(&block->span, &block->rows[j], args->medium, task->dst.at.shape.type);
        }
        planar_store(&block->span, task->dst, rect.x, rect.y + j, rect.width);
    }
}

/* In whole vectors: what they take in beyond `part` gets no paint, or is never stored. */
K_FN void paint_as(int tip, int lay, struct block *restrict block, struct dab dab,
                   struct view atlas, struct rect part)
{
    struct rect rect = block->rect;
    int first = (part.x - rect.x) & -LANES, end = part.x + part.width - rect.x;
    for (int y = part.y; y < part.y + part.height; y++) {
        struct row *row = &block->rows[y - rect.y];
        for (int start = first; start < end; start += LANES) {
/* Left rolled, it becomes one vector's work. */
#pragma GCC unroll 1
            for (int lane = 0; lane < LANES; lane++) {
                int i = start + lane;
                float coverage = dab_coverage(tip, &dab, atlas, rect.x + i, y, row->grain[i]);
                row_set(row, i, dab_lay(lay, &dab, row_get(row, i), coverage));
            }
        }
    }
}

static void paint(struct block *block, const struct dab *dab, struct view atlas, struct rect part)
{
    /* Unrolled, this gives each kind of dab a loop of its own. */
    UNROLL
    for (int kind = 0; kind < TIP_COUNT * LAY_COUNT; kind++)
        if (kind == dab->tip * LAY_COUNT + dab->lay)
            paint_as(kind / LAY_COUNT, kind % LAY_COUNT, block, *dab, atlas, part);
}

/* False if the task is to stop. */
static bool paint_block(struct block *block, const struct task *task, const struct dabs_args *args)
{
    struct rect rect = block->rect;
    bool loaded = false;
    for (struct bin bin = bin_at(task->table, args, rect.x, rect.y); bin.next < bin.end;) {
        if (++block->dabs_seen % DABS_BETWEEN_CHECKPOINTS == 0 && task->checkpoint &&
            !task->checkpoint->goes_on(task->checkpoint))
            return false;
        const struct dab *dab = (const struct dab *)task->table + *bin.next++;
        struct rect part = rect_intersect(rect, dab->box);
        if (rect_is_empty(part))
            continue;
        if (!loaded)
            load_block(block, task, args);
        loaded = true;
        paint(block, dab, task->src[DABS_TIP], part);
    }
    if (loaded)
        store_block(block, task, args);
    for (int j = 0; j < rect.height && !loaded; j++)
        keep_run(task, rect.x, rect.x + rect.width, rect.y + j, false);
    return true;
}

void TIERED(cpu_dabs)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct dabs_args *args = kernel_args;
    struct rect part = rect_intersect(task->rect, args->area);
    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++)
        keep_around(task, part, y, false);

    struct block block = {0};
    for (int y = part.y & -BLOCK_HEIGHT; y < part.y + part.height; y += BLOCK_HEIGHT)
        for (int x = part.x & -BLOCK_WIDTH; x < part.x + part.width; x += BLOCK_WIDTH) {
            block.rect = rect_intersect(part, make_rect(x, y, BLOCK_WIDTH, BLOCK_HEIGHT));
            if (!paint_block(&block, task, args))
                return;
        }
}

void TIERED(cpu_dry)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct dry_args *args = kernel_args;
    struct rect part = rect_intersect(task->rect, args->area);
    struct planar span = {0};
    struct row wet;
    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++) {
        keep_around(task, part, y, false);
        for (int x = part.x, end; rect_holds(part, x, y); x = end) {
            end = min_int((x | (BLOCK_WIDTH - 1)) + 1, part.x + part.width);
            planar_load(&span, task->src[DRY_WET], x, y, end - x);
            if (isnan(span.a[0])) {
                keep_run(task, x, end, y, false);
                continue;
            }
            for (int i = 0; i < BLOCK_WIDTH; i++)
                row_set(&wet, i, planar_get(&span, i));
            planar_load(&span, task->src[DRY_BEFORE], x, y, end - x);
            if (!args->undoes)
                dry_span(&span, &wet, args->medium, task->dst.at.shape.type);
            planar_store(&span, task->dst, x, y, end - x);
        }
    }
}
