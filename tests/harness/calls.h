#pragma once

#include <stdio.h>

#include "compute/ops/ops.h"
#include "kernels/geometry.h"
#include "tests/harness/random.h"

/* Writes a call of `op` as a JSON object, with arguments drawn from its parameter table alone. */
void write_random_call(FILE *out, struct random *random, const struct op *op, struct shape shape);
