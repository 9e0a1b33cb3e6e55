/* Floyd and Steinberg's error diffusion, back and forth, in bands that any thread may take. */
#include "compute/codecs/palette/dither.h"

#include "compute/base/parallel.h"
#include "compute/codecs/palette/nearest.h"
#include "compute/codecs/support.h"

#define BAND_ROWS 128
/* A band first runs through this many rows above it, so that its errors start like theirs. */
#define LEAD_ROWS 4
/* Of an error. With all of it, colours that the palette cannot mix would bleed without end. */
#define DIFFUSED_SHARE (7.0f / 8)

struct dithering {
    const struct codec_env *env;
    const struct image *image, *indices;
    const struct palette *palette;
    const struct point_set *set;
    uint8_t *scratch; /* scratch_bytes() for each thread. */
};

/* Errors for a row and a pixel on either side, then its colours, then its indices. */
static size_t scratch_bytes(struct shape shape)
{
    return round_up((sizeof(color_point) + sizeof(rgba) + 1) * (size_t)(shape.width + 2), 64);
}

size_t dither_working_bytes(struct shape shape)
{
    return sizeof(struct point_set) +
           (size_t)divide_up(shape.height, BAND_ROWS) * scratch_bytes(shape);
}

/* Keeps a wanted colour among the possible ones, which bounds the error. */
static color_point clamp_point(color_point point)
{
    color_point white = point_of_color(UINT32_MAX);
    for (int c = 0; c < 4; c++)
        point[c] = point[c] > white[c] ? white[c] : point[c] < -white[c] ? -white[c] : point[c];
    return point;
}

/* `errors` has what the row above passed down, and gets what this one does. */
static void dither_row(const struct dithering *self, const rgba *colors, color_point *errors,
                       uint8_t *indices, bool backwards)
{
    const struct point_set *set = self->set;
    int width = self->image->shape.width, step = backwards ? -1 : 1, last = set->count - 1;
    color_point error = {0}, earlier = {0}; /* Sixteenths, of the last pixel and the one before. */
    int x = backwards ? width - 1 : 0;
    for (; x >= 0 && x < width; x += step) {
        int alpha = rgba_alpha(colors[x]), exact = palette_find(self->palette, colors[x]);
        int index = max_int(exact, 0);
        color_point made = {0};
        if (exact < 0 && alpha > 0) {
            bool opaque = alpha == UINT8_MAX && set->opaque[last];
            color_point wanted = clamp_point(point_of_color(colors[x]) + errors[x] + 7 * error);
            if (opaque)
                wanted[3] = set->points[last][3];
            index = point_set_nearest(set, wanted, opaque);
            made = (wanted - set->points[index]) * (DIFFUSED_SHARE / 16);
        }
        indices[x] = (uint8_t)index;
        errors[x - step] = earlier + 5 * error + 3 * made;
        earlier = error;
        error = made;
    }
    errors[x - step] = earlier + 5 * error;
}

static bool dither_band(void *context, int band, int thread, struct error *err)
{
    const struct dithering *self = context;
    struct shape shape = self->image->shape;
    size_t room = (size_t)shape.width + 2;
    color_point *errors = (color_point *)(self->scratch + (size_t)thread * scratch_bytes(shape));
    rgba *colors = (rgba *)(errors + room);
    uint8_t *unused = (uint8_t *)(colors + room);
    memset(errors, 0, sizeof *errors * room);
    int top = band * BAND_ROWS, bottom = min_int(top + BAND_ROWS, shape.height);
    for (int y = max_int(top - LEAD_ROWS, 0); y < bottom; y++) {
        if (!deadline_check(self->env->deadline, err))
            return false;
        rgba_load(colors, self->image, 0, y, shape.width);
        dither_row(self, colors, errors + 1, y < top ? unused : image_at(self->indices, 0, y),
                   y % 2);
    }
    return true;
}

bool palette_dither(const struct codec_env *env, const struct image *image,
                    const struct palette *palette, struct image *indices, struct error *err)
{
    struct shape shape = image->shape;
    int bands = divide_up(shape.height, BAND_ROWS), threads = clamp_int(env->threads, 1, bands);
    struct buffer *work = buffer_new(
        env->pool, sizeof(struct point_set) + (size_t)threads * scratch_bytes(shape), err);
    if (!work)
        return false;
    struct point_set *set = (struct point_set *)work->data;
    point_set_of_palette(set, palette);
    struct dithering self = {env, image, indices, palette, set, (uint8_t *)(set + 1)};
    bool ok = image_new(indices, env->pool, shape_of_indices(shape), err) &&
              keep_image_if(parallel_for(threads, bands, dither_band, &self, env->deadline, err),
                            indices);
    buffer_release(work);
    return ok;
}
