/*
 * The wet paint of a stroke that must be read back, by a smudging brush or by a later piece. For
 * each tile that the stroke has reached it holds the pixels from before it, and the wet ones.
 */
#pragma once

#include "compute/paint/dabs.h"
#include "compute/store/tiles.h"

/* Set `shape` and `medium`, and zero the rest. */
struct stroke_buffer {
    struct shape shape; /* The picture's. */
    struct medium medium;
    struct tile_node *before, *wet;
    uint64_t
        generation; /* Tiles with this stamp are the stroke buffer's own, and may be written. */
};

/* A stroke buffer that shares every tile with `buffer`, which must not be painted on again. */
struct stroke_buffer stroke_buffer_continue(const struct stroke_buffer *buffer);

void stroke_buffer_release(struct stroke_buffer *buffer);

size_t stroke_buffer_bytes(const struct stroke_buffer *buffer);

/* The next two take new tiles from plan->current, charge the plan, and need its runner. */

/* Paints the list and empties it. `tip` and `texture` may be NULL. */
bool stroke_buffer_paint(struct stroke_buffer *buffer, struct plan *plan, struct dab_list *list,
                         struct source *tip, struct source *texture, struct error *err);

/* The mean colour, with straight alpha, under a round dab that lies partly on the picture. */
bool stroke_buffer_sample(struct stroke_buffer *buffer, struct plan *plan, const struct dab *probe,
                          struct pixel *color, struct error *err);

/* Appends the step that shows the paint within `area` on the current picture. */
bool plan_dry(struct plan *plan, const struct stroke_buffer *buffer, struct rect area,
              struct error *err);
