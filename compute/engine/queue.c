/* The lines in which attempts wait. */
#include "compute/engine/state.h"

void queue_init(struct queue *queue)
{
    *queue = (struct queue){0};
    list_init(&queue->line);
}

static bool goes_before(const struct queued_job *a, const struct queued_job *b)
{
    return a->urgent != b->urgent ? a->urgent : a->number < b->number;
}

void queue_add(struct queue *queue, struct attempt *attempt, double seconds)
{
    struct link *place = queue->line.previous;
    while (place != &queue->line &&
           goes_before(attempt->queued, CONTAINER_OF(place, struct attempt, link)->queued))
        place = place->previous;
    list_insert_after(place, &attempt->link);
    attempt->waits_at = queue;
    attempt->expected_seconds = seconds;
    attempt->waiting_since = clock_now();
    queue->waiting++;
    queue->waiting_seconds += seconds;
}

void queue_remove(struct attempt *attempt)
{
    struct queue *queue = attempt->waits_at;
    list_remove(&attempt->link);
    attempt->waits_at = NULL;
    attempt->waited_seconds += clock_now() - attempt->waiting_since;
    queue->waiting--;
    /* Starting afresh keeps rounding errors from adding up. */
    queue->waiting_seconds =
        queue->waiting ? queue->waiting_seconds - attempt->expected_seconds : 0;
}

struct attempt *queue_first(const struct queue *queue)
{
    return queue->waiting ? CONTAINER_OF(queue->line.next, struct attempt, link) : NULL;
}

double queue_wait(const struct queue *queue, int servers)
{
    if (queue->busy + queue->waiting < servers)
        return 0;
    /* Of n servers at unrelated points of their work, the first is free after 1 / (n + 1) of it. */
    double until_one_is_free =
        queue->busy ? queue->busy_seconds / queue->busy / (queue->busy + 1) : 0;
    return until_one_is_free + queue->waiting_seconds / servers;
}
