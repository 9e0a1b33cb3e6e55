#include "compute/store/disk.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/base/thread.h"
#include "compute/store/load.h"
#include "compute/store/records.h"
#include "compute/store/save.h"

#define UPKEEP_SECONDS 1.0
#define SECONDS_AFTER_FAILED_UPKEEP 30.0
#define EXPIRIES_AT_ONCE 16
/* How long a load waits for other groups to fall out of use. Later loads wait behind it. */
#define ROOM_SECONDS 2.0

/* A group whose use the disk has yet to learn of. It may have left memory meanwhile. */
struct use {
    struct use *next;
    char group[NAME_SIZE];
};

struct disk {
    struct store_settings settings;
    struct groups *groups;
    struct saver saver;     /* The writer's. */
    struct database reader; /* The loader's. */
    pthread_t writer, loader;
    bool has_writer, has_loader;
    struct deadline life; /* Cancelled as it closes. */

    /* Under the groups' lock. */
    pthread_cond_t writer_wake, loader_wake;
    struct link writes, loads; /* Leases, the oldest first. */
    struct use *uses;
    bool is_expiring; /* No load may start, as it might read a group that is being deleted. */
    struct disk_status status;
};

struct load_quota {
    struct quota quota;
    struct disk *disk;
    const struct group *group;
};

struct expiry {
    struct disk *disk;
    int64_t used_before;
    char groups[EXPIRIES_AT_ONCE][NAME_SIZE];
    int count;
};

static struct store_lease *lease_at(struct link *link)
{
    return CONTAINER_OF(link, struct store_lease, link);
}

static void start_waiting(struct store_lease *lease, struct link *queue, pthread_cond_t *server)
{
    lease->is_waiting = true;
    list_append(queue, &lease->link);
    pthread_cond_signal(server);
}

void disk_load(struct disk *disk, struct store_lease *lease)
{
    start_waiting(lease, &disk->loads, &disk->loader_wake);
}

void disk_write(struct disk *disk, struct store_lease *lease)
{
    start_waiting(lease, &disk->writes, &disk->writer_wake);
}

static void stop_waiting(struct store_lease *lease)
{
    list_remove(&lease->link);
    /* The damage is in nothing that the client sent. */
    if (lease->err.code == ERR_DAMAGED_IMAGE)
        lease->err.code = ERR_INTERNAL;
    lease->is_waiting = false;
}

/* By how much the time of a group's last use may be out of date on disk. */
static double use_lag(const struct disk *disk)
{
    return disk->settings.keep > 0 ? fmin(60, disk->settings.keep / 16) : 60;
}

void disk_note_use(struct disk *disk, struct group *group)
{
    if (group->use_saved_at > 0 && group->last_used < group->use_saved_at + use_lag(disk))
        return;
    struct use *use = malloc(sizeof *use);
    if (!use)
        return;
    use->next = disk->uses;
    memcpy(use->group, group->name, NAME_SIZE);
    disk->uses = use;
    group->use_saved_at = group->last_used;
}

void disk_note_unpinned(struct disk *disk)
{
    if (!list_is_empty(&disk->loads))
        pthread_cond_signal(&disk->loader_wake);
}

struct disk_status disk_status(const struct disk *disk)
{
    return disk->status;
}

/* The loader. Its functions are called without the lock. */

static bool make_room(struct quota *quota, size_t total, struct error *err)
{
    const struct load_quota *load = CONTAINER_OF(quota, struct load_quota, quota);
    struct groups *groups = load->disk->groups;
    struct link discarded;
    groups_enter(groups, &discarded);
    size_t own = load->group->bytes + total;
    if (own <= groups->budget) {
        quota->granted = total;
        groups->bytes += total;
        double until = clock_now() + ROOM_SECONDS;
        do
            groups_make_room(groups, &discarded);
        while (groups->bytes > groups->budget &&
               clock_wait_until(&load->disk->loader_wake, &groups->lock, until));
    }
    bool fits = groups->bytes <= groups->budget;
    groups_leave(groups, &discarded);
    if (own > groups->budget)
        return fail(err, ERR_STORE_FULL,
                    "the group's images take %zu bytes; the limit is %zu (setting: store-memory). "
                    "Delete some, or raise it",
                    own, groups->budget);
    return fits || fail(err, ERR_OVERLOADED,
                        "other groups that are in use hold the memory that this one needs "
                        "(setting: store-memory)");
}

