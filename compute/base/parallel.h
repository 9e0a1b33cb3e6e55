/* The one place where CPU work fans out over threads. */
#pragma once

#include "compute/base/clock.h"

/* Does piece `index`. `thread` is below the thread count, for choosing per-thread memory. */
typedef bool parallel_piece(void *context, int index, int thread, struct error *err);

/*
 * Does pieces 0 to count - 1 on at most `threads` threads, the caller's among them. It stops at
 * the first failure, and checks the deadline before each piece.
 */
bool parallel_for(int threads, int count, parallel_piece *piece, void *context,
                  const struct deadline *deadline, struct error *err);

/*
 * From now on the calling thread's loops let threads go, between pieces, while they have more
 * than *share. So a job that began alone makes room for those that arrive.
 */
void parallel_follow(const atomic_int *share);
