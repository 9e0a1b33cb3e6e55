#include "compute/store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "compute/base/clock.h"
#include "compute/store/canvas.h"
#include "compute/store/disk.h"

struct store {
    struct groups groups; /* Its lock covers the rest too. */
    struct disk *disk;    /* NULL without a folder. */
    /* Random, so that no later process repeats a revision, even on a restored backup. */
    uint64_t epoch;
    uint64_t commits;
};

struct store *store_open(const struct store_settings *settings, struct error *err)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *store = (struct store){
        {PTHREAD_MUTEX_INITIALIZER, settings->memory, settings->ttl, settings->dir != NULL}};
    list_init(&store->groups.by_use);
    if (getrandom(&store->epoch, sizeof store->epoch, GRND_NONBLOCK) != sizeof store->epoch)
        store->epoch = (uint64_t)time(NULL) << 32 ^ (uint64_t)(clock_now() * 1e9);
    if (!settings->dir || (store->disk = disk_open(settings, &store->groups, err)))
        return store;
    store_close(store);
    return NULL;
}

void store_expire(struct store *store)
{
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    groups_leave(&store->groups, &discarded);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    disk_close(store->disk);
    store->groups.ttl = -1;
    store_expire(store);
    pthread_mutex_destroy(&store->groups.lock);
    free(store);
}

void store_lease_begin(struct store *store, struct store_lease *lease, const char *group,
                       enum group_part part)
{
    if (!store->disk)
        return;
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    list_init(&lease->link);
    lease->part = part;
    lease->group = groups_pin(&store->groups, group);
    if (!lease->group)
        (void)fail_no_memory(&lease->err);
    else if (lease->group->loaded < part)
        disk_load(store->disk, lease);
    groups_leave(&store->groups, &discarded);
}

/* As groups_leave(), and frees the change, which may be NULL. */
static void leave_and_free(struct store *store, struct link *discarded, struct change *change)
{
    struct stored_image *images = change ? change->images : NULL;
    groups_leave_and_release(&store->groups, discarded, images, change ? change->count : 0);
    free(images);
    free(change);
}

void store_lease_end(struct store *store, struct store_lease *lease)
{
    if (!lease->group)
        return;
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    list_remove(&lease->link);
    if (lease->group->count && !lease->change)
        disk_note_use(store->disk, lease->group);
    groups_unpin(&store->groups, lease->group, &discarded);
    groups_make_room(&store->groups, &discarded);
    disk_note_unpinned(store->disk);
    lease->group = NULL;
    leave_and_free(store, &discarded, lease->change);
}

void store_snapshot(struct store *store, const char *group_name, struct stored_image *images,
                    int count)
{
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    const struct group *group = groups_use(&store->groups, group_name);
    for (int i = 0; i < count; i++) {
        const struct stored_image *found = group_find_image(group, images[i].info.name);
        if (found) {
            images[i] = stored_image_retain(found);
            groups_hold(&store->groups, found->canvas, 1);
        }
    }
    groups_leave(&store->groups, &discarded);
}

void store_release(struct store *store, struct stored_image *images, int count)
{
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    for (int i = 0; i < count; i++)
        groups_hold(&store->groups, images[i].canvas, -1);
    groups_leave_and_release(&store->groups, &discarded, images, count);
}

size_t store_overdraft(const struct store *store)
{
    return max_size(store->groups.held_bytes, store->groups.budget) - store->groups.budget;
}

static bool fail_no_image(const struct store *store, const char *group, const char *name,
                          struct error *err)
{
    return fail(err, ERR_NOT_FOUND,
                "the group '%s' has no image '%s': it was never stored, was deleted, or expired "
                "(setting: %s)",
                group, name, store->disk ? "store-keep" : "store-ttl");
}

bool store_check_image(const struct store *store, const char *group,
                       const struct stored_image *image, bool needs_pixels, struct error *err)
{
    if (!stored_image_exists(image))
        return fail_no_image(store, group, image->info.name, err);
    return image->canvas || !needs_pixels ||
           fail(err, ERR_INTERNAL,
                "the store is damaged: the image '%s' of the group '%s' cannot be read. Replace "
                "or delete it, or restore store-dir from a backup",
                image->info.name, group);
}

