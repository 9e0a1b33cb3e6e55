/*
 * Any rows, with right checksums, as a group of a store: it loads or is damaged, and can be
 * deleted. Each ROW_SIZE bytes are a node, or an image if the first is odd.
 */
#include <stdlib.h>

#include "compute/store/load.h"
#include "compute/store/records.h"
#include "compute/store/save.h"

#define GROUP "group"
#define ROW_SIZE 9
#define MAX_ROWS 64

static bool put_node(struct database *database, const uint8_t *row, struct error *err)
{
    static const uint8_t zeroes[UINT16_MAX];
    struct node_record node = {
        row[1], (int8_t)row[2], load_le16(row + 3), {row[5], row[6], row[7], row[8]}};
    struct bytes blob = {zeroes, (size_t)node.size};
    return node_erase(database, &node, err) && node_write(database, GROUP, &node, err) &&
           (!blob.size || blob_write(database, GROUP, node.id, blob, err));
}

static bool put_image(struct database *database, const uint8_t *row, int index, struct error *err)
{
    struct image_record image = {
        .info = {{(char)('0' + index)}, {row[1] * 2, row[2], row[3] % 5, row[4] % 3}, "revision"},
        .color = {row[5]},
        .profile = row[6],
        .ground = row[7],
        .tiles = row[8],
    };
    return image_write(database, GROUP, &image, err);
}

static bool fill(struct database *database, const uint8_t *rows, int count, struct error *err)
{
    struct group_record group = {0};
    bool ok = records_create(database, err);
    for (const uint8_t *row = rows; ok && count--; row += ROW_SIZE)
        ok = *row % 2 ? put_image(database, row, (int)group.image_count++, err)
                      : put_node(database, row, err);
    return ok && group_write(database, GROUP, &group, err);
}

static void read_whole(const struct source *source)
{
    uint8_t *pixels = malloc(shape_bytes(source->shape));
    if (pixels)
        source->class->read(source, shape_rect(source->shape), pixels,
                            shape_row_bytes(source->shape));
    free(pixels);
}

/* How many images there are, or -1 if the group is damaged. */
static int load(struct database *database, struct canvas_home *home)
{
    struct stored_image *images;
    int count;
    struct error err;
    bool ok = load_group(database, &(struct load_order){GROUP, home}, &images, &count, &err);
    if (!ok && err.code != ERR_DAMAGED_IMAGE)
        abort();
    for (int i = 0; i < count; i++)
        if (images[i].canvas)
            read_whole(&images[i].canvas->source);
    stored_images_release(images, count);
    free(images);
    return ok ? count : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct saver saver = {0};
    struct canvas_home home;
    struct error err;
    canvas_home_init(&home, buffer_pool_new(0));
    if (!home.pool || !database_open(&saver.database, ":memory:", &err) ||
        !fill(&saver.database, data, (int)min_size(size / ROW_SIZE, MAX_ROWS), &err))
        abort();
    load(&saver.database, &home);
    if (!save_deletion(&saver, GROUP, "", &err) || load(&saver.database, &home) != 0 ||
        buffer_pool_usage(home.pool).live)
        abort();
    database_close(&saver.database);
    buffer_pool_free(home.pool);
    return 0;
}
