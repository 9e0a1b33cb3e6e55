/* The JSON documents that say what this daemon has. Each is NULL when out of memory. */
#pragma once

#include "api/origin/settings.h"
#include "api/parse/brushes.h"
#include "compute/engine/engine.h"

struct buffer *describe_ops(struct buffer_pool *pool);
struct buffer *describe_brushes(const struct brushes *brushes, struct buffer_pool *pool);
struct buffer *describe_sources(const struct origin_settings *settings, struct buffer_pool *pool);
struct buffer *describe_devices(struct engine *engine, struct buffer_pool *pool);

const char *device_state_name(enum device_state state);
const char *stage_name(enum job_stage stage);
