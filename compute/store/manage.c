#include "compute/store/manage.h"

#include <stdlib.h>

#include "compute/store/load.h"
#include "compute/store/records.h"
#include "compute/store/save.h"

struct group_visit {
    struct database database;
    void (*visit)(const struct group_summary *group);
};

static bool fail_no_group(struct error *err, const char *group)
{
    return fail(err, ERR_NOT_FOUND, "the store has no group '%s'", group);
}

static bool summarize(void *context, const char *name)
{
    struct group_visit *visit = context;
    struct group_record record;
    struct error ignored;
    bool is_sound = group_read(&visit->database, name, &record, &ignored) && record.image_count;
    visit->visit(&(struct group_summary){name, !is_sound, record.image_count, record.bytes,
                                         record.used / 1000});
    return true;
}

bool store_dir_visit_groups(const char *path, void (*visit)(const struct group_summary *group),
                            struct error *err)
{
    struct store_dir dir;
    struct group_visit context = {.visit = visit};
    bool ok = store_dir_open(&dir, path, STORE_DIR_READ, &context.database, err) &&
              groups_visit(&context.database, INT64_MAX, summarize, &context, err);
    database_close(&context.database);
    store_dir_close(&dir);
    return ok;
}

bool store_dir_visit_images(const char *path, const char *group,
                            void (*visit)(const struct stored_info *image), struct error *err)
{
    struct store_dir dir;
    struct database database;
    struct stored_image *images = NULL;
    int count = 0;
    bool ok = store_dir_open(&dir, path, STORE_DIR_READ, &database, err) &&
              load_group(&database, &(struct load_order){group}, &images, &count, err) &&
              (count || fail_no_group(err, group));
    database_close(&database);
    store_dir_close(&dir);
    for (int i = 0; i < count; i++)
        visit(&images[i].info);
    free(images);
    return ok;
}

/* A damaged group is there to be deleted. */
static bool check_exists(struct database *database, const char *group, const char *name,
                         struct error *err)
{
    struct image_record image;
    if (*name)
        return image_read(database, group, name, &image, err) &&
               (*image.info.name ||
                fail(err, ERR_NOT_FOUND, "the group '%s' has no image '%s'", group, name));
    struct stored_image *images;
    int count;
    bool is_sound = load_group(database, &(struct load_order){group}, &images, &count, err);
    free(images);
    return is_sound ? count || fail_no_group(err, group) : err->code == ERR_DAMAGED_IMAGE;
}

bool store_dir_delete(const char *path, const char *group, const char *name, struct error *err)
{
    struct saver saver;
    bool ok =
        saver_open(&saver, path, STORE_DIR_CHANGE, SIZE_MAX, err) &&
        check_exists(&saver.database, group, name, err) &&
        save_end(&saver, save_begin(&saver, err) && save_deletion(&saver, group, name, err), err) &&
        saver_compact(&saver, err);
    saver_close(&saver);
    return ok;
}
