/*
 * The items of a HEIF file (ISO/IEC 23008-12): their properties, their data and how they refer to
 * each other. Debian's and Ubuntu's libheif refuse the photos of iOS 18, and link a GPL encoder.
 */
#pragma once

#include "compute/base/arena.h"
#include "compute/codecs/boxes.h"
#include "compute/codecs/codec.h"

struct heif_item {
    uint32_t id, type;
    bool is_hidden;
    bool is_subordinate; /* A tile, thumbnail, alpha plane, depth map or gain map. */
    bool is_protected;
    struct bytes content_type;
    struct bytes inputs; /* The ids of the items that it derives from. */

    /* Private. */
    struct bytes location, associations;
    int association_bytes;
};

struct heif_container {
    struct heif_item *items; /* By rising id. */
    int item_count;
    const struct heif_item *primary;
    bool has_sequence;
    struct arena arena; /* Whatever is made of the file lives as long as this. */

    /* Private. */
    struct bytes file, inline_data, references;
    struct box *properties;
    int property_count;
    int id_bytes; /* In references. */
    int location_version, offset_bytes, length_bytes, base_bytes, index_bytes;
    size_t joined_bytes;
};

/* Close it after a failure too. It points into the file. */
bool heif_container_open(struct heif_container *container, struct bytes file, struct quota *quota,
                         struct error *err);
void heif_container_close(struct heif_container *container);

/* The item's properties, in order. False once `index` is past the last. */
bool heif_item_property(const struct heif_container *container, const struct heif_item *item,
                        int index, struct box *property);

/* The body of its first property of that type, whose `data` is NULL if there is none. */
struct bytes heif_find_property(const struct heif_container *container,
                                const struct heif_item *item, uint32_t type);

/* Inside the file if it is in one piece. */
bool heif_item_data(struct heif_container *container, const struct heif_item *item,
                    struct bytes *data, struct error *err);

int heif_input_count(const struct heif_container *container, const struct heif_item *item);

/* NULL if there is no such input, or it names no item. */
const struct heif_item *heif_input(const struct heif_container *container,
                                   const struct heif_item *item, int index);

/*
 * The next item that has a reference of that type to `target`, or NULL. `position` begins at 0, and
 * keeps the place between calls.
 */
const struct heif_item *heif_next_referrer(const struct heif_container *container, uint32_t type,
                                           const struct heif_item *target, size_t *position);
