#include "compute/codecs/heif/container.h"

#include <stdlib.h>

#include "compute/codecs/support.h"

/* A photo of 200 megapixels has 768 tiles. */
#define MAX_ITEMS 16384
#define MAX_PROPERTIES 32767 /* An association's index has 15 bits. */

enum construction { FROM_FILE, FROM_INLINE_DATA };

static bool check_box(const struct box_reader *reader, const char *name, struct error *err)
{
    return !reader->overran ||
           fail(err, ERR_DAMAGED_IMAGE, "damaged HEIF: its %s box is too short", name);
}

static int count_boxes(struct bytes boxes, int limit)
{
    struct box_reader reader = {boxes};
    int count = 0;
    for (struct box box; count < limit && box_take_next(&reader, &box);)
        count++;
    return count;
}

static int compare_ids(const void *a, const void *b)
{
    uint32_t first = ((const struct heif_item *)a)->id, second = ((const struct heif_item *)b)->id;
    return (first > second) - (first < second);
}

static struct heif_item *find_item(const struct heif_container *container, uint32_t id)
{
    return bsearch(&(struct heif_item){id}, container->items, (size_t)container->item_count,
                   sizeof *container->items, compare_ids);
}

static bool read_item(struct bytes body, struct heif_item *item, struct error *err)
{
    struct box_reader reader = {body};
    uint32_t head = box_take(&reader, 4), version = head >> 24;
    item->is_hidden = head & 1;
    item->id = box_take(&reader, version < 3 ? 2 : 4);
    item->is_protected = box_take(&reader, 2);
    item->type = version < 2 ? FOURCC("mime") : box_take(&reader, 4);
    (void)box_take_text(&reader); /* Its name. */
    item->content_type = box_take_text(&reader);
    return check_box(&reader, "infe", err);
}

static bool read_items(struct heif_container *container, struct bytes body, struct quota *quota,
                       struct error *err)
{
    struct box_reader reader = {body};
    (void)box_take(&reader, box_take_version(&reader) ? 4 : 2); /* The boxes give the count too. */
    int count = count_boxes(reader.rest, MAX_ITEMS + 1);
    if (!count)
        return fail_damaged(err, "HEIF", "it lists no items");
    if (count > MAX_ITEMS)
        return fail(err, ERR_TOO_LARGE, "the HEIF file has more than %d items, which is the limit",
                    MAX_ITEMS);
    size_t size = (size_t)count * sizeof *container->items;
    if (!quota_check(quota, size, err))
        return false;
    container->items = arena_alloc(&container->arena, size);
    if (!container->items)
        return fail_no_memory(err);
    for (struct box box; box_take_next(&reader, &box);)
        if (box.type == FOURCC("infe") &&
            !read_item(box.body, &container->items[container->item_count++], err))
            return false;
    qsort(container->items, (size_t)container->item_count, sizeof *container->items, compare_ids);
    for (int i = 1; i < container->item_count; i++)
        if (container->items[i].id == container->items[i - 1].id)
            return fail_damaged(err, "HEIF", "two items have the same number");
    return check_box(&reader, "iinf", err);
}

static int extent_bytes(const struct heif_container *container)
{
    return container->index_bytes + container->offset_bytes + container->length_bytes;
}

static bool read_locations(struct heif_container *container, struct bytes body, struct error *err)
{
    struct box_reader reader = {body};
    int version = box_take_version(&reader), id_bytes = version < 2 ? 2 : 4;
    uint32_t sizes = box_take(&reader, 2);
    container->location_version = version;
    container->offset_bytes = (int)(sizes >> 12);
    container->length_bytes = (int)(sizes >> 8 & 15);
    container->base_bytes = (int)(sizes >> 4 & 15);
    container->index_bytes = version ? (int)(sizes & 15) : 0;
    for (uint32_t left = box_take(&reader, id_bytes); left && !reader.overran; left--) {
        struct heif_item *item = find_item(container, box_take(&reader, id_bytes));
        if (item)
            item->location = reader.rest;
        (void)box_take_bytes(&reader, (version ? 4u : 2u) + (unsigned)container->base_bytes);
        uint64_t extents = box_take(&reader, 2);
        (void)box_take_bytes(&reader, extents * (uint64_t)extent_bytes(container));
    }
    return check_box(&reader, "iloc", err);
}

