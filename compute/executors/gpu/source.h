/* An image in device memory as a plan's source. Only that device can read it. */
#pragma once

#include "compute/executors/gpu/gpu.h"
#include "compute/plan/source.h"

/* An upright sRGB source over a new reference to `image`. */
struct source *source_of_gpu_image(const struct gpu_image *image, struct error *err);

/* The image of such a source; an empty one for NULL. */
const struct gpu_image *gpu_image_of_source(const struct source *source);
