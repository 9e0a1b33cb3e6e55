#include "compute/engine/queue.h"

#include "compute/base/util.h"

static struct queue_entry *entry_of(const struct link *link)
{
    return CONTAINER_OF(link, struct queue_entry, link);
}

/* Starting afresh with an empty set keeps rounding errors from adding up. */
static void count(int *number, double *seconds, const struct queue_entry *entry, int change)
{
    *number += change;
    *seconds = *number ? *seconds + change * entry->seconds : 0;
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){0};
    list_init(&queue->entries);
}

bool queue_entry_precedes(const struct queue_entry *a, const struct queue_entry *b)
{
    return a->urgent != b->urgent ? a->urgent : a->order < b->order;
}

void queue_add(struct queue *queue, struct queue_entry *entry)
{
    struct link *place = queue->entries.previous;
    while (place != &queue->entries && queue_entry_precedes(entry, entry_of(place)))
        place = place->previous;
    list_insert_after(place, &entry->link);
    entry->queue = queue;
    count(&queue->waiting, &queue->waiting_seconds, entry, 1);
}

void queue_remove(struct queue_entry *entry)
{
    count(&entry->queue->waiting, &entry->queue->waiting_seconds, entry, -1);
    list_remove(&entry->link);
    entry->queue = NULL;
}

struct queue_entry *queue_next(const struct queue *queue, const struct queue_entry *entry)
{
    const struct link *next = entry ? entry->link.next : queue->entries.next;
    return next == &queue->entries ? NULL : entry_of(next);
}

void queue_count_busy(struct queue *queue, const struct queue_entry *entry, int change)
{
    count(&queue->busy, &queue->busy_seconds, entry, change);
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
