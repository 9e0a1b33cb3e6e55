/* Fetches from all the sources. Any thread may call. */
#pragma once

#include "api/origin/fetch.h"
#include "api/origin/settings.h"

/* The most files and sockets that fetching holds open. */
int fetcher_descriptors(const struct origin_settings *settings);

/* The settings and the engine must outlive it. `memory` is the engine's budget. */
struct fetcher *fetcher_open(const struct origin_settings *settings, struct engine *engine,
                             size_t memory, int max_connections, struct error *err);

/* Never blocks. After a refusal (ERR_OVERLOADED), `done` is not called. */
bool fetcher_start(struct fetcher *fetcher, struct fetch *fetch, struct error *err);

/* Of the source with that index in the settings. */
struct source_status fetcher_status(struct fetcher *fetcher, int source);

/* Waits for the fetches that are out, and ends the threads. Files may still be released. */
void fetcher_stop(struct fetcher *fetcher);

/* Both accept NULL. */
void fetcher_free(struct fetcher *fetcher);
