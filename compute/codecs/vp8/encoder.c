#include "compute/codecs/vp8/encoder.h"

#include "compute/base/parallel.h"
#include "compute/codecs/vp8/frame.h"
#include "compute/codecs/vp8/probabilities.h"
#include "kernels/host/vp8.h"

/*
 * Threads share the search in tiles of macroblocks. Each row of the picture is cut one column
 * further left than the row above, so a tile needs only the tiles above it and to its left, and
 * those on a diagonal can be searched at once.
 */
#define TILE_COLUMNS 16
#define TILE_ROWS 2

struct encoding {
    const struct codec_env *env;
    const struct image *image;
    const struct vp8_loops *loops;
    struct vp8_settings settings;
    struct vp8_frame frame;
    struct buffer *planes, *levels, *macroblocks, *canvases, *bottoms;
    struct buffer *counts; /* VP8_COUNTS for each thread. */
    int threads;
    int diagonal, first_tile_row;
    struct vp8_probabilities probabilities;
    u64 token_bits;
    struct vp8_partition modes, tokens;
};

static bool allocate(struct encoding *self, struct error *err)
{
    struct vp8_grid grid = vp8_grid_of(self->image->shape);
    size_t count = (size_t)vp8_macroblock_count(grid);
    const struct {
        struct buffer **buffer;
        size_t size;
    } parts[] = {
        {&self->planes, (size_t)vp8_row_offset(grid, 3, 0)},
        {&self->levels, count * VP8_LEVELS * sizeof(i16)},
        {&self->macroblocks, count * sizeof(struct vp8_macroblock)},
        {&self->canvases, (size_t)grid.rows * VP8_CANVAS_BYTES},
        {&self->bottoms, (size_t)grid.columns * VP8_BORDER},
        {&self->counts, (size_t)self->threads * VP8_COUNTS * sizeof(u32)},
    };
    for (int i = 0; i < COUNT_OF(parts); i++) {
        *parts[i].buffer = buffer_new(self->env->pool, parts[i].size, err);
        if (!*parts[i].buffer)
            return false;
    }
    self->frame = (struct vp8_frame){
        grid,
        &self->settings.plan,
        self->planes->data,
        (struct vp8_macroblock *)self->macroblocks->data,
        (i16 *)self->levels->data,
        self->canvases->data,
        self->bottoms->data,
    };
    return true;
}

static bool convert_row(void *context, int row, int thread, struct error *err)
{
    const struct encoding *self = context;
    const struct image *image = self->image;
    struct view view = {image->pixels, {image->shape, .stride = (i32)image->stride}};
    self->loops->convert(&self->frame, view, row);
    return true;
}

static bool search_tile(void *context, int index, int thread, struct error *err)
{
    const struct encoding *self = context;
    struct vp8_grid grid = self->frame.grid;
    int tile_row = self->first_tile_row + index, top = tile_row * TILE_ROWS;
    for (int row = top; row < min_int(top + TILE_ROWS, grid.rows); row++) {
        struct range columns = {(self->diagonal - tile_row) * TILE_COLUMNS - row, TILE_COLUMNS};
        columns = range_cut(columns, grid.columns);
        if (columns.length > 0)
            self->loops->search(&self->frame, row, columns, self->settings.may_skip,
                                (u32 *)self->counts->data + thread * VP8_COUNTS);
    }
    return true;
}

static bool search(struct encoding *self, struct error *err)
{
    struct vp8_grid grid = self->frame.grid;
    int tile_rows = divide_up(grid.rows, TILE_ROWS);
    int diagonals = tile_rows + (grid.columns + grid.rows) / TILE_COLUMNS;
    int lag = TILE_COLUMNS + TILE_ROWS; /* In columns, from a tile to the next on its diagonal. */
    u32 *counts = memset(self->counts->data, 0, self->counts->size);
    for (self->diagonal = 0; self->diagonal < diagonals; self->diagonal++) {
        int front = self->diagonal * TILE_COLUMNS;
        self->first_tile_row = max_int((front - grid.columns) / lag, 0);
        int count = min_int((front + TILE_COLUMNS) / lag + 1, tile_rows) - self->first_tile_row;
        if (!parallel_for(self->threads, count, search_tile, self, self->env->deadline, err))
            return false;
    }
    for (int i = VP8_COUNTS; i < self->threads * VP8_COUNTS; i++)
        counts[i % VP8_COUNTS] += counts[i];
    self->token_bits = vp8_adapt_probabilities(&self->probabilities, counts);
    return true;
}

static bool code_tokens(struct encoding *self, struct error *err)
{
    struct vp8_partition *tokens = &self->tokens;
    const struct vp8_macroblock *own = self->frame.macroblocks;
    if (!vp8_partition_new(tokens, self->env->pool, self->token_bits, err))
        return false;
    for (int row = 0; row < self->frame.grid.rows; row++) {
        for (int column = 0; column < self->frame.grid.columns; column++, own++) {
            if (column % 256 == 0 && !deadline_check(self->env->deadline, err))
                return false;
            if (vp8_is_skipped(own, self->settings.may_skip))
                continue;
            if (!vp8_partition_reserve(tokens, VP8_BLOCKS * VP8_MOST_BLOCK_BOOLS, err))
                return false;
            self->loops->code(&self->frame, &self->probabilities, column, row, &tokens->coder,
                              (u32 *)tokens->cells->data);
        }
    }
    return true;
}

/* With the least thrift that lets them fit. */
static bool choose_modes(struct encoding *self, int quality, struct error *err)
{
    const struct codec_env *env = self->env;
    for (int thrift = vp8_least_thrift(self->frame.grid); thrift <= VP8_MOST_THRIFT; thrift++) {
        buffer_release(self->modes.cells);
        self->modes.cells = NULL;
        vp8_settings_init(&self->settings, self->image->shape, quality, thrift);
        if (!parallel_for(self->threads, self->frame.grid.rows, convert_row, self, env->deadline,
                          err) ||
            !search(self, err) ||
            !vp8_code_modes(&self->modes, env->pool, &self->settings, &self->probabilities,
                            self->frame.macroblocks, env->deadline, err))
            return false;
        if (vp8_modes_fit(&self->modes))
            return true;
    }
    return fail(err, ERR_INTERNAL, "writing WebP: even the plainest modes do not fit");
}

struct buffer *vp8_encode(const struct codec_env *env, enum isa isa, const struct image *image,
                          int quality, struct buffer **planes, struct error *err)
{
    struct encoding self = {env, image, vp8_loops_for(isa)};
    /* A diagonal has no more tiles than this. */
    self.threads = clamp_int(env->threads, 1, vp8_grid_of(image->shape).columns / TILE_COLUMNS + 1);
    bool ok = allocate(&self, err) && choose_modes(&self, quality, err);
    if (planes)
        *planes = buffer_retain(self.planes);
    buffer_release(self.planes);
    ok = ok && code_tokens(&self, err);
    buffer_release(self.levels);
    struct buffer *frame =
        ok ? vp8_join_frame(env->pool, image->shape, &self.modes, &self.tokens, err) : NULL;
    buffer_release(self.macroblocks);
    buffer_release(self.canvases);
    buffer_release(self.bottoms);
    buffer_release(self.counts);
    buffer_release(self.modes.cells);
    buffer_release(self.tokens.cells);
    return frame;
}
