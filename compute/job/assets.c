#include "compute/job/assets.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "compute/base/log.h"
#include "compute/job/file_source.h"

struct asset {
    struct asset *next;
    struct canvas *canvas;
    char name[NAME_MAX + 1];
};

static struct buffer *read_file(struct buffer_pool *pool, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        set_error(err, ERR_NOT_FOUND, "it is not a file");
        return NULL;
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        set_error(err, ERR_NOT_FOUND, "%s", strerrordesc_np(errno));
        return NULL;
    }
    struct buffer *buffer = buffer_new(pool, (size_t)status.st_size, err);
    if (buffer)
        buffer->size = fread(buffer->data, 1, buffer->size, file);
    fclose(file);
    return buffer;
}

static struct canvas *load_canvas(const char *path, struct canvas_home *home,
                                  const struct codec_env *env, struct error *err)
{
    struct buffer *buffer = read_file(home->pool, path, err);
    if (!buffer)
        return NULL;
    struct file_source *file =
        file_source_new(env, (struct file){buffer_bytes(buffer), buffer}, (struct shape){0}, err);
    buffer_release(buffer);
    if (!file)
        return NULL;

    struct canvas *canvas =
        file_source_decode(file, env, err)
            ? canvas_of_image(home, file->source.pixels->class->image(file->source.pixels), err)
            : NULL;
    if (canvas && canvas_finish(canvas, file->source.profile, NULL, err)) {
        canvas->source.orientation = file->source.orientation;
    } else {
        canvas_release(canvas);
        canvas = NULL;
    }
    source_release(&file->source);
    return canvas;
}

static bool add_asset(struct assets *assets, const char *path, struct canvas_home *home,
                      const struct codec_env *env, struct error *err)
{
    struct asset asset = {.next = assets->first};
    snprintf(asset.name, sizeof asset.name, "%s", strrchr(path, '/') + 1);
    char *extension = strrchr(asset.name, '.');
    if (extension)
        *extension = '\0';
    if (assets_find(assets, asset.name))
        return fail(err, ERR_BAD_PARAMETER, "an earlier file has the name '%s'", asset.name);

    struct asset *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_no_memory(err);
    asset.canvas = load_canvas(path, home, env, err);
    if (!asset.canvas) {
        free(kept);
        return false;
    }
    *kept = asset;
    assets->first = kept;
    return true;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool assets_load(struct assets *assets, const char *folder, struct canvas_home *home,
                 const struct codec_env *env, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        return fail(err, ERR_BAD_PARAMETER, "asset-dir: cannot read the folder %s: %s", folder,
                    strerrordesc_np(errno));
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        struct error why;
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (!add_asset(assets, path, home, env, &why))
            log_warning("asset-dir: skipping %s: %s", path, why.detail);
        free(entries[i]);
    }
    free((void *)entries);
    return true;
}

struct source *assets_find(const struct assets *assets, const char *name)
{
    for (struct asset *asset = assets->first; asset; asset = asset->next)
        if (strcmp(asset->name, name) == 0)
            return &asset->canvas->source;
    return NULL;
}

void assets_free(struct assets *assets)
{
    for (struct asset *asset = assets->first, *next; asset; asset = next) {
        next = asset->next;
        canvas_release(asset->canvas);
        free(asset);
    }
    assets->first = NULL;
}