/* With the lock. Those that need less than `part` need not share its failure. */
static void end_loads(struct disk *disk, const struct group *group, enum group_part part,
                      const struct error *failure)
{
    for (struct link *at = disk->loads.next, *next; at != &disk->loads; at = next) {
        next = at->next;
        struct store_lease *lease = lease_at(at);
        if (lease->group != group)
            continue;
        if (lease->part <= group->loaded) {
            stop_waiting(lease);
        } else if (failure && lease->part >= part) {
            lease->err = *failure;
            stop_waiting(lease);
        }
    }
}

/* Unpins the group. */
static void load(struct disk *disk, struct group *group, enum group_part part)
{
    struct groups *groups = disk->groups;
    struct load_quota room = {{.extend = make_room}, disk, group};
    struct load_order order = {group->name, part == GROUP_PIXELS ? disk->settings.home : NULL,
                               &room.quota, &disk->life};
    struct stored_image *images;
    int count;
    struct error err;
    double start = clock_now();
    bool ok = load_group(&disk->reader, &order, &images, &count, &err);
    bool is_fault = !ok && (err.code == ERR_DAMAGED_IMAGE || err.code == ERR_INTERNAL);
    if (is_fault)
        log_error("store-dir: the group '%s' cannot be read: %s", group->name, err.detail);

    pthread_mutex_lock(&groups->lock);
    groups->bytes -= room.quota.granted;
    if (ok && count && order.home)
        histogram_add(&disk->status.loads, clock_now() - start);
    if (ok)
        groups_install(groups, group, count ? part : GROUP_PIXELS, &images, &count);
    disk->status.failures += is_fault;
    end_loads(disk, group, part, ok ? NULL : &err);
    struct link discarded;
    list_init(&discarded);
    groups_unpin(groups, group, &discarded);
    groups_leave_and_release(groups, &discarded, images, count);
    free(images);
    disk->settings.wake(disk->settings.wake_context);
}

static void *run_loader(void *argument)
{
    struct disk *disk = argument;
    pthread_mutex_t *lock = &disk->groups->lock;
    pthread_mutex_lock(lock);
    while (!disk->life.cancelled) {
        if (list_is_empty(&disk->loads) || disk->is_expiring) {
            pthread_cond_wait(&disk->loader_wake, lock);
            continue;
        }
        /* The lease may end meanwhile. The load goes on, so that a retry finds the group. */
        const struct store_lease *lease = lease_at(disk->loads.next);
        enum group_part part = lease->part;
        struct group *group = groups_pin(disk->groups, lease->group->name);
        pthread_mutex_unlock(lock);
        load(disk, group, part);
        pthread_mutex_lock(lock);
    }
    pthread_mutex_unlock(lock);
    return NULL;
}

/* The writer. Its functions are called without the lock too. */

static bool save_change(struct saver *saver, const struct change *change, struct error *err)
{
    const char *group = change->group->name;
    bool ok = change->count || save_deletion(saver, group, change->deleted, err);
    for (int i = 0; ok && i < change->count; i++)
        ok = save_image(saver, group, &change->images[i], err);
    return ok;
}

/* The changes of the leases from `first` up to `end`, in one transaction. */
static bool save_changes(struct disk *disk, struct link *first, const struct link *end,
                         struct error *err)
{
    double start = clock_now();
    bool ok = save_begin(&disk->saver, err);
    for (struct link *at = first; ok && at != end; at = at->next)
        ok = save_change(&disk->saver, lease_at(at)->change, err);
    if (!save_end(&disk->saver, ok, err))
        return false;
    pthread_mutex_lock(&disk->groups->lock);
    histogram_add(&disk->status.commits, clock_now() - start);
    pthread_mutex_unlock(&disk->groups->lock);
    return true;
}

