#include "compute/store/save.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "compute/store/records.h"

#define MAX_LOG_BYTES (4 * MIB)
/* This share of the limit is kept for the log of a deletion, and for what the estimates miss. */
#define SPARE_SHARE 16
#define ROW_BYTES 128 /* At most, for a node. */
#define MAX_TREE_LEVELS 11

/* The change of one group. */
struct saving {
    struct saver *saver;
    struct database *database;
    const char *group;
    struct group_record record;
    struct error *err;
};

int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static size_t log_limit(const struct saver *saver)
{
    return min_size(MAX_LOG_BYTES, saver->limit / SPARE_SHARE);
}

bool saver_open(struct saver *saver, const char *path, enum store_dir_use use, size_t limit,
                struct error *err)
{
    *saver = (struct saver){.limit = limit};
    /* A file that was restored from a backup may not be in WAL mode yet. */
    char settings[256];
    snprintf(settings, sizeof settings,
             "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
             "PRAGMA journal_size_limit = %zu",
             log_limit(saver));
    return store_dir_open(&saver->dir, path, use, &saver->database, err) &&
           database_script(&saver->database, settings, err) &&
           last_node_read(&saver->database, &saver->last_node, err);
}

void saver_close(struct saver *saver)
{
    database_close(&saver->database);
    store_dir_close(&saver->dir);
}

static bool count_pages(struct saver *saver, int64_t *pages, struct error *err)
{
    return database_number(&saver->database, "PRAGMA page_count", pages, err);
}

static bool count_free_pages(struct saver *saver, int64_t *pages, struct error *err)
{
    return database_number(&saver->database, "PRAGMA freelist_count", pages, err);
}

bool save_begin(struct saver *saver, struct error *err)
{
    int64_t free_pages = 0;
    if (!database_run(&saver->database, QUERY("BEGIN IMMEDIATE", ""), err) ||
        !count_pages(saver, &saver->first_pages, err) || !count_free_pages(saver, &free_pages, err))
        return false;
    /* What is written goes into the log, and into the file too, where it takes free pages first. */
    size_t usable = saver->limit - saver->limit / SPARE_SHARE;
    size_t left = usable - min_size(usable, store_dir_bytes(&saver->dir));
    saver->room = min_size(left, (left + (size_t)free_pages * STORE_PAGE_BYTES) / 2);
    saver->written = 0;
    return true;
}

static bool commit(struct saver *saver, struct error *err)
{
    return last_node_write(&saver->database, saver->last_node, err) &&
           database_run(&saver->database, QUERY("COMMIT", ""), err);
}

/*
 * After a failed sync the log may still hold the whole transaction, and a restart would find it.
 * The next one overwrites its beginning.
 */
static void overwrite_failed_commit(struct saver *saver)
{
    struct error ignored;
    saver->last_node++;
    if (!save_begin(saver, &ignored) || !commit(saver, &ignored))
        database_roll_back(&saver->database);
}

bool save_end(struct saver *saver, bool ok, struct error *err)
{
    int64_t pages = 0;
    /* A log that cannot be emptied into the file would stop deletions too, on a full disk. */
    ok = ok && count_pages(saver, &pages, err) &&
         (pages <= saver->first_pages ||
          database_allocate(&saver->database, (size_t)pages * STORE_PAGE_BYTES, err));
    bool is_committed = ok && commit(saver, err);
    database_roll_back(&saver->database);
    if (ok && !is_committed)
        overwrite_failed_commit(saver);
    return is_committed;
}

static bool take_room(struct saving *saving, size_t bytes)
{
    struct saver *saver = saving->saver;
    saver->written += bytes;
    return saver->written <= saver->room ||
           fail(saving->err, ERR_STORE_FULL,
                "the stored images would take more than %zu bytes on disk (setting: store-disk). "
                "Delete some",
                saver->limit);
}

