#include "compute/engine/cores.h"

#include <math.h>
#include <stddef.h>

#define URGENT_CLASS 0
/* High priority gets this many shares, which still starves nobody. */
#define URGENT_WEIGHT 16
/* For each core: the most that a class can save up while it takes less than its share. */
#define CREDIT_SECONDS 0.01

void cores_init(struct cores *cores, int limit)
{
    *cores = (struct cores){limit};
    for (int i = 0; i < CORE_CLASSES; i++)
        queue_init(&cores->queues[i]);
}

int core_class(double seconds, bool urgent)
{
    if (urgent)
        return URGENT_CLASS;
    int class = 1;
    while (class < CORE_CLASSES - 1 && seconds > 1e-3 * (1 << 2 * (class - 1)))
        class += 1;
    return class;
}

int cores_busy(const struct cores *cores)
{
    int count = 0;
    for (int i = 0; i < CORE_CLASSES; i++)
        count += cores->queues[i].busy;
    return count;
}

int cores_waiting(const struct cores *cores)
{
    int count = 0;
    for (int i = 0; i < CORE_CLASSES; i++)
        count += cores->queues[i].waiting;
    return count;
}

void cores_charge(struct cores *cores, int class, double seconds)
{
    cores->used[class] += class == URGENT_CLASS ? seconds / URGENT_WEIGHT : seconds;
    double floor = cores->used[class] - CREDIT_SECONDS * cores->limit;
    for (int i = 0; i < CORE_CLASSES; i++)
        cores->used[i] = fmax(cores->used[i], floor);
}

/* The running class that has had the most; the longest of equals. */
static int most_served(const struct cores *cores)
{
    int most = -1;
    for (int i = 0; i < CORE_CLASSES; i++)
        if (cores->queues[i].busy && (most < 0 || cores->used[i] >= cores->used[most]))
            most = i;
    return most;
}

/* A longer class needs a clear claim, or the two would change places at every check. */
static bool may_displace(const struct cores *cores, int class, int running)
{
    double lead = class < running ? 0 : CREDIT_SECONDS * cores->limit / 2;
    return cores->used[class] + lead <= cores->used[running];
}

struct queue_entry *cores_next(const struct cores *cores)
{
    int least = -1, spare = cores->limit - cores_busy(cores);
    for (int i = 0; i < CORE_CLASSES; i++)
        if (cores->queues[i].waiting && (least < 0 || cores->used[i] < cores->used[least]))
            least = i;
    if (least < 0 || spare < 0 || (spare == 0 && !may_displace(cores, least, most_served(cores))))
        return NULL;
    return queue_next(&cores->queues[least], NULL);
}

bool cores_should_pause(const struct cores *cores, int class)
{
    return cores_busy(cores) > cores->limit && class == most_served(cores);
}
