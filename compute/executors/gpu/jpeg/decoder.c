#include "compute/executors/gpu/jpeg/decoder.h"

#include "compute/executors/gpu/jpeg/scan.h"
#include "compute/executors/gpu/jpeg/screen.h"
#include "kernels/maths/jpeg_decode.h"

/* A batch's work after its screening, and what that needs beside the scans and the images. */
struct passes {
    struct gpu_lane *lane;
    struct screening screening;
    struct gpu_decode *files[HUFFMAN_MAX_SCANS]; /* Those that are sound, and have an image. */
    int count;
    struct huffman_args args;
    size_t block_count;
    int most_pieces, most_blocks;
    struct gpu_buffer *starts, *blocks, *planes;
};

bool jpeg_prepare(struct gpu_decode *decode, struct buffer_pool *pool)
{
    struct jpeg_layout layout;
    decode->image = (struct gpu_image){0};
    decode->err.code = ERR_NONE;
    decode->seconds = 0;
    if (!jpeg_layout_read(decode->file.bytes, &layout))
        return fail(&decode->err, ERR_UNSUPPORTED_FORMAT, "the JPEG is not of a plain kind");
    decode->scan = jpeg_scan_new(&layout, pool, &decode->err);
    return decode->scan;
}

/* `index` is the file's in the screening. */
static void admit(struct passes *passes, struct gpu_decode *file, int index)
{
    struct shape shape = file->header->shape;
    if (!passes->screening.sound[index]) {
        set_error(&file->err, ERR_DAMAGED_IMAGE, "the JPEG's coded data is irregular");
        return;
    }
    if (!gpu_image_new(&file->image, passes->lane->device, shape, shape_rect(shape), &file->err))
        return;
    const struct huffman_scan *scan = scan_in(file->scan);
    struct huffman_place place = passes->screening.args.places[index];
    place.first_block = (u32)passes->block_count;
    passes->args.places[passes->count] = place;
    passes->files[passes->count++] = file;
    passes->block_count += (size_t)jpeg_block_count(scan->grid);
    passes->most_blocks = max_int(passes->most_blocks, jpeg_block_count(scan->grid));
    passes->most_pieces = max_int(passes->most_pieces, (int)scan->piece_count);
}

static bool launch_on_scans(const struct passes *passes, enum gpu_entry entry, int threads,
                            struct gpu_buffer *to, struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, divide_up(threads, GPU_GROUP_SIZE), passes->count},
        .buffers = {to, passes->screening.scans, from},
        .args = &passes->args,
        .args_size = sizeof passes->args,
    };
    return passes->lane->device->backend->launch(passes->lane, &launch, err);
}

static bool launch_pixels(const struct passes *passes, int index, struct error *err)
{
    const struct gpu_image *image = &passes->files[index]->image;
    struct jpeg_pixels_args args = {scan_in(passes->files[index]->scan)->grid,
                                    passes->args.places[index].first_block};
    struct gpu_launch launch = {
        .grid = {GPU_jpeg_pixels, divide_up(image->shape.width, 8 * GPU_GROUP_WIDTH),
                 divide_up(image->shape.height, GPU_GROUP_HEIGHT)},
        .buffers = {image->buffer, passes->planes},
        .frame = {image->rect, {image->shape, .stride = (i32)image->stride}},
        .args = &args,
        .args_size = sizeof args,
    };
    return passes->lane->device->backend->launch(passes->lane, &launch, err);
}

static bool queue_passes(const struct passes *passes, struct error *err)
{
    bool ok = gpu_upload_buffer(passes->lane, passes->starts, 0, passes->screening.starts, err) &&
              launch_on_scans(passes, GPU_jpeg_find_blocks, passes->most_pieces, passes->blocks,
                              passes->starts, err) &&
              launch_on_scans(passes, GPU_jpeg_planes, passes->most_blocks, passes->planes,
                              passes->blocks, err);
    for (int i = 0; ok && i < passes->count; i++)
        ok = launch_pixels(passes, i, err);
    return ok;
}

static bool run_passes(struct passes *passes, struct error *err)
{
    struct gpu_device *device = passes->lane->device;
    size_t blocks = passes->block_count;
    passes->starts = gpu_buffer_new(device, passes->screening.starts->size, err);
    if (passes->starts)
        passes->blocks = gpu_buffer_new(device, blocks * sizeof(struct huffman_block), err);
    if (passes->blocks)
        passes->planes = gpu_buffer_new(device, blocks * 64, err);
    bool ok = passes->planes && gpu_settle(passes->lane, queue_passes(passes, err), err);
    gpu_buffer_release(passes->starts);
    gpu_buffer_release(passes->blocks);
    gpu_buffer_release(passes->planes);
    return ok;
}

bool jpeg_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err)
{
    struct buffer *scans[HUFFMAN_MAX_SCANS] = {0};
    for (int i = 0; i < count; i++)
        scans[i] = files[i]->scan;
    struct passes passes = {lane};
    bool ok = jpeg_screen(lane, pool, scans, count, &passes.screening, err);
    for (int i = 0; ok && i < count; i++)
        admit(&passes, files[i], i);
    ok = ok && (!passes.count || run_passes(&passes, err));
    for (int i = 0; !ok && i < passes.count; i++)
        gpu_image_release(&passes.files[i]->image);
    screening_release(&passes.screening);
    return ok;
}
