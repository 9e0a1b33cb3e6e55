/* Work that changes the store. */
#pragma once

#include "compute/job/work.h"

/* For a PUT or an edit, which makes a new revision and may answer with a view of the change. */
extern const struct work_class edit_work;

extern const struct work_class delete_work;
