/* Work that stores nothing: a chain on a file or a stored image, and then each output. */
#pragma once

#include "compute/job/work.h"

extern const struct work_class process_work;

/* The shape of the first output of such work, once it is planned; else a zeroed one. */
struct shape process_output_shape(const struct work *work);
