/* What waits for a resource and what it is serving, with the time that both should take. */
#pragma once

#include <stdint.h>

#include "compute/base/list.h"

struct queue_entry {
    struct link link;
    struct queue *queue; /* The one that it waits in, or NULL. */
    bool urgent;
    uint64_t order;
    double seconds;
};

/* Urgent entries come first, and then the lowest `order`. */
struct queue {
    struct link entries;
    int waiting, busy;
    double waiting_seconds, busy_seconds;
};

void queue_init(struct queue *queue);

bool queue_entry_precedes(const struct queue_entry *a, const struct queue_entry *b);

void queue_add(struct queue *queue, struct queue_entry *entry);
void queue_remove(struct queue_entry *entry);

/* The one after `entry`, or for NULL the first. NULL if there is none. */
struct queue_entry *queue_next(const struct queue *queue, const struct queue_entry *entry);

/* Counts an entry into (1) or out of (-1) those that are being served. */
void queue_count_busy(struct queue *queue, const struct queue_entry *entry, int change);

/* Seconds until a newcomer would be served. */
double queue_wait(const struct queue *queue, int servers);
