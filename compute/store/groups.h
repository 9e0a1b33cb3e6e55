/* The stored images that are in memory, and what they take. Unless noted, the lock is held. */
#pragma once

#include <pthread.h>

#include "compute/base/list.h"
#include "compute/store/lease.h"
#include "compute/store/stored_image.h"

struct group {
    char name[NAME_SIZE]; /* First, so that a group is its own key. */
    struct link link;
    double last_used;
    double use_saved_at;         /* When the disk was last told of a use; 0 for never. */
    struct stored_image *images; /* By name. */
    int count, capacity;
    int reserved;           /* Places for the images of changes that are not yet published. */
    int pins;               /* While it has any, it stays in memory. */
    enum group_part loaded; /* Without a disk, all. */
    size_t bytes;
};

/* New revisions, or with none a deletion. */
struct change {
    struct group *group;
    char deleted[NAME_SIZE]; /* Empty for the whole group. */
    /* It owns these. Once it is published, they are the ones that have left the group. */
    struct stored_image *images;
    int count;
};

/* Whatever leaves the store is released after the lock, as that may free much, on a device too. */
struct groups {
    pthread_mutex_t lock;
    size_t budget;
    double ttl;
    bool has_disk;      /* So a group may leave memory to make room. */
    void *tree;         /* For tsearch(). */
    struct link by_use; /* The longest unused group first. */
    size_t bytes;       /* Shared pixels count once. A load counts from its start. */
    int image_count;
    uint64_t unload_count;
    atomic_size_t held_bytes; /* As `bytes`, but for LISTING_HELD. */
    size_t freed_bytes;       /* Since the heap was last trimmed. */
};

/* Takes the lock, and moves to `discarded` the groups that have expired or have no room. */
void groups_enter(struct groups *groups, struct link *discarded);

/* Adds to `discarded` likewise. */
void groups_make_room(struct groups *groups, struct link *discarded);

/* Gives up the lock, and releases the discarded groups. */
void groups_leave(struct groups *groups, struct link *discarded);

/* Likewise, and releases images that the store does not count. */
void groups_leave_and_release(struct groups *groups, struct link *discarded,
                              struct stored_image *images, int count);

/* NULL if it is not in memory. */
struct group *groups_find(struct groups *groups, const char *name);

/* Likewise, and it counts as a use. */
struct group *groups_use(struct groups *groups, const char *name);

/* Uses the group, or adds an empty one, and keeps it until it is unpinned. NULL: out of memory. */
struct group *groups_pin(struct groups *groups, const char *name);
void groups_unpin(struct groups *groups, struct group *group, struct link *discarded);

/* For a group without pins. */
void groups_discard(struct groups *groups, struct group *group, struct link *discarded);

/* NULL if there is none, or `group` is NULL. */
struct stored_image *group_find_image(const struct group *group, const char *name);

/* Counts a reader of the canvas in (1) or out (-1). */
void groups_hold(struct groups *groups, const struct canvas *canvas, int change);

/*
 * Counts new revisions in the place of the old, if they fit. Readers still see the old, until the
 * change is published or withdrawn. No other change may touch those names meanwhile.
 */
bool groups_admit(struct groups *groups, const struct change *change, struct error *err);
void groups_withdraw(struct groups *groups, const struct change *change);

/* A deletion is published without being admitted. It needs room for one in `images`. */
void groups_publish(struct groups *groups, struct change *change);

/* Takes what the group still lacks out of *images, which were read as far as `part`. */
void groups_install(struct groups *groups, struct group *group, enum group_part part,
                    struct stored_image **images, int *count);
