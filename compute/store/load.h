/* Reading a group from the store's file, as of one moment. */
#pragma once

#include "compute/base/clock.h"
#include "compute/base/quota.h"
#include "compute/store/database.h"
#include "compute/store/stored_image.h"

struct canvas_home;

struct load_order {
    const char *group;
    struct canvas_home *home;        /* NULL to read no pixels. */
    struct quota *quota;             /* It is asked once, for all the pixels. */
    const struct deadline *deadline; /* May be NULL. */
};

/*
 * Gives the images by name, sharing what they share on disk. One whose pixels are damaged has no
 * canvas. Release and free *images even if this fails.
 */
bool load_group(struct database *database, const struct load_order *order,
                struct stored_image **images, int *count, struct error *err);
