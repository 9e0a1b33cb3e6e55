/* Which format an answer is written in. */
#pragma once

#include "compute/job/work.h"

/*
 * For the picture that a plan has made so far. `file` is the input, or NULL if that is no file.
 * Fitting the picture to the chosen format does not change the choice.
 */
const struct codec *choose_format(const struct work_order *order, const struct codec *asked,
                                  const struct file_source *file, const struct plan *plan);
