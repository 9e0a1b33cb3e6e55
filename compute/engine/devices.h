/* Finding, opening and closing the devices. Each opens on a thread of its own, as it may hang. */
#pragma once

#include "compute/engine/state.h"

/* Both without the lock. The second is false if a thread is still stuck in a driver at `until`. */
bool devices_start(struct engine *engine, struct error *err);
bool devices_stop(struct engine *engine, double until);

/* Without the lock, once nothing uses them. */
void devices_close(struct engine *engine);

bool devices_are_starting(const struct engine *engine);
