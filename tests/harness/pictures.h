#pragma once

#include "compute/plan/source.h"
#include "tests/harness/random.h"

/* Patches of noise, of extreme values, of flat colour and of ramps. It exits on failure. */
struct source *random_picture(struct random *random, struct buffer_pool *pool, struct shape shape);
