#include "compute/store/groups.h"

#include <malloc.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/plan/plan.h"
#include "compute/store/canvas.h"

/* What an image costs beside its pixels, so that blank ones cannot be stored without end. */
#define ENTRY_BYTES KIB
#define BYTES_BETWEEN_TRIMS (16 * MIB)

static void count_held(struct groups *groups, size_t bytes, int change)
{
    groups->held_bytes += change > 0 ? bytes : -bytes;
    groups->freed_bytes += change > 0 ? 0 : bytes;
}

void groups_hold(struct groups *groups, const struct canvas *canvas, int change)
{
    if (canvas)
        count_held(groups, canvas_list(canvas, LISTING_HELD, change), change);
}

/* Counts an image into (1) or out of (-1) the usage. Images of two groups share no pixels. */
static void account(struct groups *groups, struct group *group, const struct stored_image *image,
                    int change)
{
    if (!stored_image_exists(image))
        return;
    const struct canvas *canvas = image->canvas;
    size_t bytes = ENTRY_BYTES + (canvas ? buffer_bytes(canvas->source.profile).size : 0) +
                   (image->open_edit ? image->open_edit->bytes : 0);
    count_held(groups, bytes, change);
    groups_hold(groups, canvas, change);
    bytes += canvas ? canvas_list(canvas, LISTING_STORED, change) : 0;
    group->bytes += change > 0 ? bytes : -bytes;
    groups->bytes += change > 0 ? bytes : -bytes;
    groups->image_count += change;
}

