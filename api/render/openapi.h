/* The OpenAPI document: openapi.json, filled in from the tables of operations, options and errors.
 */
#pragma once

#include "compute/base/buffer.h"

/* NULL when out of memory. */
struct buffer *describe_openapi(bool needs_token, struct buffer_pool *pool);
