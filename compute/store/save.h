/* One thread at a time changes the store's file, in transactions, within the folder's limit. */
#pragma once

#include "compute/store/store_dir.h"
#include "compute/store/stored_image.h"

struct saver {
    struct store_dir dir;
    struct database database;
    size_t limit;
    int64_t last_node; /* It never goes back, as memory may remember a node that was rolled back. */

    /* Of the open transaction. */
    int64_t first_pages;
    size_t room, written;
};

/* Close it even if this fails. */
bool saver_open(struct saver *saver, const char *path, enum store_dir_use use, size_t limit,
                struct error *err);
void saver_close(struct saver *saver);

/* Call save_end() even if this fails. */
bool save_begin(struct saver *saver, struct error *err);

/* With `ok`, makes the changes durable. Otherwise, or if that fails, it drops them all. */
bool save_end(struct saver *saver, bool ok, struct error *err);

/* Writes those of its tiles that the disk lacks, and frees those that only its namesake had. */
bool save_image(struct saver *saver, const char *group, struct stored_image *image,
                struct error *err);

/* With an empty name, of the whole group, however damaged its records are. */
bool save_deletion(struct saver *saver, const char *group, const char *name, struct error *err);

/* Notes that the group, if there is one, was used just now. */
bool save_use(struct saver *saver, const char *group, struct error *err);

/* The rest are for between transactions. */

/* Moves the log into the file if it has grown long; or with `at_once`, if there is any. */
bool saver_checkpoint(struct saver *saver, bool at_once, struct error *err);

/* Gives a few megabytes of free pages back to the file system, and says whether more are left. */
bool saver_shrink(struct saver *saver, bool *has_more, struct error *err);

/* Gives back all of them. */
bool saver_compact(struct saver *saver, struct error *err);

/* The time as in struct group_record. */
int64_t milliseconds_now(void);
