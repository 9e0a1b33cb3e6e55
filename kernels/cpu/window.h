/* A band of the picture as lines of keys, for the median and morphology kernels. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/maths/window.h"

struct key_band {
    const struct task *task;
    struct rect rect; /* What is made of it. */
    int radius;
    int bytes; /* Of a row of `rect`. A line has `radius` more pixels on each side. */
    u8 *lines; /* The ring comes first. */
    int pitch, ring_lines;
    int next; /* The first row that is not loaded yet. */
};

#define band_open TIERED(band_open)
#define band_load TIERED(band_load)
#define band_store TIERED(band_store)

/* The band from column x, which makes `rows` rows at a time and has `lines` lines in `scratch`. */
struct key_band band_open(const struct task *task, int x, int radius, int rows, int lines,
                          u8 *scratch);

/* Gives the ring's lines for the rows from y - radius on. Each y must be further down. */
void band_load(struct key_band *band, int y, const u8 **lines);

/* Writes a line of keys, which has no margins, as row y. */
void band_store(const struct key_band *band, int y, const u8 *keys);

/* A band's rows are too short for the processor to fetch ahead by itself, so its loops ask. */
K_FN void band_prefetch(const u8 *bytes)
{
    __builtin_prefetch(bytes, 0, 2);
}

/* The last row that row y is made from. These two may lie outside the view, so only prefetch. */
K_FN const u8 *band_input_row(const struct key_band *band, int y)
{
    return view_at(band->task->src[0], band->rect.x, y + band->radius);
}

K_FN const u8 *band_output_row(const struct key_band *band, int y)
{
    return view_at(band->task->dst, band->rect.x, y);
}

/* One of the lines after the ring. */
K_FN u8 *band_spare(const struct key_band *band, int index)
{
    return band->lines + (ptrdiff_t)(band->ring_lines + index) * band->pitch;
}
