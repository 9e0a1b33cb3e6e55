#include "compute/base/parallel.h"

#include <omp.h>

/* libgomp keeps one team for each calling thread, so what describes it is per thread too. */
static _Thread_local struct {
    int size;
    const atomic_int *share;
} team;

struct loop {
    parallel_piece *piece;
    void *context;
    const struct deadline *deadline;
    struct error *err;
    const atomic_int *share;
    int threads, count;
    atomic_int next;
    atomic_bool failed;
};

static bool may_work(const struct loop *loop, int thread)
{
    if (thread == 0)
        return true;
    return thread < loop->threads && (!loop->share || thread < atomic_load(loop->share));
}

static void take_pieces(struct loop *loop, int thread)
{
    struct error err;
    while (may_work(loop, thread)) {
        int index = atomic_fetch_add(&loop->next, 1);
        if (index >= loop->count || atomic_load(&loop->failed))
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
    struct loop loop = {piece, context, deadline, err, team.share, threads, count, 0, false};
    if (threads <= 1 || count <= 1) {
        take_pieces(&loop, 0);
    } else {
        /* The team never shrinks: libgomp would end the spare threads, and start them again. */
        if (team.size < threads)
            team.size = threads;
#pragma omp parallel num_threads(team.size)
        take_pieces(&loop, omp_get_thread_num());
    }
    return !atomic_load(&loop.failed);
}

void parallel_follow(const atomic_int *share)
{
    team.share = share;
}
