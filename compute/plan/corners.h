/* The host's part of corner finding: from the peaks that kernels report to the answer. */
#pragma once

#include "compute/base/clock.h"
#include "compute/base/image.h"
#include "compute/plan/findings.h"
#include "kernels/maths/peaks.h"

/* Returns a buffer of the strongest `limit` peaks, and counts them in *corners. */
struct buffer *corners_select(struct corners *corners, struct tally *tally,
                              const struct peaks_args *rule, int limit, struct buffer_pool *pool,
                              const struct deadline *deadline, struct error *err);

/* Marks each with a red dot in a ring. The image must be the caller's alone. */
bool corners_draw(const struct corners *corners, struct image *image,
                  const struct deadline *deadline, struct error *err);
