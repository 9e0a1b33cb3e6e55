#include "kernels/maths/morphology.h"
#include "kernels/cpu/keys.h"
#include "kernels/cpu/window.h"
#include "kernels/host/kernels.h"

#define PREFETCH_ROWS 2

/* A block stays in registers from the first line to the last. `ahead` is prefetched, or NULL. */
K_FN void fold_as(u8 *out, const u8 *const *lines, int count, int bytes, const u8 *ahead,
                  bool dilates, int type)
{
    for (ptrdiff_t at = 0; at < bytes; at += KEY_BLOCK * sizeof(key_vector)) {
        key_vector best[KEY_BLOCK];
        for (size_t i = 0; ahead && i < sizeof best; i += 64)
            band_prefetch(ahead + at + i);
        UNROLL
        for (int i = 0; i < KEY_BLOCK; i++)
            best[i] = ((const key_vector *)(lines[0] + at))[i];
        for (int line = 1; line < count; line++) {
            const key_vector *keys = (const key_vector *)(lines[line] + at);
            UNROLL
            for (int i = 0; i < KEY_BLOCK; i++)
                best[i] =
                    dilates ? keys_max(best[i], keys[i], type) : keys_min(best[i], keys[i], type);
        }
        UNROLL
        for (int i = 0; i < KEY_BLOCK; i++)
            ((key_vector *)(out + at))[i] = best[i];
    }
}

/* The lines that the next fold takes. */
struct folding {
    const struct key_band *band;
    bool dilates;
    int margin; /* The pixels that they have on each side. */
    const u8 *lines[2 * WINDOW_MAX_SIDE];
    int count;
    int turn; /* The folds so far. */
    int y;
};

static const u8 *fold(struct folding *self)
{
    const u8 *ahead = self->turn == 0   ? band_input_row(self->band, self->y + PREFETCH_ROWS)
                      : self->turn == 1 ? band_output_row(self->band, self->y + PREFETCH_ROWS)
                                        : NULL;
    u8 *out = band_spare(self->band, self->turn++ % 2);
    struct shape shape = self->band->task->dst.at.shape;
    int bytes = self->band->bytes + 2 * self->margin * pixel_bytes(shape);
    /* Unrolled, this gives each type and direction a loop of its own. */
    UNROLL
    for (int kind = 0; kind < 6; kind++)
        if (shape.type == kind / 2 && self->dilates == kind % 2)
            fold_as(out, self->lines, self->count, bytes, ahead, kind % 2, kind / 2);
    self->count = 0;
    return out;
}

/* Folds the lines, and takes the result `taps` times, each `spacing` pixels further on. */
static void spread(struct folding *self, int taps, int spacing)
{
    const u8 *folded = fold(self);
    ptrdiff_t step = (ptrdiff_t)spacing * pixel_bytes(self->band->task->dst.at.shape);
    for (; self->count < taps; self->count++)
        self->lines[self->count] = folded + self->count * step;
    self->margin -= taps / 2 * spacing;
}

/* What is folded so far reaches that much further to each side. A long way takes two steps. */
static void widen(struct folding *self, int pixels)
{
    int near = pixels > 3 ? (pixels + 1) / 3 : pixels;
    if (near > 0)
        spread(self, 2 * near + 1, 1);
    if (near < pixels)
        spread(self, 3, pixels - near);
}

/* The rows join from the middle outward, and each is widened along with all those before it. */
static const u8 *make_row(const struct key_band *band, const struct morphology_args *args,
                          const u8 *const *rows, int y)
{
    int radius = args->radius;
    struct folding self = {band, args->dilates, radius, {rows[radius]}, 1, 0, y};
    for (int away = 1; away <= radius; away++) {
        widen(&self, self.margin - args->reach[away]);
        int skipped = (radius - self.margin) * pixel_bytes(band->task->dst.at.shape);
        self.lines[self.count++] = rows[radius - away] + skipped;
        self.lines[self.count++] = rows[radius + away] + skipped;
    }
    widen(&self, self.margin);
    return fold(&self);
}

void TIERED(cpu_morphology)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct morphology_args *args = kernel_args;
    struct rect rect = task->rect;
    for (int x = rect.x; x < rect.x + rect.width;) {
        struct key_band band =
            band_open(task, x, args->radius, 1, morphology_lines(args->radius), scratch);
        for (int y = rect.y; y < rect.y + rect.height; y++) {
            const u8 *rows[WINDOW_MAX_SIDE];
            band_load(&band, y, rows);
            band_store(&band, y, make_row(&band, args, rows, y));
        }
        x += band.rect.width;
    }
}
