/* What the HTTP side counts, and the Prometheus text of that and of the engine. Any thread may
 * call. */
#pragma once

#include <pthread.h>

#include "api/origin/fetcher.h"
#include "api/parse/route.h"
#include "api/render/response.h"
#include "compute/engine/engine.h"

enum drop_reason { DROP_LIMIT, DROP_SLOW_REQUEST, DROP_SLOW_READER, DROP_GONE, DROP_REASONS };

struct metrics {
    /* The server keeps these two. */
    atomic_int connections;
    _Atomic uint64_t drops[DROP_REASONS];

    atomic_int in_flight;

    /* Private. */
    pthread_mutex_t lock;
    uint64_t received_bytes, sent_bytes;
    uint64_t errors[ERR_COUNT];
    struct route_series *series; /* One for each route, then one for each operation. */
    int series_count;
};

/* NULL when out of memory. */
struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

void metrics_count_request(struct metrics *metrics, const struct route *route,
                           const struct response *response, size_t received, double seconds);

/* What the text says beside the counts. */
struct daemon_state {
    struct engine *engine;
    const struct engine_settings *limits;
    int max_connections;
    bool is_ready;
    struct fetcher *fetcher;
    struct source_list sources;
};

/* NULL when out of memory. */
struct buffer *metrics_text(struct metrics *metrics, const struct daemon_state *daemon);