static void save_alone(struct disk *disk, struct store_lease *lease)
{
    struct error err, ignored;
    bool ok = save_changes(disk, &lease->link, lease->link.next, &err);
    if (!ok && err.code == ERR_STORE_FULL && saver_compact(&disk->saver, &ignored))
        ok = save_changes(disk, &lease->link, lease->link.next, &err);
    if (ok)
        return;
    lease->err = err;
    if (err.code != ERR_STORE_FULL)
        log_error("store-dir: the group '%s' cannot be changed: %s", lease->group->name,
                  err.detail);
}

/* A change fails only if it fails by itself. */
static void write_batch(struct disk *disk, struct link *batch)
{
    struct error err;
    if (batch->next == batch->previous || !save_changes(disk, batch->next, batch, &err))
        for (struct link *at = batch->next; at != batch; at = at->next)
            save_alone(disk, lease_at(at));

    pthread_mutex_lock(&disk->groups->lock);
    while (!list_is_empty(batch)) {
        struct store_lease *lease = lease_at(batch->next);
        if (lease->err.code)
            groups_withdraw(disk->groups, lease->change);
        else
            groups_publish(disk->groups, lease->change);
        disk->status.changes += !lease->err.code;
        disk->status.failures += lease->err.code != ERR_NONE;
        stop_waiting(lease);
    }
    pthread_mutex_unlock(&disk->groups->lock);
    disk->settings.wake(disk->settings.wake_context);
}

static bool save_uses(struct disk *disk, struct error *err)
{
    pthread_mutex_lock(&disk->groups->lock);
    struct use *uses = disk->uses;
    disk->uses = NULL;
    pthread_mutex_unlock(&disk->groups->lock);
    if (!uses)
        return true;
    bool ok = save_begin(&disk->saver, err);
    for (struct use *use = uses, *next; use; use = next) {
        next = use->next;
        ok = ok && save_use(&disk->saver, use->group, err);
        free(use);
    }
    return save_end(&disk->saver, ok, err);
}

/* Only a sound record can condemn a group, and only if memory knows of no later use. */
static bool choose_expired(void *context, const char *name)
{
    struct expiry *expiry = context;
    struct disk *disk = expiry->disk;
    struct group_record record;
    struct error ignored;
    if (!group_read(&disk->saver.database, name, &record, &ignored) ||
        record.used >= expiry->used_before)
        return true;
    struct link discarded;
    groups_enter(disk->groups, &discarded);
    struct group *group = groups_find(disk->groups, name);
    if (!group || (!group->pins && group->last_used < clock_now() - disk->settings.keep)) {
        disk->is_expiring = true;
        snprintf(expiry->groups[expiry->count++], NAME_SIZE, "%s", name);
        if (group)
            groups_discard(disk->groups, group, &discarded);
    }
    groups_leave(disk->groups, &discarded);
    return expiry->count < EXPIRIES_AT_ONCE;
}

static bool expire_groups(struct disk *disk, bool *has_more, struct error *err)
{
    double age = disk->settings.keep + use_lag(disk);
    struct expiry expiry = {disk, milliseconds_now() - (int64_t)(age * 1000)};
    bool ok = groups_visit(&disk->saver.database, expiry.used_before, choose_expired, &expiry, err);
    if (!expiry.count)
        return ok;
    ok = save_begin(&disk->saver, err);
    for (int i = 0; ok && i < expiry.count; i++)
        ok = save_deletion(&disk->saver, expiry.groups[i], "", err);
    ok = save_end(&disk->saver, ok, err);
    for (int i = 0; ok && i < expiry.count; i++)
        log_info("store-keep: deleted the unused group '%s'", expiry.groups[i]);
    *has_more = expiry.count == EXPIRIES_AT_ONCE;

    pthread_mutex_lock(&disk->groups->lock);
    disk->status.expiries += ok ? (uint64_t)expiry.count : 0;
    disk->is_expiring = false;
    pthread_cond_signal(&disk->loader_wake);
    pthread_mutex_unlock(&disk->groups->lock);
    return ok;
}