static void account_all(struct groups *groups, struct group *group, int change)
{
    for (int i = 0; i < group->count; i++)
        account(groups, group, &group->images[i], change);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct group *groups_find(struct groups *groups, const char *name)
{
    struct group **found = tfind(name, &groups->tree, compare_names);
    return found ? *found : NULL;
}

static struct group *mark_used(struct groups *groups, struct group *group)
{
    if (group) {
        group->last_used = clock_now();
        list_remove(&group->link);
        list_append(&groups->by_use, &group->link);
    }
    return group;
}

struct group *groups_use(struct groups *groups, const char *name)
{
    return mark_used(groups, groups_find(groups, name));
}

static struct group *add_group(struct groups *groups, const char *name)
{
    struct group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    snprintf(group->name, sizeof group->name, "%s", name);
    list_init(&group->link);
    group->loaded = groups->has_disk ? GROUP_NOTHING : GROUP_PIXELS;
    if (tsearch(group, &groups->tree, compare_names))
        return group;
    free(group);
    return NULL;
}

struct group *groups_pin(struct groups *groups, const char *name)
{
    struct group *group = groups_find(groups, name);
    group = mark_used(groups, group ? group : add_group(groups, name));
    if (group)
        group->pins++;
    return group;
}

void groups_discard(struct groups *groups, struct group *group, struct link *discarded)
{
    account_all(groups, group, -1);
    tdelete(group, &groups->tree, compare_names);
    list_remove(&group->link);
    list_append(discarded, &group->link);
}

void groups_unpin(struct groups *groups, struct group *group, struct link *discarded)
{
    mark_used(groups, group);
    if (--group->pins == 0 && !group->count)
        groups_discard(groups, group, discarded);
}

void groups_make_room(struct groups *groups, struct link *discarded)
{
    double oldest_kept = clock_now() - groups->ttl;
    for (struct link *at = groups->by_use.next, *next; at != &groups->by_use; at = next) {
        next = at->next;
        struct group *group = CONTAINER_OF(at, struct group, link);
        if (group->last_used > oldest_kept && !(groups->has_disk && groups->bytes > groups->budget))
            break;
        if (!group->pins) {
            groups->unload_count += group->loaded == GROUP_PIXELS;
            groups_discard(groups, group, discarded);
        }
    }
}

void groups_enter(struct groups *groups, struct link *discarded)
{
    list_init(discarded);
    pthread_mutex_lock(&groups->lock);
    groups_make_room(groups, discarded);
}

void groups_leave_and_release(struct groups *groups, struct link *discarded,
                              struct stored_image *images, int count)
{
    /*
     * Tiles come from the heap, which keeps freed pages for itself, while the next images may lie
     * in buffers or in another thread's heap. So it is trimmed after much has been freed.
     */
    bool trims = (count || !list_is_empty(discarded)) && groups->freed_bytes >= BYTES_BETWEEN_TRIMS;
    if (trims)
        groups->freed_bytes = 0;
    pthread_mutex_unlock(&groups->lock);
    stored_images_release(images, count);
    for (struct link *at = discarded->next, *next; at != discarded; at = next) {
        next = at->next;
        struct group *group = CONTAINER_OF(at, struct group, link);
        stored_images_release(group->images, group->count);
        free(group->images);
        free(group);
    }
    if (trims)
        malloc_trim(0);
}

void groups_leave(struct groups *groups, struct link *discarded)
{
    groups_leave_and_release(groups, discarded, NULL, 0);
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

struct stored_image *group_find_image(const struct group *group, const char *name)
{
    if (!group)
        return NULL;
    int place = place_of(group, name);
    bool found = place < group->count && strcmp(group->images[place].info.name, name) == 0;
    return found ? &group->images[place] : NULL;
}

static bool reserve_places(struct group *group, int more)
{
    int needed = group->count + group->reserved + more;
    if (needed > group->capacity) {
        int capacity = max_int(needed, group->capacity * 2);
        struct stored_image *images = reallocarray(group->images, (size_t)capacity, sizeof *images);
        if (!images)
            return false;
        group->images = images;
        group->capacity = capacity;
    }
    group->reserved += more;
    return true;
}

/* The image of that name, or else a zeroed one in its place, which has been reserved. */
static struct stored_image *find_or_add_image(struct group *group, const char *name)
{
    struct stored_image *slot = group_find_image(group, name);
    if (slot)
        return slot;
    int place = place_of(group, name);
    slot = &group->images[place];
    memmove(slot + 1, slot, (size_t)(group->count++ - place) * sizeof *slot);
    *slot = (struct stored_image){0};
    return slot;
}

/* The new one first, so that what the two share never leaves the count. */
static void exchange(struct groups *groups, struct group *group, const struct stored_image *old,
                     const struct stored_image *image)
{
    account(groups, group, image, 1);
    account(groups, group, old, -1);
    if (old->open_edit && image->open_edit) /* Two pieces of a stroke share nearly all. */
        groups->freed_bytes -= min_size(old->open_edit->bytes, image->open_edit->bytes);
}

static const struct stored_image *replaced_by(const struct change *change, int index)
{
    static const struct stored_image none;
    const struct stored_image *slot =
        group_find_image(change->group, change->images[index].info.name);
    return slot ? slot : &none;
}

bool groups_admit(struct groups *groups, const struct change *change, struct error *err)
{
    struct group *group = change->group;
    if (!reserve_places(group, change->count))
        return fail_no_memory(err);
    size_t before = group->bytes;
    for (int i = 0; i < change->count; i++)
        exchange(groups, group, replaced_by(change, i), &change->images[i]);
    /* With a disk the other groups make room, each as soon as no job uses it. */
    size_t bytes = groups->has_disk ? group->bytes : groups->bytes;
    if (bytes <= groups->budget || group->bytes <= before)
        return true;
    groups_withdraw(groups, change);
    return fail(err, ERR_STORE_FULL,
                "the %s images would take %zu bytes; the limit is %zu (setting: store-memory). "
                "Delete some%s",
                groups->has_disk ? "group's" : "stored", bytes, groups->budget,
                groups->has_disk ? "" : ", or let them expire");
}

void groups_withdraw(struct groups *groups, const struct change *change)
{
    for (int i = 0; i < change->count; i++)
        exchange(groups, change->group, &change->images[i], replaced_by(change, i));
    change->group->reserved -= change->count;
}

static void delete_all(struct groups *groups, struct change *change)
{
    struct group *group = change->group;
    account_all(groups, group, -1);
    free(change->images);
    change->images = group->images;
    change->count = group->count;
    group->images = NULL;
    group->count = group->capacity = 0;
    group->loaded = GROUP_PIXELS;
}

static void delete_one(struct groups *groups, struct change *change)
{
    struct group *group = change->group;
    struct stored_image *slot = group_find_image(group, change->deleted);
    if (!slot)
        return;
    account(groups, group, slot, -1);
    change->images[change->count++] = *slot;
    group->count--;
    memmove(slot, slot + 1, (size_t)(group->images + group->count - slot) * sizeof *slot);
}

void groups_publish(struct groups *groups, struct change *change)
{
    if (!change->count) {
        (*change->deleted ? delete_one : delete_all)(groups, change);
        return;
    }
    for (struct stored_image *image = change->images; image < change->images + change->count;
         image++) {
        struct stored_image *slot = find_or_add_image(change->group, image->info.name), old = *slot;
        *slot = *image;
        *image = old;
    }
    change->group->reserved -= change->count;
}

void groups_install(struct groups *groups, struct group *group, enum group_part part,
                    struct stored_image **images, int *count)
{
    if (group->loaded >= part)
        return;
    account_all(groups, group, -1);
    if (group->loaded == GROUP_NOTHING) {
        group->images = *images;
        group->count = group->capacity = *count;
        *images = NULL;
        *count = 0;
    }
    /* A listed group may have lost images during the load. Nothing else changes without pixels. */
    for (int i = 0; i < *count; i++) {
        struct stored_image *slot = group_find_image(group, (*images)[i].info.name);
        if (slot) {
            *slot = (*images)[i];
            (*images)[i] = (struct stored_image){0};
        }
    }
    account_all(groups, group, 1);
    group->loaded = part;
}