static bool read_associations(struct heif_container *container, struct bytes body,
                              struct error *err)
{
    struct box_reader reader = {body};
    uint32_t head = box_take(&reader, 4);
    int id_bytes = head >> 24 ? 4 : 2, association_bytes = head & 1 ? 2 : 1;
    for (uint32_t left = box_take(&reader, 4); left && !reader.overran; left--) {
        struct heif_item *item = find_item(container, box_take(&reader, id_bytes));
        uint64_t count = box_take(&reader, 1);
        struct bytes associations = box_take_bytes(&reader, count * (uint64_t)association_bytes);
        if (item) {
            item->associations = associations;
            item->association_bytes = association_bytes;
        }
    }
    return check_box(&reader, "ipma", err);
}

static bool read_properties(struct heif_container *container, struct bytes body, struct error *err)
{
    struct box_reader list = {box_find(body, FOURCC("ipco"))};
    int count = count_boxes(list.rest, MAX_PROPERTIES);
    if (!count)
        return fail_damaged(err, "HEIF", "its items have no properties");
    container->properties = arena_alloc(&container->arena, (size_t)count * sizeof(struct box));
    if (!container->properties)
        return fail_no_memory(err);
    while (container->property_count < count)
        (void)box_take_next(&list, &container->properties[container->property_count++]);
    struct box_reader reader = {body};
    for (struct box box; box_take_next(&reader, &box);)
        if (box.type == FOURCC("ipma") && !read_associations(container, box.body, err))
            return false;
    return check_box(&reader, "iprp", err);
}

struct reference {
    uint32_t type;
    struct heif_item *from; /* NULL if there is no such item. */
    struct bytes to;        /* Their ids. */
};

static bool take_reference(const struct heif_container *container, struct box_reader *references,
                           struct reference *reference)
{
    struct box box;
    if (!box_take_next(references, &box))
        return false;
    struct box_reader reader = {box.body};
    reference->type = box.type;
    reference->from = find_item(container, box_take(&reader, container->id_bytes));
    uint64_t count = box_take(&reader, 2);
    reference->to = box_take_bytes(&reader, count * (uint64_t)container->id_bytes);
    references->overran |= reader.overran;
    return !reader.overran;
}

static void set_inputs(const struct heif_container *container, struct heif_item *item,
                       struct bytes inputs)
{
    item->inputs = inputs;
    /* A tone map's first input is the picture itself, and its second the gain map. */
    bool is_tone_map = item->type == FOURCC("tmap");
    if (!is_tone_map && item->type != FOURCC("grid"))
        return;
    struct box_reader ids = {box_skip(inputs, is_tone_map ? (size_t)container->id_bytes : 0)};
    while (ids.rest.size) {
        struct heif_item *input = find_item(container, box_take(&ids, container->id_bytes));
        if (input)
            input->is_subordinate = true;
    }
}

static bool read_references(struct heif_container *container, struct bytes body, struct error *err)
{
    struct box_reader reader = {body};
    container->id_bytes = body.size && box_take_version(&reader) ? 4 : 2;
    container->references = reader.rest;
    for (struct reference reference; take_reference(container, &reader, &reference);) {
        if (!reference.from)
            continue;
        if (reference.type == FOURCC("dimg"))
            set_inputs(container, reference.from, reference.to);
        else if (reference.type == FOURCC("thmb") || reference.type == FOURCC("auxl"))
            reference.from->is_subordinate = true;
    }
    return check_box(&reader, "iref", err);
}

static bool read_primary(struct heif_container *container, struct bytes body, struct error *err)
{
    struct box_reader reader = {body};
    int id_bytes = box_take_version(&reader) ? 4 : 2;
    container->primary = find_item(container, box_take(&reader, id_bytes));
    return (container->primary && !reader.overran) ||
           fail_damaged(err, "HEIF", "it names no primary picture");
}

bool heif_container_open(struct heif_container *container, struct bytes file, struct quota *quota,
                         struct error *err)
{
    *container = (struct heif_container){
        .file = file,
        .has_sequence = box_find(file, FOURCC("moov")).data,
    };
    struct bytes meta = box_find(file, FOURCC("meta"));
    if (!meta.data && container->has_sequence)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the HEIF file holds a sequence and no still picture, which is all that "
                    "rasterd reads of that format");
    if (!meta.data)
        return fail_cut_off(err, "HEIF");
    struct bytes boxes = box_skip(meta, 4);
    container->inline_data = box_find(boxes, FOURCC("idat"));
    return read_items(container, box_find(boxes, FOURCC("iinf")), quota, err) &&
           read_primary(container, box_find(boxes, FOURCC("pitm")), err) &&
           read_locations(container, box_find(boxes, FOURCC("iloc")), err) &&
           read_properties(container, box_find(boxes, FOURCC("iprp")), err) &&
           read_references(container, box_find(boxes, FOURCC("iref")), err);
}

