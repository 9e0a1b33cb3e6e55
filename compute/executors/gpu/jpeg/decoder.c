#include "compute/executors/gpu/jpeg/decoder.h"

#include <stdlib.h>

#include "compute/executors/gpu/jpeg/coefficients.h"
#include "compute/executors/gpu/jpeg/scan.h"
#include "compute/executors/gpu/jpeg/screen.h"

/* A file that has an image. */
struct batch_picture {
    struct gpu_decode *file;
    struct jpeg_grid grid;
    u32 first_block;                 /* Of its planes. */
    struct gpu_buffer *coefficients; /* NULL for a plain file. */
};

/* A batch's work after its screening, and what that needs beside the scans and the images. */
struct passes {
    struct gpu_lane *lane;
    struct screening screening;
    struct batch_picture pictures[HUFFMAN_MAX_SCANS]; /* The plain ones come first. */
    int count, plain_count;
    struct huffman_args args;
    size_t block_count, plain_block_count;
    int most_pieces, most_blocks;
    struct gpu_buffer *starts, *blocks, *planes, *overflows;
    uint8_t overflowed[HUFFMAN_MAX_SCANS];
};

/* The host reads the codes of such a file, and the device those of a plain one. */
static bool has_several_scans(struct bytes file)
{
    struct jpeg_markers markers;
    struct error ignored;
    return jpeg_markers_head(file, &markers, &ignored) && !markers.single_scan;
}

bool jpeg_can_decode(struct file file, const struct image_header *header)
{
    struct jpeg_layout layout;
    struct jpeg_script script;
    if (!has_several_scans(file.bytes))
        return jpeg_layout_read(file.bytes, &layout);
    return jpeg_script_open(file.bytes, &script) && jpeg_grid_read(&script, &layout.grid);
}

double jpeg_decode_seconds(struct file file, const struct image_header *header)
{
    return 0.02e-9 * header->shape.width * header->shape.height + 0.15e-9 * (double)file.bytes.size;
}

struct prepare_cost jpeg_prepare_cost(struct file file, const struct image_header *header)
{
    size_t size = file.bytes.size;
    struct jpeg_script script;
    struct jpeg_grid grid;
    if (!has_several_scans(file.bytes) || !jpeg_script_open(file.bytes, &script) ||
        !jpeg_grid_read(&script, &grid))
        return (struct prepare_cost){20e-6, 128 * KIB + size};
    return (struct prepare_cost){
        jpeg_skim_seconds(&script.markers, size),
        jpeg_coefficients_bytes(&script.markers, grid, size),
    };
}

bool jpeg_prepare(struct gpu_decode *decode, struct buffer_pool *pool)
{
    struct bytes file = decode->file.bytes;
    struct jpeg_layout layout;
    decode->image = (struct gpu_image){0};
    decode->err.code = ERR_NONE;
    decode->seconds = 0;
    if (jpeg_layout_read(file, &layout))
        decode->scan = jpeg_scan_new(&layout, decode->eighths, pool, &decode->err);
    else
        decode->scan = jpeg_coefficients_new(file, pool, decode->deadline, &decode->err);
    return decode->scan;
}

/* NULL if the file gets an error instead. */
static struct batch_picture *add_picture(struct passes *passes, struct gpu_decode *file,
                                         struct jpeg_grid grid)
{
    struct shape shape = shape_at_scale(file->header->shape, file->eighths);
    if (!gpu_image_new(&file->image, passes->lane->device, shape, shape_rect(shape), &file->err))
        return NULL;
    struct batch_picture *picture = &passes->pictures[passes->count++];
    *picture = (struct batch_picture){file, grid, (u32)passes->block_count};
    passes->block_count += (size_t)jpeg_block_count(grid);
    return picture;
}

/* `index` is the file's in the screening. */
static void admit_plain(struct passes *passes, struct gpu_decode *file, int index)
{
    if (!passes->screening.sound[index]) {
        set_error(&file->err, ERR_DAMAGED_IMAGE, "the JPEG's coded data is irregular");
        return;
    }
    const struct huffman_scan *scan = scan_in(file->scan);
    const struct batch_picture *picture = add_picture(passes, file, scan->grid);
    if (!picture)
        return;
    struct huffman_place place = passes->screening.args.places[index];
    place.first_block = picture->first_block;
    passes->args.places[passes->plain_count++] = place;
    passes->plain_block_count = passes->block_count;
    passes->most_blocks = max_int(passes->most_blocks, jpeg_block_count(scan->grid));
    passes->most_pieces = max_int(passes->most_pieces, (int)scan->piece_count);
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)(*(struct gpu_decode *const *)a)->file.bytes.data;
    uintptr_t second = (uintptr_t)(*(struct gpu_decode *const *)b)->file.bytes.data;
    return (first > second) - (first < second);
}

static bool admit(struct passes *passes, struct buffer_pool *pool, struct gpu_decode *const *files,
                  int count, struct error *err)
{
    struct gpu_decode *plain[HUFFMAN_MAX_SCANS] = {0}, *others[HUFFMAN_MAX_SCANS];
    int plain_count = 0, other_count = 0;
    for (int i = 0; i < count; i++) {
        if (has_several_scans(files[i]->file.bytes))
            others[other_count++] = files[i];
        else
            plain[plain_count++] = files[i];
    }
    qsort(plain, (size_t)plain_count, sizeof(struct gpu_decode *), compare_addresses);
    if (plain_count &&
        !jpeg_screen(passes->lane, pool, plain, plain_count, &passes->screening, err))
        return false;
    for (int i = 0; i < plain_count; i++)
        admit_plain(passes, plain[i], i);
    for (int i = 0; i < other_count; i++)
        add_picture(passes, others[i], ((struct jpeg_coefficients *)others[i]->scan->data)->grid);
    return true;
}

