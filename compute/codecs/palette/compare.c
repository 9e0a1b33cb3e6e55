#include "compute/codecs/palette/compare.h"

#include <math.h>

#include "compute/codecs/palette/histogram.h"

struct comparison {
    struct point_set set;
    struct color_histogram histogram;
};

static double error_of(struct comparison *self, const struct palette *palette)
{
    if (self->histogram.has_transparent && rgba_alpha(palette->colors[0]) > 0)
        return INFINITY;
    point_set_of_palette(&self->set, palette);
    double sum = 0;
    for (int i = 0; i < self->histogram.count; i++) {
        const struct histogram_cell *cell = &self->histogram.cells[i];
        color_point nearest = self->set.points[point_set_nearest(&self->set, cell->mean, false)];
        sum += cell->weight * squared_length(cell->mean - nearest);
    }
    return sum;
}

bool palette_compare(const struct codec_env *env, const struct image *image,
                     const struct palette *const palettes[2], double errors[2], struct error *err)
{
    struct buffer *work = buffer_new(env->pool, sizeof(struct comparison), err);
    if (!work)
        return false;
    struct comparison *self = (struct comparison *)work->data;
    bool ok = histogram_of_image(env, image, &self->histogram, err);
    for (int i = 0; ok && i < 2; i++)
        errors[i] = error_of(self, palettes[i]);
    buffer_release(work);
    return ok;
}
