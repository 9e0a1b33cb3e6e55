#include "compute/store/store.h"

#include <inttypes.h>
#include <malloc.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "compute/plan/plan.h"
#include "compute/store/canvas.h"

/* What an image costs beside its pixels, so that blank ones cannot be stored without end. */
#define ENTRY_BYTES KIB
#define BYTES_BETWEEN_TRIMS (16 * MIB)

struct group {
    char name[NAME_SIZE]; /* First, so that a group is its own key. */
    struct link link;
    double last_used;
    struct stored_image *images; /* By name. */
    int count, capacity;
};

/* Whatever leaves the store is released after the lock, as that may free much, on a device too. */
struct store {
    pthread_mutex_t lock;
    size_t budget;
    double ttl;
    void *groups;       /* A tsearch() tree. */
    struct link by_use; /* The longest unused group first. */
    struct store_usage usage;
    atomic_size_t held_bytes; /* As usage.bytes, but for LISTING_HELD. */
    size_t freed_bytes;       /* Since the heap was last trimmed. */
    uint64_t epoch;           /* Random, so that no later process repeats a revision. */
    uint64_t commits;
};

struct store *store_new(size_t budget, double ttl)
{
    struct store *store = malloc(sizeof *store);
    if (!store)
        return NULL;
    *store = (struct store){.budget = budget, .ttl = ttl};
    pthread_mutex_init(&store->lock, NULL);
    list_init(&store->by_use);
    if (getrandom(&store->epoch, sizeof store->epoch, GRND_NONBLOCK) != sizeof store->epoch)
        store->epoch = (uint64_t)time(NULL) << 32 ^ (uint64_t)(clock_now() * 1e9);
    return store;
}

static void stored_image_release(struct stored_image *image)
{
    canvas_release(image->canvas);
    open_edit_release(image->open_edit);
    *image = (struct stored_image){0};
}

static struct stored_image retain_image(const struct stored_image *image)
{
    return (struct stored_image){image->info, canvas_retain(image->canvas),
                                 open_edit_retain(image->open_edit)};
}

static void hold(struct store *store, const struct canvas *canvas, size_t other_bytes, int change)
{
    size_t bytes = other_bytes + canvas_list(canvas, LISTING_HELD, change);
    store->held_bytes += change > 0 ? bytes : -bytes;
    store->freed_bytes += change > 0 ? 0 : bytes;
}

/*
 * Tiles come from the heap, which keeps freed pages for itself, while the next images may lie in
 * buffers or in another thread's heap. So after much has been freed, the caller is to trim it.
 */
static bool unlock_and_ask_for_trim(struct store *store)
{
    bool due = store->freed_bytes >= BYTES_BETWEEN_TRIMS;
    if (due)
        store->freed_bytes = 0;
    pthread_mutex_unlock(&store->lock);
    return due;
}

