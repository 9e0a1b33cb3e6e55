/* The side of a pen that libmypaint drives, with a dab batch as its surface. */
#pragma once

#include "compute/paint/brush.h"
#include "compute/paint/pen.h"

bool mypaint_draw(struct pen *pen, struct dab_batch *batch, const struct pen_event *events,
                  int count, struct error *err);

/* A journal is all that libmypaint was told during a stroke. It never changes; NULL is empty. */
struct journal *journal_retain(struct journal *journal);
void journal_release(struct journal *journal);
size_t journal_bytes(const struct journal *journal);
