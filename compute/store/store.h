/*
 * Stored images by group and name, within a budget. Any thread may call, and each call is atomic.
 * The store does not order the edits of an image: its caller lets one go on at a time.
 */
#pragma once

#include "compute/base/arena.h"
#include "compute/base/image.h"

#define NAME_SIZE 65 /* A group's or a stored image's, with its NUL. */
#define REVISION_SIZE 40

struct stored_info {
    char name[NAME_SIZE];
    struct shape shape;
    char revision[REVISION_SIZE];
};

/* One revision, with references of its own. A zeroed one stands for no image. */
struct stored_image {
    struct stored_info info;
    struct canvas *canvas;
    struct open_edit *open_edit; /* May be NULL. */
};

struct store_usage {
    size_t bytes; /* Shared pixels count once. */
    int images;
};

/* A group expires once it has gone unused for `ttl` seconds. NULL when out of memory. */
struct store *store_new(size_t budget, double ttl);

void store_free(struct store *store);

/*
 * Fills in, as of one moment, those of `images` that exist. Each has its info.name set. They count
 * as held until store_release(), even if they are replaced.
 */
void store_snapshot(struct store *store, const char *group, struct stored_image *images, int count);
void store_release(struct store *store, struct stored_image *images, int count);

/*
 * Makes the canvas and the open edit of `image` the next revision of info.name, and completes its
 * info. Without `may_create`, the name must exist. On failure nothing has changed.
 */
bool store_commit(struct store *store, const char *group, struct stored_image *image,
                  bool may_create, bool *created, struct error *err);

/* With an empty name, the whole group. */
void store_delete(struct store *store, const char *group, const char *name);

/* A group's images, by name, in `arena`. */
bool store_list(struct store *store, const char *group, struct arena *arena,
                struct stored_info **images, int *count, struct error *err);

/* Frees the groups that have expired. They cannot be found even before that. */
void store_expire(struct store *store);

struct store_usage store_usage(struct store *store);

/* By how much the replaced revisions that jobs hold take the store past its budget. No lock. */
size_t store_overdraft(const struct store *store);

/* Sets ERR_NOT_FOUND and is false. */
bool fail_no_stored_image(struct error *err, const char *group, const char *name);
