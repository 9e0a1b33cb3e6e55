/* Work that stores the layers of an OpenRaster file. */
#pragma once

#include "compute/job/work.h"

/*
 * For a JOB_PUT without a name, whose request has `read.most_layers`. The file of its one output is
 * a struct packed_stack without the layers' files.
 */
extern const struct work_class unpack_work;
