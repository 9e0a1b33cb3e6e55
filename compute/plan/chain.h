/* Turns a chain into a plan, by having each of its operations append steps. */
#pragma once

#include "compute/plan/plan.h"

/* How many times smaller than its full size the input of that chain may be decoded; 0 if it may
 * not. */
double chain_shrink(struct chain chain, const struct source *input);

/* The result may be either of them, or lie in `arena`. */
bool chain_join(struct arena *arena, struct chain first, struct chain second, struct chain *joined,
                struct error *err);

/* Plans `chain` on the upright `input`. Free the plan whether or not this succeeds. */
bool plan_build(struct plan *plan, const struct plan_env *env, struct source *input,
                struct chain chain, struct error *err);

/* Gives the plan its runner, and plans the calls that waited for one. */
bool plan_resume(struct plan *plan, struct runner *runner, struct error *err);

/* Gives an image that an operation names, upright and through its chain. plan->current stays. */
bool plan_open_image(struct plan *plan, struct image_ref ref, struct picture *picture,
                     struct error *err);
