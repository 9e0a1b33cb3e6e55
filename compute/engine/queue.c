/* The lines in which attempts wait. */
#include "compute/engine/state.h"

void station_init(struct station *station)
{
    *station = (struct station){0};
    list_init(&station->line);
}

static bool goes_before(const struct ticket *a, const struct ticket *b)
{
    return a->urgent != b->urgent ? a->urgent : a->number < b->number;
}

void station_enqueue(struct station *station, struct attempt *attempt, double seconds)
{
    struct link *place = station->line.previous;
    while (place != &station->line &&
           goes_before(attempt->ticket, CONTAINER_OF(place, struct attempt, link)->ticket))
        place = place->previous;
    list_insert_after(place, &attempt->link);
    attempt->waits_at = station;
    attempt->expected_seconds = seconds;
    attempt->waiting_since = clock_now();
    station->waiting++;
    station->waiting_seconds += seconds;
}

void station_dequeue(struct attempt *attempt)
{
    struct station *station = attempt->waits_at;
    list_remove(&attempt->link);
    attempt->waits_at = NULL;
    attempt->waited_seconds += clock_now() - attempt->waiting_since;
    station->waiting--;
    /* Starting afresh keeps rounding errors from adding up. */
    station->waiting_seconds =
        station->waiting ? station->waiting_seconds - attempt->expected_seconds : 0;
}

struct attempt *station_first(const struct station *station)
{
    return station->waiting ? CONTAINER_OF(station->line.next, struct attempt, link) : NULL;
}

double station_wait(const struct station *station, int servers)
{
    if (station->busy + station->waiting < servers)
        return 0;
    /* Of n servers at unrelated points of their work, the first is free after 1 / (n + 1) of it. */
    double until_one_is_free =
        station->busy ? station->busy_seconds / station->busy / (station->busy + 1) : 0;
    return until_one_is_free + station->waiting_seconds / servers;
}
