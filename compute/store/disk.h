/*
 * The two threads that keep the groups in step with the store's folder. The loader reads groups.
 * The writer makes changes durable, all that are waiting in one transaction, and only then
 * publishes them. Unless noted, the groups' lock is held.
 */
#pragma once

#include "compute/store/groups.h"
#include "compute/store/settings.h"

/* Without the lock. It reads nothing of the images. */
struct disk *disk_open(const struct store_settings *settings, struct groups *groups,
                       struct error *err);

/* Without the lock, once no lease is left. Accepts NULL. */
void disk_close(struct disk *disk);

/* Has the lease wait until its part of its group is loaded. */
void disk_load(struct disk *disk, struct store_lease *lease);

/* Has the lease wait until its change is published, or withdrawn. */
void disk_write(struct disk *disk, struct store_lease *lease);

/* Keeps the group from store-keep. */
void disk_note_use(struct disk *disk, struct group *group);

/* For a load that waits for memory. */
void disk_note_unpinned(struct disk *disk);

struct disk_status disk_status(const struct disk *disk);