/* Gives node *id one more use. If it is gone, or damaged, *id becomes 0. */
static bool reuse_node(struct saving *saving, int64_t *id)
{
    struct node_record node;
    if (!*id)
        return true;
    if (!node_read(saving->database, saving->group, *id, &node, saving->err)) {
        *id = 0;
        return saving->err->code == ERR_DAMAGED_IMAGE;
    }
    node.uses++;
    return node_write(saving->database, saving->group, &node, saving->err);
}

/* Nothing that a damaged node names is touched, as it might be another image's. */
static bool release_node(struct saving *saving, int64_t id, int levels)
{
    struct node_record node;
    if (!id || !levels)
        return true;
    if (!node_read(saving->database, saving->group, id, &node, saving->err))
        return saving->err->code == ERR_DAMAGED_IMAGE;
    if (--node.uses > 0)
        return node_write(saving->database, saving->group, &node, saving->err);
    saving->record.bytes -= node.size;
    bool ok = node_erase(saving->database, &node, saving->err);
    for (int i = 0; ok && i < 4; i++)
        ok = release_node(saving, node.children[i], levels - 1);
    return ok;
}

static bool add_node(struct saving *saving, struct node_record node, int64_t *id)
{
    *id = node.id = ++saving->saver->last_node;
    node.uses = 1;
    return take_room(saving, ROW_BYTES) &&
           node_write(saving->database, saving->group, &node, saving->err);
}

static bool add_leaf(struct saving *saving, struct bytes data, int64_t *id)
{
    saving->record.bytes += (int64_t)data.size;
    /* Up to half a page stays empty beside a blob. */
    return take_room(saving, data.size + STORE_PAGE_BYTES / 2) &&
           add_node(saving, (struct node_record){.size = (int64_t)data.size}, id) &&
           blob_write(saving->database, saving->group, *id, data, saving->err);
}

static bool save_tiles(struct saving *saving, struct tile_node *tree)
{
    if (!tree)
        return true;
    if (!reuse_node(saving, &tree->disk_node))
        return false;
    if (tree->disk_node)
        return true;
    struct bytes pixels = {tree->pixels, tree->bytes - sizeof *tree};
    if (pixels.size)
        return add_leaf(saving, pixels, &tree->disk_node);
    struct node_record branch = {0};
    for (int i = 0; i < 4; i++) {
        if (!save_tiles(saving, tree->children[i]))
            return false;
        branch.children[i] = tree->children[i] ? tree->children[i]->disk_node : 0;
    }
    return add_node(saving, branch, &tree->disk_node);
}

/* Cuts a square of the picture's tiles into a tree. `scratch` holds one tile. */
static bool save_picture(struct saving *saving, const struct image *picture, struct rect square,
                         uint8_t *scratch, int64_t *id)
{
    struct rect area = tiles_area(picture->shape, square);
    if (rect_is_empty(area))
        return true;
    if (square.width == 1) {
        struct shape tile = shape_of_part(picture->shape, area);
        copy_rows(scratch, shape_row_bytes(tile), image_at(picture, area.x, area.y),
                  picture->stride, shape_row_bytes(tile), tile.height);
        return add_leaf(saving, (struct bytes){scratch, shape_bytes(tile)}, id);
    }
    struct node_record branch = {0};
    for (int i = 0; i < 4; i++)
        if (!save_picture(saving, picture, tiles_quarter(square, i), scratch, &branch.children[i]))
            return false;
    return add_node(saving, branch, id);
}

static bool save_ground(struct saving *saving, struct ground *ground)
{
    if (!reuse_node(saving, &ground->disk_node))
        return false;
    uint8_t scratch[TILE_SIDE * TILE_SIDE * MAX_PIXEL_BYTES];
    return ground->disk_node || !ground->image.buffer ||
           save_picture(saving, &ground->image, tiles_root(ground->image.shape), scratch,
                        &ground->disk_node);
}

static bool save_profile(struct saving *saving, struct bytes profile, int64_t *id)
{
    return reuse_node(saving, id) && (*id || !profile.size || add_leaf(saving, profile, id));
}

