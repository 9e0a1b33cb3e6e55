/* The pictures under a folder, and the names that their results get. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "compute/base/arena.h"
#include "compute/base/error.h"

struct input_file {
    const char *path;
    const char *name;   /* The end of `path` that lies below the folder. */
    size_t stem_length; /* Of `name`, without its extension. */
    /* Whether another picture has the same stem, and whether another's whole name is this stem. */
    bool shares_stem, stem_is_taken;
    off_t size;
    struct timespec modified;
};

struct input_list {
    struct input_file *files; /* Sorted by name. */
    int count, capacity;
    int ignored, unreadable; /* Each of those has been named on standard error. */
    struct arena arena;
};

/*
 * `root` is a folder or one file. Links are followed; hidden names and the folder `skipped` are
 * left out. The list starts zeroed, and is freed either way.
 */
bool input_list_find(struct input_list *list, const char *root, const struct stat *skipped,
                     struct error *err);

void input_list_free(struct input_list *list);

/* Under `folder`. No two inputs get the same path, whatever their results' extensions. */
bool input_result_path(const struct input_file *file, const char *folder, const char *extension,
                       char path[PATH_MAX], struct error *err);
