/* A pen turns pointer events into dabs, as the plain round brush or through libmypaint. */
#pragma once

#include "compute/paint/mypaint.h"

/* NAN leaves a number to the brush. */
struct pen_settings {
    struct color color;
    double radius, opacity, hardness, erase;
};

struct pen {
    struct dab_spec dab; /* The plain brush's at full pressure. Else what holds for the stroke. */
    struct mypaint mypaint; /* Empty for the plain brush, which has the rest. */
    bool is_down;
    struct pen_event last;
    double travelled; /* Since the last dab. */
};

/* `brush` is NULL for the plain one. Free the pen whether or not this succeeds. */
bool pen_init(struct pen *pen, const struct brush_settings *brush, struct pen_settings settings,
              struct buffer_pool *pool, struct error *err);

/* A pen that goes on from `old`. */
void pen_continue(struct pen *pen, struct pen *old);

/* At most once for each pen. After a failure it can only be freed. */
bool pen_draw(struct pen *pen, struct dab_batch *batch, const struct pen_event *events, int count,
              bool lifts, struct error *err);

void pen_free(struct pen *pen);

size_t pen_bytes(const struct pen *pen);

/* What it may do, at any point of any stroke. */
bool pen_smudges(const struct pen *pen);
bool pen_erases(const struct pen *pen);
bool pen_tints(const struct pen *pen);
