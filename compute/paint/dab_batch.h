/* What a pen draws on: it gathers dabs, keeps to the limits, and answers a smudging brush. */
#pragma once

#include "compute/paint/stroke_buffer.h"

struct dab_batch {
    struct plan *plan;
    struct dab_list dabs; /* Not yet painted. */
    int allowance;        /* Of dabs, and likewise of samples. */

    /* Without a stroke buffer the dabs only gather, and nothing may be sampled. */
    struct stroke_buffer *buffer;
    struct source *tip, *texture;

    int dab_count, sample_count;
    struct rect painted; /* What has gone to the stroke buffer. */
};

bool dab_batch_add(struct dab_batch *batch, struct dab_spec spec, struct error *err);

/* The picture's colour around a point, with all dabs so far on it. */
bool dab_batch_sample(struct dab_batch *batch, double x, double y, double radius,
                      struct pixel *color, struct error *err);

/* Paints the gathered dabs on the stroke buffer. */
bool dab_batch_flush(struct dab_batch *batch, struct error *err);