/* Counts an image into (1) or out of (-1) the usage. */
static void account(struct store *store, const struct stored_image *image, int change)
{
    if (!image->canvas)
        return;
    size_t bytes = ENTRY_BYTES + buffer_bytes(image->canvas->source.profile).size +
                   (image->open_edit ? image->open_edit->bytes : 0);
    hold(store, image->canvas, bytes, change);
    bytes += canvas_list(image->canvas, LISTING_STORED, change);
    store->usage.bytes += change > 0 ? bytes : -bytes;
    store->usage.images += change;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Finding a group counts as using it. */
static struct group *use_group(struct store *store, const char *name)
{
    struct group **found = tfind(name, &store->groups, compare_names);
    if (!found)
        return NULL;
    (*found)->last_used = clock_now();
    list_remove(&(*found)->link);
    list_append(&store->by_use, &(*found)->link);
    return *found;
}

static struct group *add_group(struct store *store, const char *name)
{
    struct group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    snprintf(group->name, sizeof group->name, "%s", name);
    if (!tsearch(group, &store->groups, compare_names)) {
        free(group);
        return NULL;
    }
    group->last_used = clock_now();
    list_append(&store->by_use, &group->link);
    return group;
}

static void discard_group(struct store *store, struct group *group, struct link *discarded)
{
    for (int i = 0; i < group->count; i++)
        account(store, &group->images[i], -1);
    tdelete(group, &store->groups, compare_names);
    list_remove(&group->link);
    list_append(discarded, &group->link);
}

/* Takes the lock and discards what has expired. */
static void enter(struct store *store, struct link *discarded)
{
    list_init(discarded);
    pthread_mutex_lock(&store->lock);
    double oldest_kept = clock_now() - store->ttl;
    while (!list_is_empty(&store->by_use)) {
        struct group *group = CONTAINER_OF(store->by_use.next, struct group, link);
        if (group->last_used > oldest_kept)
            break;
        discard_group(store, group, discarded);
    }
}

/* Releases the discarded groups, and `replaced`, which may be NULL. */
static void leave(struct store *store, struct link *discarded, struct stored_image *replaced)
{
    bool trims = unlock_and_ask_for_trim(store);
    if (replaced)
        stored_image_release(replaced);
    for (struct link *at = discarded->next, *next; at != discarded; at = next) {
        next = at->next;
        struct group *group = CONTAINER_OF(at, struct group, link);
        for (int i = 0; i < group->count; i++)
            stored_image_release(&group->images[i]);
        free(group->images);
        free(group);
    }
    if (trims)
        malloc_trim(0);
}

void store_expire(struct store *store)
{
    struct link discarded;
    enter(store, &discarded);
    leave(store, &discarded, NULL);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    store->ttl = -1;
    store_expire(store);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

/* Where the name is in the group, or would be. */
static int place_of(const struct group *group, const char *name)
{
    int low = 0, high = group->count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (strcmp(group->images[middle].info.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct stored_image *find_image(const struct group *group, const char *name)
{
    if (!group)
        return NULL;
    int place = place_of(group, name);
    bool found = place < group->count && strcmp(group->images[place].info.name, name) == 0;
    return found ? &group->images[place] : NULL;
}

/* A zeroed slot in the name's place. NULL when out of memory. */
static struct stored_image *add_image(struct group *group, const char *name)
{
    if (group->count == group->capacity) {
        int capacity = max_int(2, group->capacity * 2);
        struct stored_image *images = reallocarray(group->images, (size_t)capacity, sizeof *images);
        if (!images)
            return NULL;
        group->images = images;
        group->capacity = capacity;
    }
    int place = place_of(group, name);
    struct stored_image *slot = &group->images[place];
    memmove(slot + 1, slot, (size_t)(group->count++ - place) * sizeof *slot);
    *slot = (struct stored_image){0};
    return slot;
}

static void remove_image(struct group *group, struct stored_image *slot)
{
    group->count--;
    memmove(slot, slot + 1, (size_t)(group->images + group->count - slot) * sizeof *slot);
}

void store_snapshot(struct store *store, const char *group_name, struct stored_image *images,
                    int count)
{
    struct link discarded;
    enter(store, &discarded);
    const struct group *group = use_group(store, group_name);
    for (int i = 0; i < count; i++) {
        const struct stored_image *found = find_image(group, images[i].info.name);
        if (found) {
            images[i] = retain_image(found);
            hold(store, found->canvas, 0, 1);
        }
    }
    leave(store, &discarded, NULL);
}

void store_release(struct store *store, struct stored_image *images, int count)
{
    pthread_mutex_lock(&store->lock);
    for (int i = 0; i < count; i++)
        if (images[i].canvas)
            hold(store, images[i].canvas, 0, -1);
    bool trims = unlock_and_ask_for_trim(store);
    for (int i = 0; i < count; i++)
        stored_image_release(&images[i]);
    if (trims)
        malloc_trim(0);
}

size_t store_overdraft(const struct store *store)
{
    return max_size(store->held_bytes, store->budget) - store->budget;
}

bool fail_no_stored_image(struct error *err, const char *group, const char *name)
{
    return fail(err, ERR_NOT_FOUND,
                "the group '%s' has no image '%s': it was never stored, was deleted, or expired "
                "(setting: store-ttl)",
                group, name);
}

/* The new one first, so that what the two share never leaves the count. */
static void exchange(struct store *store, const struct stored_image *old,
                     const struct stored_image *image)
{
    account(store, image, 1);
    account(store, old, -1);
    if (old->open_edit && image->open_edit) /* Two pieces of a stroke share nearly all. */
        store->freed_bytes -= min_size(old->open_edit->bytes, image->open_edit->bytes);
}

static bool replace(struct store *store, struct stored_image *slot, struct stored_image *image,
                    struct stored_image *old, struct error *err)
{
    exchange(store, slot, image);
    size_t bytes = store->usage.bytes;
    if (bytes > store->budget) {
        exchange(store, image, slot);
        return fail(err, ERR_STORE_FULL,
                    "the stored images would take %zu bytes; the limit is %zu (setting: "
                    "store-memory). Delete some, or let them expire",
                    bytes, store->budget);
    }
    image->info.shape = image->canvas->source.shape;
    snprintf(image->info.revision, sizeof image->info.revision, "%016" PRIx64 "-%" PRIu64,
             store->epoch, ++store->commits);
    *old = *slot;
    *slot = retain_image(image);
    return true;
}

static bool create(struct store *store, struct group *group, struct stored_image *image,
                   struct error *err)
{
    struct stored_image none, *slot = group ? add_image(group, image->info.name) : NULL;
    if (!slot)
        return fail_no_memory(err);
    if (replace(store, slot, image, &none, err))
        return true;
    remove_image(group, slot);
    return false;
}

bool store_commit(struct store *store, const char *group_name, struct stored_image *image,
                  bool may_create, bool *created, struct error *err)
{
    struct link discarded;
    enter(store, &discarded);
    struct group *group = use_group(store, group_name);
    if (!group && may_create)
        group = add_group(store, group_name);
    struct stored_image old = {0}, *slot = find_image(group, image->info.name);
    *created = !slot;
    bool ok = slot         ? replace(store, slot, image, &old, err)
              : may_create ? create(store, group, image, err)
                           : fail_no_stored_image(err, group_name, image->info.name);
    if (group && !group->count)
        discard_group(store, group, &discarded);
    leave(store, &discarded, &old);
    return ok;
}

void store_delete(struct store *store, const char *group_name, const char *name)
{
    struct link discarded;
    enter(store, &discarded);
    struct group *group = use_group(store, group_name);
    struct stored_image old = {0}, *slot = find_image(group, name);
    if (slot) {
        old = *slot;
        account(store, &old, -1);
        remove_image(group, slot);
    }
    if (group && (!*name || !group->count))
        discard_group(store, group, &discarded);
    leave(store, &discarded, &old);
}

bool store_list(struct store *store, const char *group_name, struct arena *arena,
                struct stored_info **images, int *count, struct error *err)
{
    struct link discarded;
    enter(store, &discarded);
    const struct group *group = use_group(store, group_name);
    *count = group ? group->count : 0;
    *images = arena_alloc(arena, (size_t)*count * sizeof **images);
    for (int i = 0; *images && i < *count; i++)
        (*images)[i] = group->images[i].info;
    leave(store, &discarded, NULL);
    return *images || fail_no_memory(err);
}

struct store_usage store_usage(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    struct store_usage usage = store->usage;
    pthread_mutex_unlock(&store->lock);
    return usage;
}
