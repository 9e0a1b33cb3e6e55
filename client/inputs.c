#include "client/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compute/codecs/codec.h"

/* A file that is named like a picture counts as one, so that a damaged one is a failure. */
static bool is_picture(const FTSENT *entry)
{
    const char *dot = strrchr(entry->fts_name, '.');
    if (dot && codec_find(dot + 1))
        return true;
    uint8_t start[4 * KIB];
    int fd = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    if (fd >= 0)
        close(fd);
    return size < 0 || (size > 0 && codec_sniff((struct bytes){start, (size_t)size}));
}

static bool add_file(struct input_list *list, const FTSENT *entry, struct error *err)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        struct input_file *files = reallocarray(list->files, (size_t)list->capacity, sizeof *files);
        if (!files)
            return fail_no_memory(err);
        list->files = files;
    }
    const char *path = arena_text(&list->arena, entry->fts_path, entry->fts_pathlen);
    if (!path)
        return fail_no_memory(err);
    const char *base = path + entry->fts_pathlen - entry->fts_namelen, *name = base;
    for (const FTSENT *folder = entry->fts_parent; folder->fts_level > 0;
         folder = folder->fts_parent)
        name -= folder->fts_namelen + 1;
    const char *dot = strrchr(base, '.');
    list->files[list->count++] = (struct input_file){
        path, name, dot ? (size_t)(dot - name) : strlen(name), .size = entry->fts_statp->st_size,
        .modified = entry->fts_statp->st_mtim};
    return true;
}

static bool visit(struct input_list *list, FTS *walk, FTSENT *entry, const struct stat *skipped,
                  struct error *err)
{
    bool is_hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
    if (is_hidden || (entry->fts_info == FTS_D && entry->fts_statp->st_dev == skipped->st_dev &&
                      entry->fts_statp->st_ino == skipped->st_ino)) {
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DP:
    case FTS_DC:
        return true;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
    case FTS_SLNONE:
        fprintf(stderr, "%s: %s\n", entry->fts_path,
                strerror(entry->fts_errno ? entry->fts_errno : ENOENT));
        list->unreadable++;
        return true;
    default:
        if (entry->fts_info == FTS_F && is_picture(entry))
            return add_file(list, entry, err);
        fprintf(stderr, "%s: ignored, since it is no picture\n", entry->fts_path);
        list->ignored++;
        return true;
    }
}

static int compare_prefixes(const char *a, size_t a_length, const char *b, size_t b_length)
{
    int order = memcmp(a, b, min_size(a_length, b_length));
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static int compare_stems(const void *first, const void *second)
{
    const struct input_file *a = first, *b = second;
    return compare_prefixes(a->name, a->stem_length, b->name, b->stem_length);
}

static int compare_names(const void *first, const void *second)
{
    const struct input_file *a = first, *b = second;
    return strcmp(a->name, b->name);
}

static int compare_stem_to_name(const void *first, const void *second)
{
    const struct input_file *a = first, *b = second;
    return compare_prefixes(a->name, a->stem_length, b->name, strlen(b->name));
}

static void mark_clashes(struct input_file *files, size_t count)
{
    qsort(files, count, sizeof *files, compare_stems);
    for (size_t i = 1; i < count; i++)
        if (compare_stems(&files[i - 1], &files[i]) == 0)
            files[i - 1].shares_stem = files[i].shares_stem = true;
    qsort(files, count, sizeof *files, compare_names);
    for (struct input_file *file = files; file < files + count; file++)
        file->stem_is_taken = bsearch(file, files, count, sizeof *files, compare_stem_to_name);
}

bool input_list_find(struct input_list *list, const char *root, const struct stat *skipped,
                     struct error *err)
{
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL, NULL);
    if (!walk)
        return fail(err, ERR_BAD_PARAMETER, "cannot read %s: %s", root, strerror(errno));
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));)
        ok = visit(list, walk, entry, skipped, err);
    fts_close(walk);
    if (ok && list->count)
        mark_clashes(list->files, (size_t)list->count);
    return ok;
}

void input_list_free(struct input_list *list)
{
    free(list->files);
    arena_free(&list->arena);
}

/*
 * The new extension replaces the old one. Where that could clash, it is added to the whole name:
 * a.jpg and a.png become a.jpg.webp and a.png.webp. A name that has it already stays, if it is
 * free.
 */
bool input_result_path(const struct input_file *file, const char *folder, const char *extension,
                       char path[PATH_MAX], struct error *err)
{
    const char *dot = file->name + file->stem_length;
    bool has_it = *dot && strcmp(dot + 1, extension) == 0;
    bool keeps_old = file->stem_is_taken || (file->shares_stem && !has_it);
    int length = (int)(keeps_old ? strlen(file->name) : file->stem_length);
    return snprintf(path, PATH_MAX, "%s/%.*s.%s", folder, length, file->name, extension) <
               PATH_MAX ||
           fail(err, ERR_BAD_PARAMETER, "the result's path would be too long");
}