/* One short step of it. Returns the seconds until the next. */
static double keep_up(struct disk *disk, bool is_idle)
{
    struct error err;
    bool has_more = false;
    if (save_uses(disk, &err) &&
        (disk->settings.keep <= 0 || expire_groups(disk, &has_more, &err)) &&
        (is_idle && !has_more ? saver_shrink(&disk->saver, &has_more, &err)
                              : saver_checkpoint(&disk->saver, false, &err)))
        return has_more ? 0 : UPKEEP_SECONDS;
    log_warning("store-dir: its upkeep has failed: %s", err.detail);
    return SECONDS_AFTER_FAILED_UPKEEP;
}

static void *run_writer(void *argument)
{
    struct disk *disk = argument;
    pthread_mutex_t *lock = &disk->groups->lock;
    struct error ignored;
    double next_upkeep = 0, last_write = clock_now();
    for (bool is_closing = false; !is_closing;) {
        struct link batch;
        list_init(&batch);
        size_t bytes = store_dir_bytes(&disk->saver.dir);
        pthread_mutex_lock(lock);
        disk->status.bytes = bytes;
        while (list_is_empty(&disk->writes) && !disk->life.cancelled &&
               clock_wait_until(&disk->writer_wake, lock, next_upkeep))
            continue;
        list_insert_after(&disk->writes, &batch);
        list_remove(&disk->writes);
        is_closing = disk->life.cancelled;
        pthread_mutex_unlock(lock);

        if (!list_is_empty(&batch)) {
            write_batch(disk, &batch);
            /* If this fails, the log still has everything, and the upkeep will report it. */
            saver_checkpoint(&disk->saver, false, &ignored);
            last_write = clock_now();
        }
        if (!is_closing && clock_now() >= next_upkeep) {
            double pause = keep_up(disk, clock_now() >= last_write + UPKEEP_SECONDS);
            next_upkeep = clock_now() + pause;
        }
    }
    save_uses(disk, &ignored);
    return NULL;
}

struct disk *disk_open(const struct store_settings *settings, struct groups *groups,
                       struct error *err)
{
    struct disk *disk = malloc(sizeof *disk);
    if (!disk) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *disk = (struct disk){*settings, groups, .life.at = INFINITY,
                          .writer_wake = PTHREAD_COND_INITIALIZER,
                          .loader_wake = PTHREAD_COND_INITIALIZER};
    list_init(&disk->writes);
    list_init(&disk->loads);
    if (saver_open(&disk->saver, settings->dir, STORE_DIR_SERVE, settings->disk, err) &&
        database_open(&disk->reader, disk->saver.dir.file, err) &&
        (disk->has_writer = thread_start(&disk->writer, "store writer", run_writer, disk, err)) &&
        (disk->has_loader = thread_start(&disk->loader, "store loader", run_loader, disk, err)))
        return disk;
    disk_close(disk);
    return NULL;
}

void disk_close(struct disk *disk)
{
    if (!disk)
        return;
    pthread_mutex_lock(&disk->groups->lock);
    disk->life.cancelled = true;
    pthread_cond_signal(&disk->writer_wake);
    pthread_cond_signal(&disk->loader_wake);
    pthread_mutex_unlock(&disk->groups->lock);
    if (disk->has_loader)
        pthread_join(disk->loader, NULL);
    if (disk->has_writer)
        pthread_join(disk->writer, NULL);
    database_close(&disk->reader);
    saver_close(&disk->saver);
    free(disk);
}
