/* A brush that libmypaint drives, with a dab batch as its surface. */
#pragma once

#include "compute/paint/brush.h"
#include "compute/paint/dab_batch.h"

struct pen_event {
    double x, y, pressure, seconds;
};

/*
 * libmypaint's state cannot be copied. So the next piece of a stroke takes `engine` over, and if
 * that piece has to be done again, playing the journal back makes another. A zeroed one is empty.
 */
struct mypaint {
    struct buffer *brush; /* Its struct brush_settings. */
    _Atomic(struct MyPaintBrush *) engine;
    struct journal *journal; /* All that libmypaint was told during the stroke. */
};

void mypaint_continue(struct mypaint *mypaint, struct mypaint *old);

/* `paint` has what holds for the whole stroke: the colour's alpha and the ceiling. */
bool mypaint_draw(struct mypaint *mypaint, const struct dab_spec *paint, struct dab_batch *batch,
                  const struct pen_event *events, int count, struct error *err);

size_t mypaint_bytes(const struct mypaint *mypaint);

void mypaint_free(struct mypaint *mypaint);
