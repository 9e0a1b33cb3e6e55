/* What happens when a device fails, stalls or hangs. */
#pragma once

#include "compute/engine/state.h"

bool is_device_error(enum error_code code);

/* `seconds` is how long the call should take. */
void driver_call_begin(struct device *device, struct driver_call *call, double seconds);
void driver_call_end(struct device *device, struct driver_call *call);

/* Takes a device out of service for good, with the reason. */
void device_retire(struct device *device, const char *why);

/* Without the lock: deals with worker->fault, on its lane. */
void device_recover(struct worker *worker);

/* Moves tasks off a device that has stalled or is lost, and retires one that hangs. */
void device_watch(struct device *device, double now);

/* Stops waiting for a search that hangs, so that the other executors can be ready. */
void discovery_watch(struct discovery *discovery, double now);