void heif_container_close(struct heif_container *container)
{
    arena_free(&container->arena);
}

bool heif_item_property(const struct heif_container *container, const struct heif_item *item,
                        int index, struct box *property)
{
    int size = item->association_bytes;
    struct box_reader reader = {box_skip(item->associations, (size_t)index * (size_t)size)};
    if (!reader.rest.size)
        return false;
    /* The top bit says whether it is essential, and they count from 1. */
    int number = (int)box_take(&reader, size) & (size == 1 ? 0x7f : 0x7fff);
    bool exists = number >= 1 && number <= container->property_count;
    *property = exists ? container->properties[number - 1] : (struct box){0};
    return true;
}

struct bytes heif_find_property(const struct heif_container *container,
                                const struct heif_item *item, uint32_t type)
{
    struct box property;
    for (int i = 0; heif_item_property(container, item, i, &property); i++)
        if (property.type == type)
            return property.body;
    return (struct bytes){0};
}

/* `source` is what the offsets count from. */
static bool take_extent(const struct heif_container *container, struct box_reader *extents,
                        struct bytes source, struct bytes *extent, struct error *err)
{
    (void)box_take_wide(extents, container->index_bytes);
    uint64_t offset = box_take_wide(extents, container->offset_bytes);
    uint64_t size = box_take_wide(extents, container->length_bytes);
    if (offset >= source.size || !bytes_hold(source, offset, size))
        return fail_cut_off(err, "HEIF");
    *extent = (struct bytes){source.data + offset, size ? size : source.size - offset};
    return true;
}

/* Extents may overlap, so all that is ever joined is held to the size of the file. */
static bool join_extents(struct heif_container *container, struct box_reader extents, int count,
                         struct bytes source, struct bytes *data, struct error *err)
{
    struct box_reader measured = extents;
    struct bytes extent;
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        if (!take_extent(container, &measured, source, &extent, err))
            return false;
        size += extent.size;
    }
    container->joined_bytes += size;
    if (container->joined_bytes > container->file.size)
        return fail_damaged(err, "HEIF", "its items claim more data than the file has");
    uint8_t *to = arena_alloc(&container->arena, size);
    if (!to)
        return fail_no_memory(err);
    *data = (struct bytes){to, size};
    for (int i = 0; i < count && take_extent(container, &extents, source, &extent, err); i++)
        to = store_bytes(to, extent);
    return true;
}

bool heif_item_data(struct heif_container *container, const struct heif_item *item,
                    struct bytes *data, struct error *err)
{
    struct box_reader reader = {item->location};
    uint32_t construction = container->location_version ? box_take(&reader, 2) & 15 : FROM_FILE;
    bool is_in_other_file = box_take(&reader, 2);
    uint64_t base = box_take_wide(&reader, container->base_bytes);
    int count = (int)box_take(&reader, 2);
    if (!count)
        return fail_damaged(err, "HEIF", "an item has no data");
    if (item->is_protected || is_in_other_file || construction > FROM_INLINE_DATA)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the HEIF picture's data is %s, which rasterd does not read",
                    item->is_protected ? "encrypted" : "in another file or item");
    struct bytes source =
        box_skip(construction == FROM_FILE ? container->file : container->inline_data, base);
    return count == 1 ? take_extent(container, &reader, source, data, err)
                      : join_extents(container, reader, count, source, data, err);
}

int heif_input_count(const struct heif_container *container, const struct heif_item *item)
{
    return (int)item->inputs.size / container->id_bytes;
}

const struct heif_item *heif_input(const struct heif_container *container,
                                   const struct heif_item *item, int index)
{
    struct box_reader ids = {box_skip(item->inputs, (size_t)index * (size_t)container->id_bytes)};
    return ids.rest.size ? find_item(container, box_take(&ids, container->id_bytes)) : NULL;
}

const struct heif_item *heif_next_referrer(const struct heif_container *container, uint32_t type,
                                           const struct heif_item *target, size_t *position)
{
    struct box_reader reader = {box_skip(container->references, *position)};
    for (struct reference reference; take_reference(container, &reader, &reference);) {
        *position = container->references.size - reader.rest.size;
        struct box_reader ids = {reference.to};
        while (reference.from && reference.type == type && ids.rest.size)
            if (box_take(&ids, container->id_bytes) == target->id)
                return reference.from;
    }
    return NULL;
}
