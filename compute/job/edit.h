/* Work that changes the store. */
#pragma once

#include "compute/job/work.h"

/* For a PUT or an edit, which makes a new revision and may answer with a view of the change. */
extern const struct work_class edit_work;

extern const struct work_class delete_work, list_work;

/*
 * For a class's commit(), once: stores the images in the job's group, all or none, and completes
 * their infos. Each has a name of its own and a finished canvas, which the caller still releases.
 */
bool work_commit(struct work *work, struct stored_image *images, int count, struct error *err);