/* With room for that many images, and at least one. NULL when out of memory. */
static struct change *change_new(int count)
{
    struct change *change = calloc(1, sizeof *change);
    if (change && (change->images = calloc((size_t)max_int(count, 1), sizeof *change->images)))
        return change;
    free(change);
    return NULL;
}

/* Gives up the lock, the change and its group's pin. */
static void finish_change(struct store *store, struct store_lease *lease, struct change *change,
                          bool is_admitted, struct link *discarded)
{
    bool waits = is_admitted && store->disk;
    if (waits) {
        lease->change = change;
        disk_write(store->disk, lease);
    } else if (is_admitted) {
        groups_publish(&store->groups, change);
    }
    if (change->group)
        groups_unpin(&store->groups, change->group, discarded);
    leave_and_free(store, discarded, waits ? NULL : change);
}

/* An edit or a copy has the very same profile as the image that it was made from. */
static int64_t find_profile_node(const struct group *group, const struct buffer *profile)
{
    for (int i = 0; profile && i < group->count; i++)
        if (group->images[i].canvas && group->images[i].canvas->source.profile == profile)
            return group->images[i].profile_node;
    return 0;
}

static void add_revision(struct store *store, struct change *change, struct stored_image *image)
{
    const struct source *source = &image->canvas->source;
    image->info.shape = source->shape;
    snprintf(image->info.revision, sizeof image->info.revision, "%016" PRIx64 "-%" PRIu64,
             store->epoch, ++store->commits);
    image->profile_node = store->disk ? find_profile_node(change->group, source->profile) : 0;
    change->images[change->count++] = stored_image_retain(image);
}

bool store_commit(struct store *store, struct store_lease *lease, const char *group,
                  struct stored_image *images, int count, bool may_create, bool *created,
                  struct error *err)
{
    *created = false;
    if (!count) /* A change without images would be a deletion. */
        return true;
    struct change *change = change_new(count);
    if (!change)
        return fail_no_memory(err);
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    change->group = groups_pin(&store->groups, group);
    bool ok = change->group || fail_no_memory(err);
    for (int i = 0; ok && i < count; i++) {
        *created |= !group_find_image(change->group, images[i].info.name);
        ok = may_create || !*created || fail_no_image(store, group, images[i].info.name, err);
        add_revision(store, change, &images[i]);
    }
    ok = ok && groups_admit(&store->groups, change, err);
    finish_change(store, lease, change, ok, &discarded);
    return ok;
}

bool store_delete(struct store *store, struct store_lease *lease, const char *group,
                  const char *name, struct error *err)
{
    struct change *change = change_new(0);
    if (!change)
        return fail_no_memory(err);
    snprintf(change->deleted, sizeof change->deleted, "%s", name);
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    change->group = groups_pin(&store->groups, group);
    bool ok = change->group || fail_no_memory(err);
    finish_change(store, lease, change, ok, &discarded);
    return ok;
}

bool store_list(struct store *store, const char *group_name, struct arena *arena,
                struct stored_info **images, int *count, struct error *err)
{
    struct link discarded;
    groups_enter(&store->groups, &discarded);
    const struct group *group = groups_use(&store->groups, group_name);
    *count = group ? group->count : 0;
    *images = arena_alloc(arena, (size_t)*count * sizeof **images);
    for (int i = 0; *images && i < *count; i++)
        (*images)[i] = group->images[i].info;
    groups_leave(&store->groups, &discarded);
    return *images || fail_no_memory(err);
}

struct store_usage store_usage(struct store *store)
{
    struct groups *groups = &store->groups;
    pthread_mutex_lock(&groups->lock);
    struct store_usage usage = {groups->bytes, groups->image_count, groups->unload_count};
    if (store->disk)
        usage.disk = disk_status(store->disk);
    pthread_mutex_unlock(&groups->lock);
    return usage;
}
