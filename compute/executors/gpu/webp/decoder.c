#include "compute/executors/gpu/webp/decoder.h"

#include "compute/codecs/vp8/parser.h"
#include "compute/codecs/vp8/settings.h"
#include "compute/codecs/webp/read.h"
#include "kernels/kernel.h"

/* The device's buffers beside the image. */
enum part { FRAME, MAIL, RESIDUALS, PLANES, PARTS };

bool webp_can_decode(struct file file, const struct image_header *header)
{
    return webp_lone_frame(file.bytes).size;
}

/* The wavefront takes a step for each macroblock along the top and two for each down the side. */
double webp_decode_seconds(struct file file, const struct image_header *header)
{
    struct vp8_grid grid = vp8_grid_of(header->shape);
    return 6e-6 * (grid.columns + 2 * grid.rows) + 20e-9 * vp8_macroblock_count(grid);
}

struct prepare_cost webp_prepare_cost(struct file file, const struct image_header *header)
{
    return (struct prepare_cost){0.6 * header->decode_seconds, vp8_parsed_bytes(header->shape)};
}

bool webp_prepare(struct gpu_decode *decode, struct buffer_pool *pool)
{
    decode->goes_alone = true;
    decode->scan = vp8_parse(webp_lone_frame(decode->file.bytes), decode->header->shape, pool,
                             decode->deadline, &decode->err);
    return decode->scan;
}

static bool queue_launches(struct gpu_lane *lane, struct gpu_buffer *const *on,
                           struct vp8_grid grid, const struct gpu_image *image, struct error *err)
{
    struct vp8_decode_args args = {grid};
    struct gpu_launch launches[] = {
        {{GPU_vp8_residuals, divide_up(VP8_Y2 * vp8_macroblock_count(grid), GPU_GROUP_SIZE), 1},
         {on[RESIDUALS], on[FRAME], on[MAIL]}},
        {{GPU_vp8_reconstruct, grid.rows, 1}, {on[PLANES], on[FRAME], on[MAIL], on[RESIDUALS]}},
        {gpu_grid_of_threads(GPU_vp8_pixels, image->shape.width, image->shape.height),
         {image->buffer, on[PLANES]},
         {image->rect, {image->shape, .stride = (i32)image->stride}}},
    };
    for (int i = 0; i < COUNT_OF(launches); i++) {
        launches[i].args = &args;
        launches[i].args_size = sizeof args;
        if (!lane->device->backend->launch(lane, &launches[i], err))
            return false;
    }
    return true;
}

static bool decode_file(struct gpu_lane *lane, struct gpu_decode *file, struct error *err)
{
    struct shape shape = file->header->shape;
    struct vp8_grid grid = vp8_grid_of(shape);
    size_t sizes[PARTS] = {
        [FRAME] = file->scan->size,
        [MAIL] = (size_t)vp8_decode_mail_words(grid) * sizeof(u32),
        [RESIDUALS] = (size_t)vp8_macroblock_count(grid) * sizeof(struct vp8_residual),
        [PLANES] = (size_t)vp8_row_offset(grid, 3, 0),
    };
    struct gpu_buffer *on[PARTS] = {0};
    bool ok = gpu_image_new(&file->image, lane->device, shape, shape_rect(shape), err);
    for (int i = 0; ok && i < PARTS; i++) {
        on[i] = gpu_buffer_new(lane->device, sizes[i], err);
        ok = on[i];
    }
    u32 overflowed = 0;
    struct host_rows to = {(uint8_t *)&overflowed, sizeof overflowed};
    struct gpu_rows from = {on[FRAME], offsetof(struct vp8_read_frame, overflowed),
                            sizeof overflowed};
    ok = ok &&
         gpu_settle(lane,
                    gpu_upload_buffer(lane, on[FRAME], 0, file->scan, err) &&
                        queue_launches(lane, on, grid, &file->image, err) &&
                        lane->device->backend->download(lane, to, from, sizeof overflowed, 1, err),
                    err);
    for (int i = 0; i < PARTS; i++)
        gpu_buffer_release(on[i]);
    return ok && (!overflowed ||
                  fail(err, ERR_DAMAGED_IMAGE, "the WebP's coefficients are out of range"));
}

bool webp_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err)
{
    for (int i = 0; i < count; i++)
        if (!decode_file(lane, files[i], &files[i]->err))
            gpu_image_release(&files[i]->image);
    return true;
}
