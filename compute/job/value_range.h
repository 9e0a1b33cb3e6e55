/* A file's f32 samples on their way into a format that holds only integers. */
#pragma once

#include "compute/job/file_source.h"
#include "compute/plan/plan.h"

/*
 * Plans that a file's integers keep their values, as u16. Returns in *limit the largest of the
 * file's values that `format` will hold, or 0 if none of them can be clipped.
 */
bool plan_value_range(struct plan *plan, const struct file_source *file, const struct codec *format,
                      float *limit, struct error *err);

/* Sets *found to whether a decoded file has a sample below 0 or above `limit`. */
bool find_clipped(const struct codec_env *env, struct file_source *file, float limit, bool *found,
                  struct error *err);
