#include "compute/codecs/palette/histogram.h"

#include "compute/codecs/support.h"

#define SLOT_BITS 16

/* Whole numbers, so that no sum loses small terms. */
struct cell_sums {
    uint64_t pixels, alpha, colors[3]; /* The colours are times alpha. */
    rgba key;
};

struct counting {
    int count;
    bool has_transparent;
    uint16_t slots[1 << SLOT_BITS]; /* A hash table of indices into `cells`, each plus 1. */
    struct cell_sums cells[HISTOGRAM_MAX_CELLS];
    rgba row[];
};

size_t histogram_working_bytes(struct shape shape)
{
    return sizeof(struct counting) + sizeof(rgba) * (size_t)shape.width;
}

/* NULL if it is new and there is no room. */
static struct cell_sums *find_cell(struct counting *counting, rgba key)
{
    uint16_t slot = (uint16_t)rgba_hash(key, SLOT_BITS);
    for (; counting->slots[slot]; slot++)
        if (counting->cells[counting->slots[slot] - 1].key == key)
            return &counting->cells[counting->slots[slot] - 1];
    if (counting->count == HISTOGRAM_MAX_CELLS)
        return NULL;
    struct cell_sums *cell = &counting->cells[counting->count++];
    counting->slots[slot] = (uint16_t)counting->count;
    *cell = (struct cell_sums){.key = key};
    return cell;
}

/* A cell's colours agree in all but the `dropped` lowest bits of each channel. */
static bool count_row(struct counting *counting, int width, int dropped)
{
    rgba kept = (0xffu << dropped & 0xff) * 0x01010101;
    for (int x = 0; x < width; x++) {
        rgba color = counting->row[x];
        int alpha = rgba_alpha(color);
        if (alpha == 0) {
            counting->has_transparent = true;
            continue;
        }
        struct cell_sums *cell =
            find_cell(counting, color & (alpha == UINT8_MAX ? kept | 0xff000000 : kept));
        if (!cell)
            return false;
        cell->pixels++;
        cell->alpha += (uint64_t)alpha;
        for (int c = 0; c < 3; c++)
            cell->colors[c] += (uint64_t)(rgba_channel(color, c) * alpha);
    }
    return true;
}

/* It starts again with coarser cells until they fit, as they must with 5 bits dropped. */
static bool count_image(const struct codec_env *env, const struct image *image,
                        struct counting *counting, struct error *err)
{
    for (int dropped = 0, y = 0; y < image->shape.height;) {
        if (y == 0)
            memset(counting, 0, offsetof(struct counting, cells));
        if (!deadline_check(env->deadline, err))
            return false;
        rgba_load(counting->row, image, 0, y++, image->shape.width);
        if (!count_row(counting, image->shape.width, dropped)) {
            dropped++;
            y = 0;
        }
    }
    return true;
}

static struct histogram_cell cell_of(const struct cell_sums *sums)
{
    double pixels = (double)sums->pixels, alpha = (double)sums->alpha / pixels;
    color_point centred = {0, 0, 0, (float)alpha};
    for (int c = 0; c < 3; c++)
        centred[c] = (float)(((double)sums->colors[c] / pixels - MID_GREY * alpha) / UINT8_MAX);
    return (struct histogram_cell){centred * POINT_SCALES, (float)pixels,
                                   rgba_alpha(sums->key) == UINT8_MAX};
}

bool histogram_of_image(const struct codec_env *env, const struct image *image,
                        struct color_histogram *histogram, struct error *err)
{
    struct buffer *work = buffer_new(env->pool, histogram_working_bytes(image->shape), err);
    if (!work)
        return false;
    struct counting *counting = (struct counting *)work->data;
    bool ok = count_image(env, image, counting, err);
    histogram->count = counting->count;
    histogram->has_transparent = counting->has_transparent;
    for (int i = 0; i < counting->count; i++)
        histogram->cells[i] = cell_of(&counting->cells[i]);
    buffer_release(work);
    return ok;
}
