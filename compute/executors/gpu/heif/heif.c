#include "compute/executors/gpu/heif/heif.h"

#include "compute/base/log.h"
#include "compute/executors/gpu/heif/nvdec.h"
#include "compute/executors/gpu/heif/selftest.h"
#include "compute/executors/gpu/heif/stream.h"

/* A lone frame seldom has the size of the one before it, and so needs a new decoder. */
#define LEAST_LONE_FRAME_PIXELS 1000000

static void *open_engines(struct gpu_device *device, struct buffer_pool *pool, struct error *err)
{
    return nvdec_open(device, pool, err);
}

static void close_engines(void *state)
{
    nvdec_close(state);
}

static bool can_decode(struct file file, const struct image_header *header)
{
    const struct heif_layout *layout = heif_checked_layout(file.bytes, header);
    return layout && (heif_tile_count(&layout->grid) > 1 ||
                      heif_coded_pixels(&layout->grid) >= LEAST_LONE_FRAME_PIXELS);
}

/* With all seven engines at work. */
static double decode_seconds(struct file file, const struct image_header *header)
{
    return 0.15e-9 * header->shape.width * header->shape.height + 0.4e-9 * (double)file.bytes.size;
}

static struct prepare_cost prepare_cost(struct file file, const struct image_header *header)
{
    size_t size = heif_stream_bytes(heif_checked_layout(file.bytes, header));
    return (struct prepare_cost){0.5e-9 * (double)size, size};
}

static bool prepare(struct gpu_decode *decode, struct buffer_pool *pool)
{
    struct bytes file = decode->file.bytes;
    decode->goes_alone = true;
    decode->scan =
        heif_stream_new(file, heif_checked_layout(file, decode->header), pool, &decode->err);
    return decode->scan;
}

static bool decode_files(struct gpu_lane *lane, struct buffer_pool *pool,
                         struct gpu_decode *const *files, int count, struct error *err)
{
    for (int i = 0; i < count; i++) {
        struct gpu_decode *file = files[i];
        const struct heif_layout *layout = heif_checked_layout(file->file.bytes, file->header);
        if (!nvdec_decode(file->state, lane, &layout->grid, buffer_bytes(file->scan),
                          file->deadline, &file->image, &file->err))
            log_debug("a HEIF file is left to the CPU: %s", file->err.detail);
    }
    return true;
}

const struct gpu_codec gpu_codec_heif = {
    .format = &codec_heif,
    .selftest = heif_selftest,
    .can_decode = can_decode,
    .decode_seconds = decode_seconds,
    .prepare_cost = prepare_cost,
    .prepare = prepare,
    .decode = decode_files,
    .needs_nvdec = true,
    .open = open_engines,
    .close = close_engines,
};
