#include "compute/executors/gpu/jpeg_shaders.h"

/* A batch's work on the device, and what it needs there beside the scans and the images. */
struct passes {
    struct gpu_lane *lane;
    const struct screening *screening;
    struct gpu_decode *const *files;
    int count;
    struct huffman_args args;
    int most_pieces, most_blocks;
    struct gpu_buffer *starts, *blocks, *planes;
};

/* Returns the blocks of all the files. */
static size_t arrange(struct passes *passes)
{
    size_t blocks = 0;
    for (int i = 0; i < passes->count; i++) {
        const struct huffman_scan *scan = scan_in(passes->files[i]->scan);
        passes->args.places[i] = passes->screening->places[i];
        passes->args.places[i].first_block = (u32)blocks;
        blocks += (size_t)jpeg_block_count(scan->grid);
        passes->most_blocks = max_int(passes->most_blocks, jpeg_block_count(scan->grid));
        passes->most_pieces = max_int(passes->most_pieces, (int)scan->piece_count);
    }
    return blocks;
}

static bool launch_on_scans(const struct passes *passes, enum gpu_entry entry, int threads,
                            struct gpu_buffer *to, struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, divide_up(threads, GPU_GROUP_SIZE), passes->count},
        .buffers = {to, passes->screening->scans, from},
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
        .grid = {GPU_jpeg_pixels, divide_up(image->shape.width, 4 * GPU_GROUP_WIDTH),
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
    bool ok = gpu_upload_buffer(passes->lane, passes->starts, 0, passes->screening->starts, err) &&
              launch_on_scans(passes, GPU_jpeg_find_blocks, passes->most_pieces, passes->blocks,
                              passes->starts, err) &&
              launch_on_scans(passes, GPU_jpeg_planes, passes->most_blocks, passes->planes,
                              passes->blocks, err);
    for (int i = 0; ok && i < passes->count; i++)
        ok = launch_pixels(passes, i, err);
    return ok;
}

static bool decode(void *decoder, struct gpu_lane *lane, const struct screening *screening,
                   struct gpu_decode *const *batch, int count, struct error *err)
{
    (void)decoder;
    struct passes passes = {lane, screening, batch, count};
    size_t blocks = arrange(&passes);
    passes.starts = gpu_buffer_new(lane->device, screening->starts->size, err);
    if (passes.starts)
        passes.blocks = gpu_buffer_new(lane->device, blocks * sizeof(struct huffman_block), err);
    if (passes.blocks)
        passes.planes = gpu_buffer_new(lane->device, blocks * 64, err);
    bool ok = passes.planes && gpu_settle(lane, queue_passes(&passes, err), err);
    gpu_buffer_release(passes.starts);
    gpu_buffer_release(passes.blocks);
    gpu_buffer_release(passes.planes);
    return ok;
}

struct decoder_kind shader_decoder(struct gpu_device *device)
{
    return (struct decoder_kind){
        .device = device,
        .batch_size = 8,
        .place_pixels = 2000000,
        .threads = 4,
        .fixed_seconds = 0.5e-3,
        .pixel_seconds = 0.02e-9,
        .byte_seconds = 0.15e-9,
        .decode = decode,
    };
}