static bool launch_on_scans(const struct passes *passes, enum gpu_entry entry, int threads,
                            struct gpu_buffer *to, struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, divide_up(threads, GPU_GROUP_SIZE), passes->plain_count},
        .buffers = {to, passes->screening.scans, from, passes->overflows},
        .args = &passes->args,
        .args_size = sizeof passes->args,
    };
    return passes->lane->device->backend->launch(passes->lane, &launch, err);
}

static bool queue_plain_planes(struct passes *passes, struct error *err)
{
    struct gpu_device *device = passes->lane->device;
    passes->starts = gpu_buffer_new(device, passes->screening.starts->size, err);
    if (passes->starts)
        passes->blocks =
            gpu_buffer_new(device, passes->plain_block_count * sizeof(struct huffman_block), err);
    return passes->blocks &&
           gpu_upload_buffer(passes->lane, passes->starts, 0, passes->screening.starts, err) &&
           launch_on_scans(passes, GPU_jpeg_find_blocks, passes->most_pieces, passes->blocks,
                           passes->starts, err) &&
           launch_on_scans(passes, GPU_jpeg_planes, passes->most_blocks, passes->planes,
                           passes->blocks, err);
}

static bool queue_unpacking(struct passes *passes, int index, struct error *err)
{
    struct gpu_lane *lane = passes->lane;
    struct batch_picture *picture = &passes->pictures[index];
    picture->coefficients = gpu_buffer_new(lane->device, picture->file->scan->size, err);
    struct jpeg_unpack_args args = {picture->first_block, (u32)index, picture->file->eighths};
    struct gpu_launch launch = {
        .grid = {GPU_jpeg_unpack, divide_up(jpeg_block_count(picture->grid), GPU_GROUP_SIZE), 1},
        .buffers = {passes->planes, picture->coefficients, NULL, passes->overflows},
        .args = &args,
        .args_size = sizeof args,
    };
    return picture->coefficients &&
           gpu_upload_buffer(lane, picture->coefficients, 0, picture->file->scan, err) &&
           lane->device->backend->launch(lane, &launch, err);
}

static bool launch_pixels(const struct passes *passes, const struct batch_picture *picture,
                          struct error *err)
{
    const struct gpu_image *image = &picture->file->image;
    struct jpeg_pixels_args args = {picture->grid, picture->first_block, picture->file->eighths};
    struct gpu_launch launch = {
        .grid = {GPU_jpeg_pixels, divide_up(image->shape.width, 8 * GPU_GROUP_WIDTH),
                 divide_up(image->shape.height, JPEG_PIXELS_ROWS * GPU_GROUP_HEIGHT)},
        .buffers = {image->buffer, passes->planes},
        .frame = {image->rect, {image->shape, .stride = (i32)image->stride}},
        .args = &args,
        .args_size = sizeof args,
        .wave = passes->count > 1,
    };
    return passes->lane->device->backend->launch(passes->lane, &launch, err);
}

static bool queue_passes(struct passes *passes, struct error *err)
{
    struct gpu_lane *lane = passes->lane;
    const struct gpu_backend *backend = lane->device->backend;
    size_t size = sizeof passes->overflowed;
    passes->planes = gpu_buffer_new(lane->device, passes->block_count * 64, err);
    if (passes->planes)
        passes->overflows = gpu_buffer_new(lane->device, size, err);
    struct gpu_rows overflows = {passes->overflows, 0, size};
    struct host_rows overflowed = {passes->overflowed, size};
    bool ok = passes->overflows && backend->upload(lane, overflows, overflowed, size, 1, err) &&
              (!passes->plain_count || queue_plain_planes(passes, err));
    for (int i = passes->plain_count; ok && i < passes->count; i++)
        ok = queue_unpacking(passes, i, err);
    for (int i = 0; ok && i < passes->count; i++)
        ok = launch_pixels(passes, &passes->pictures[i], err);
    return ok && backend->download(lane, overflowed, overflows, size, 1, err);
}

bool jpeg_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err)
{
    struct passes passes = {lane};
    bool ok = admit(&passes, pool, files, count, err) &&
              (!passes.count || gpu_settle(lane, queue_passes(&passes, err), err));
    for (int i = 0; i < passes.count; i++) {
        struct gpu_decode *file = passes.pictures[i].file;
        if (ok && passes.overflowed[i])
            set_error(&file->err, ERR_DAMAGED_IMAGE, "the JPEG's coefficients are out of range");
        if (!ok || passes.overflowed[i])
            gpu_image_release(&file->image);
        gpu_buffer_release(passes.pictures[i].coefficients);
    }
    gpu_buffer_release(passes.starts);
    gpu_buffer_release(passes.blocks);
    gpu_buffer_release(passes.planes);
    gpu_buffer_release(passes.overflows);
    screening_release(&passes.screening);
    return ok;
}
