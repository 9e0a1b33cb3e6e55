/* What a pen draws on: it gathers dabs, keeps to the limits, and answers a smudging brush. */
#pragma once

#include "compute/paint/stroke_buffer.h"

struct easel {
    const struct plan *plan;
    struct dab_list dabs; /* Not yet painted. */
    int allowance;        /* Of dabs, and likewise of samples. */

    /* Without a sheet the dabs only gather, and samples are made up. */
    struct sheet *sheet;
    struct source *tip, *texture;

    int dab_count, sample_count;
    double sampled_pixels;
    struct rect painted; /* What has gone to the sheet. */
};

bool easel_dab(struct easel *easel, struct dab_spec spec, struct error *err);

/* The picture's colour around a point, with all dabs so far on it. */
bool easel_sample(struct easel *easel, double x, double y, double radius, struct pixel *color,
                  struct error *err);

/* Paints the gathered dabs on the sheet. */
bool easel_flush(struct easel *easel, struct error *err);
