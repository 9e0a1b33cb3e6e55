/* Confining a change of the picture to a mask. */
#pragma once

#include "compute/plan/plan.h"

/*
 * Mixes plan->current with the picture that it was made from, which has the same size, and narrows
 * plan->touched to the mask. The result has the channels of both and the finer type of the two.
 */
bool plan_mask(struct plan *plan, struct masking masking, struct error *err);
