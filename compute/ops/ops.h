/* The table of operations. */
#pragma once

#include "compute/plan/op.h"

/* Every operation, in the manual's order; NULL ends the list. */
extern const struct op *const ops[];
