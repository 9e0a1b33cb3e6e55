#include "compute/base/parallel.h"

#include <omp.h>

struct loop {
    parallel_piece *piece;
    void *context;
    const struct deadline *deadline;
    struct error *err;
    int count;
    atomic_int next;
    atomic_bool failed;
};

static void take_pieces(struct loop *loop, int thread)
{
    struct error err;
    for (int index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
        if (atomic_load(&loop->failed))
            return;
        if (deadline_check(loop->deadline, &err) && loop->piece(loop->context, index, thread, &err))
            continue;
        if (!atomic_exchange(&loop->failed, true))
            *loop->err = err;
    }
}

bool parallel_for(int threads, int count, parallel_piece *piece, void *context,
                  const struct deadline *deadline, struct error *err)
{
    struct loop loop = {piece, context, deadline, err, count, 0, false};
    if (threads <= 1 || count <= 1) {
        take_pieces(&loop, 0);
    } else {
        /* The team keeps its size even for few pieces: libgomp ends the threads that one lacks. */
#pragma omp parallel num_threads(threads)
        take_pieces(&loop, omp_get_thread_num());
    }
    return !atomic_load(&loop.failed);
}
