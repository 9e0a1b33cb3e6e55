/* The JSON of the operations that answer with something other than a picture. */
#pragma once

#include "compute/plan/findings.h"

/* The text, with a newline after it. NULL when out of memory. */
struct buffer *findings_json(const struct findings *findings, struct buffer_pool *pool);
