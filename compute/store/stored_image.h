/* One revision of a stored image. */
#pragma once

#include "compute/base/image.h"

#define NAME_SIZE 65 /* A group's or a stored image's, with its NUL. */
#define REVISION_SIZE 40

struct stored_info {
    char name[NAME_SIZE];
    struct shape shape;
    char revision[REVISION_SIZE];
};

/* With references of its own. A zeroed one stands for no image. */
struct stored_image {
    struct stored_info info;
    struct canvas *canvas;       /* NULL while its pixels are only on disk, or damaged there. */
    struct open_edit *open_edit; /* May be NULL. */
    int64_t profile_node;        /* Where the disk last had the canvas's profile, or 0. */
};

static inline bool stored_image_exists(const struct stored_image *image)
{
    return *image->info.revision;
}

struct stored_image stored_image_retain(const struct stored_image *image);

/* Leaves them zeroed. */
void stored_images_release(struct stored_image *images, int count);
