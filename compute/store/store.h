/*
 * Stored images by group and name, within a budget. Any thread may call, each call is atomic, and
 * none waits for the disk. The store does not order the changes of an image: its caller lets one go
 * on at a time.
 *
 * With a folder, memory holds only the groups in use. A job takes a lease on its group, and goes on
 * once that has stopped waiting. A change makes the lease wait again, until it is durable; only
 * then do readers see it. Without a folder, a lease claims nothing and never waits.
 */
#pragma once

#include "compute/base/arena.h"
#include "compute/store/lease.h"
#include "compute/store/settings.h"
#include "compute/store/stored_image.h"

struct store *store_open(const struct store_settings *settings, struct error *err);

/* Once no lease is left. Accepts NULL. */
void store_close(struct store *store);

/* Has that part of the group loaded. The lease was zeroed, and must not move until it has ended. */
void store_lease_begin(struct store *store, struct store_lease *lease, const char *group,
                       enum group_part part);

/* It may be waiting for a load, but not for a change. Ending it again does nothing. */
void store_lease_end(struct store *store, struct store_lease *lease);

/*
 * Fills in, as of one moment, those of `images` that exist. Each has its info.name set. They count
 * as held until store_release(), even if they are replaced.
 */
void store_snapshot(struct store *store, const char *group, struct stored_image *images, int count);
void store_release(struct store *store, struct stored_image *images, int count);

/*
 * Makes the canvas and the open edit of each image the next revision of its info.name, all or none,
 * and completes its info. The names differ. Without `may_create`, they must exist. A lease, which
 * is for GROUP_PIXELS, serves one change.
 */
bool store_commit(struct store *store, struct store_lease *lease, const char *group,
                  struct stored_image *images, int count, bool may_create, bool *created,
                  struct error *err);

/* With an empty name, the whole group. With a name, the lease is for GROUP_LIST. */
bool store_delete(struct store *store, struct store_lease *lease, const char *group,
                  const char *name, struct error *err);

/* A group's images, by name, in `arena`. */
bool store_list(struct store *store, const char *group, struct arena *arena,
                struct stored_info **images, int *count, struct error *err);

/* Frees the groups that have expired. They cannot be found in memory even before that. */
void store_expire(struct store *store);

struct store_usage store_usage(struct store *store);

/* By how much the revisions that jobs hold take the store past its budget. No lock. */
size_t store_overdraft(const struct store *store);

/* Whether the image of a snapshot exists, with pixels if it `needs_pixels`; else says why not. */
bool store_check_image(const struct store *store, const char *group,
                       const struct stored_image *image, bool needs_pixels, struct error *err);