static bool release_image(struct saving *saving, const struct image_record *image)
{
    return release_node(saving, image->profile, 1) &&
           release_node(saving, image->ground, MAX_TREE_LEVELS) &&
           release_node(saving, image->tiles, MAX_TREE_LEVELS);
}

static bool begin_group(struct saving *saving, struct saver *saver, const char *group,
                        struct error *err)
{
    *saving = (struct saving){saver, &saver->database, group, .err = err};
    return group_read(saving->database, group, &saving->record, err);
}

static bool end_group(struct saving *saving)
{
    saving->record.used = milliseconds_now();
    return saving->record.image_count
               ? group_write(saving->database, saving->group, &saving->record, saving->err)
               : group_erase(saving->database, saving->group, saving->err);
}

bool save_image(struct saver *saver, const char *group, struct stored_image *image,
                struct error *err)
{
    const struct canvas *canvas = image->canvas;
    struct saving saving;
    struct image_record old;
    if (!begin_group(&saving, saver, group, err) || !take_room(&saving, 4 * ROW_BYTES) ||
        !image_read(saving.database, group, image->info.name, &old, err) ||
        !save_profile(&saving, buffer_bytes(canvas->source.profile), &image->profile_node) ||
        !save_ground(&saving, canvas->ground) || !save_tiles(&saving, canvas->tiles))
        return false;
    struct image_record record = {
        .info = image->info,
        .resolution = canvas->source.resolution,
        .profile = image->profile_node,
        .ground = canvas->ground->disk_node,
        .tiles = canvas->tiles ? canvas->tiles->disk_node : 0,
    };
    memcpy(record.color, canvas->ground->color_row, sizeof record.color);
    saving.record.image_count += !*old.info.name;
    return image_write(saving.database, group, &record, err) && release_image(&saving, &old) &&
           end_group(&saving);
}

static bool delete_group(struct saver *saver, const char *group, struct error *err)
{
    struct saving saving = {saver, &saver->database, group, .err = err};
    struct image_record *images;
    int count;
    bool ok = images_read(saving.database, group, &images, &count, err);
    for (int i = 0; ok && i < count; i++)
        ok = release_image(&saving, &images[i]);
    free(images);
    return ok && group_erase(saving.database, group, err);
}

bool save_deletion(struct saver *saver, const char *group, const char *name, struct error *err)
{
    if (!*name)
        return delete_group(saver, group, err);
    struct saving saving;
    struct image_record old;
    if (!begin_group(&saving, saver, group, err) ||
        !image_read(saving.database, group, name, &old, err))
        return false;
    saving.record.image_count -= *old.info.name != '\0';
    return image_erase(saving.database, group, name, err) && release_image(&saving, &old) &&
           end_group(&saving);
}

bool save_use(struct saver *saver, const char *group, struct error *err)
{
    struct saving saving;
    if (!begin_group(&saving, saver, group, err))
        return err->code == ERR_DAMAGED_IMAGE;
    return !saving.record.image_count || end_group(&saving);
}

bool saver_checkpoint(struct saver *saver, bool at_once, struct error *err)
{
    size_t bytes = saver->database.log_pages * STORE_PAGE_BYTES;
    if (bytes <= (at_once ? 0 : log_limit(saver)))
        return true;
    /* A log of the usual length keeps its blocks, which makes the next syncs cheaper. */
    return database_checkpoint(&saver->database, bytes > 2 * log_limit(saver), err);
}

bool saver_shrink(struct saver *saver, bool *has_more, struct error *err)
{
    int64_t free_pages = 0, step = (int64_t)(log_limit(saver) / 2 / STORE_PAGE_BYTES) + 1;
    if (!count_free_pages(saver, &free_pages, err))
        return false;
    *has_more = free_pages > step;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%d)", (int)step);
    return (!free_pages || database_script(&saver->database, sql, err)) &&
           saver_checkpoint(saver, !*has_more, err);
}

bool saver_compact(struct saver *saver, struct error *err)
{
    bool ok = saver_checkpoint(saver, true, err), has_more = true;
    while (ok && has_more)
        ok = saver_shrink(saver, &has_more, err);
    return ok;
}
