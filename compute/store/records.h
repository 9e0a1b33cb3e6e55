/*
 * The tables of docs/store-format.md, a row at a time. All of it is a promise to later releases:
 * tests/e2e/store-v1 must go on opening. The caller holds a transaction.
 */
#pragma once

#include "compute/base/resolution.h"
#include "compute/store/canvas.h"
#include "compute/store/database.h"
#include "compute/store/stored_image.h"

#define STORE_VERSION 1
#define STORE_PAGE_BYTES 4096

/* A reader gives zeroes where there is no row. */
struct group_record {
    int64_t used; /* In milliseconds since 1970. */
    int64_t image_count;
    int64_t bytes; /* Of its blobs. */
};

struct image_record {
    struct stored_info info;
    struct resolution resolution;
    uint8_t color[MAX_PIXEL_BYTES]; /* One pixel. */
    int64_t profile, ground, tiles; /* Nodes, or 0. */
};

/* A leaf, which has a blob of the same id, or else a branch. */
struct node_record {
    int64_t id;
    int64_t uses;
    int64_t size; /* Of the blob; 0 for a branch. */
    int64_t children[4];
};

/* Writes an empty store into an empty file. */
bool records_create(struct database *database, struct error *err);

/* That this is a store, of a version that is known. It takes the same time for any size. */
bool records_check(struct database *database, struct error *err);

/* No node has had a higher id. */
bool last_node_read(struct database *database, int64_t *id, struct error *err);
bool last_node_write(struct database *database, int64_t id, struct error *err);

bool group_read(struct database *database, const char *group, struct group_record *record,
                struct error *err);
bool group_write(struct database *database, const char *group, const struct group_record *record,
                 struct error *err);

/* With the rows of its images, but not their nodes. */
bool group_erase(struct database *database, const char *group, struct error *err);

/* Calls `visit` with the names of the groups that were last used before then, the oldest first. */
bool groups_visit(struct database *database, int64_t used_before,
                  bool (*visit)(void *context, const char *group), void *context,
                  struct error *err);

bool image_read(struct database *database, const char *group, const char *name,
                struct image_record *record, struct error *err);
bool image_write(struct database *database, const char *group, const struct image_record *record,
                 struct error *err);
bool image_erase(struct database *database, const char *group, const char *name, struct error *err);

/* A group's images, by name; a damaged row is left zeroed. Free *records even if this fails. */
bool images_read(struct database *database, const char *group, struct image_record **records,
                 int *count, struct error *err);

/* A node that is missing, or belongs to another group, counts as damage. */
bool node_read(struct database *database, const char *group, int64_t id, struct node_record *record,
               struct error *err);
bool node_write(struct database *database, const char *group, const struct node_record *record,
                struct error *err);

/* With its blob, but not its children. */
bool node_erase(struct database *database, const struct node_record *record, struct error *err);

/* Copies a blob of just that many rows. */
bool blob_read(struct database *database, const char *group, int64_t id, uint8_t *to, size_t stride,
               size_t row_bytes, int row_count, struct error *err);
bool blob_write(struct database *database, const char *group, int64_t id, struct bytes data,
                struct error *err);
