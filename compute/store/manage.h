/* What an operator does to a store's folder, without a daemon. */
#pragma once

#include "compute/store/stored_image.h"

struct group_summary {
    const char *name;
    bool is_damaged; /* Then the rest is unknown. */
    int64_t image_count, bytes;
    int64_t last_used; /* In seconds since 1970. */
};

/* These two also work beside a daemon. Groups come with the longest unused first. */
bool store_dir_visit_groups(const char *path, void (*visit)(const struct group_summary *group),
                            struct error *err);
bool store_dir_visit_images(const char *path, const char *group,
                            void (*visit)(const struct stored_info *image), struct error *err);

/* With an empty name, the whole group. It gives the space back, and fails if a daemon is there. */
bool store_dir_delete(const char *path, const char *group, const char *name, struct error *err);
