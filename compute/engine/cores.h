/*
 * Fair shares of the cores. Tasks fall into classes by length, each with a queue, and the class
 * that has had the least time goes next. So short tasks do not wait for long ones, and any number
 * of them leave the long ones their share.
 *
 * When all cores are busy, that class may still start one task, and the class that has had the
 * most then pauses one of its own. This file only decides. One thread at a time.
 */
#pragma once

#include "compute/engine/queue.h"

/* High priority, and then tasks of up to 1 ms, 4 ms, 16 ms and so on. */
#define CORE_CLASSES 9

struct cores {
    int limit;
    struct queue queues[CORE_CLASSES];
    double used[CORE_CLASSES]; /* Seconds. Only their differences mean anything. */
};

void cores_init(struct cores *cores, int limit);

int core_class(double seconds, bool urgent);

/* Of all classes together. */
int cores_busy(const struct cores *cores);
int cores_waiting(const struct cores *cores);

/* Counts time that a task of that class has had. */
void cores_charge(struct cores *cores, int class, double seconds);

/* The entry that may have a core now, or NULL. */
struct queue_entry *cores_next(const struct cores *cores);

/* Whether a running task of that class should pause. */
bool cores_should_pause(const struct cores *cores, int class);
