#include "compute/executors/gpu/webp/encoder.h"

#include "compute/codecs/vp8/frame.h"
#include "compute/codecs/vp8/probabilities.h"
#include "compute/codecs/vp8/tables.h"
#include "kernels/kernel.h"
#include "kernels/maths/vp8_launch.h"
#include "kernels/maths/vp8_modes.h"

/* Of a partition. Their bits must fit a coder's position. */
#define MOST_BOOLS (1u << 29)
/* Fetching this much on a guess costs less than waiting to learn the size. A photo takes 11 or 12.
 */
#define GUESSED_BITS_IN_16_BOOLS 14

_Static_assert(GPU_GROUP_SIZE == 2 * VP8_RANGES, "half a group has a thread to each range");

/* The device's buffers. The host has a copy of the first two. */
enum part { TABLE, TOTALS, PLANES, MAIL, MACROBLOCKS, LEVELS, BOOLS, CELLS, PARTS };

struct encoding {
    struct gpu_lane *lane;
    struct buffer_pool *pool;
    const struct gpu_image *image;
    struct vp8_settings settings;
    struct vp8_args args;
    struct gpu_buffer *device[PARTS];
    struct buffer *table, *totals, *header;
    u32 ends[VP8_PARTITIONS]; /* The mail of each one's last chunk: its bits, plus one. */
    struct vp8_partition partitions[VP8_PARTITIONS];
};

static bool allocate(struct encoding *self, enum part part, size_t size, struct error *err)
{
    self->device[part] = gpu_buffer_new(self->lane->device, size, err);
    return self->device[part];
}

static bool allocate_for_search(struct encoding *self, struct error *err)
{
    struct vp8_grid grid = self->args.grid;
    size_t count = (size_t)vp8_macroblock_count(grid),
           group_bytes = (size_t)self->args.groups * sizeof(u32);
    self->table = buffer_new(self->pool, sizeof(struct vp8_table) + group_bytes, err);
    self->totals = buffer_new(self->pool, VP8_COUNTS * sizeof(u32) + group_bytes, err);
    self->header = buffer_new(self->pool, VP8_MOST_HEADER_BOOLS * sizeof(u16), err);
    return self->table && self->totals && self->header &&
           allocate(self, TABLE, self->table->size, err) &&
           allocate(self, TOTALS, self->totals->size, err) &&
           allocate(self, PLANES, (size_t)vp8_row_offset(grid, 3, 0), err) &&
           allocate(self, MAIL, (size_t)vp8_search_mail_words(grid) * sizeof(u32), err) &&
           allocate(self, MACROBLOCKS, count * sizeof(struct vp8_macroblock), err) &&
           allocate(self, LEVELS, count * VP8_LEVELS * sizeof(i16), err);
}

static bool launch(const struct encoding *self, struct gpu_launch launch, struct error *err)
{
    launch.buffers[TASK_INPUTS + 1] = self->device[TABLE];
    launch.frame.src[0] = (struct layout){self->settings.shape, .stride = (i32)self->image->stride};
    launch.args = &self->args;
    launch.args_size = sizeof self->args;
    return self->lane->device->backend->launch(self->lane, &launch, err);
}

static bool queue_search(struct encoding *self, struct error *err)
{
    struct gpu_buffer *const *on = self->device;
    struct vp8_grid grid = self->args.grid;
    struct gpu_launch convert = {
        gpu_grid_of_threads(GPU_vp8_convert, 8 * grid.columns, 8 * grid.rows),
        {on[PLANES], self->image->buffer, on[MAIL], on[TOTALS]}};
    struct gpu_launch search = {{GPU_vp8_search, grid.rows, 1},
                                {on[LEVELS], on[PLANES], on[MAIL], on[MACROBLOCKS]}};
    struct gpu_launch count = {{GPU_vp8_count, self->args.groups, 1},
                               {on[TOTALS], on[MACROBLOCKS], on[LEVELS]}};
    struct vp8_table *table = memset(self->table->data, 0, self->table->size);
    *table = (struct vp8_table){self->settings.plan, vp8_default_probabilities};
    return gpu_upload_buffer(self->lane, on[TABLE], 0, self->table, err) &&
           launch(self, convert, err) && launch(self, search, err) && launch(self, count, err) &&
           gpu_download_buffer(self->lane, self->totals, on[TOTALS], err);
}

/* Fits the probabilities, makes the header's bools, and places every group's behind them. */
static bool arrange_bools(struct encoding *self, struct error *err)
{
    struct vp8_args *args = &self->args;
    struct vp8_table *table = (struct vp8_table *)self->table->data;
    const u32 *counts = (const u32 *)self->totals->data, *lengths = counts + VP8_COUNTS;
    vp8_adapt_probabilities(&table->probabilities, counts);
    struct vp8_bools header = {(u16 *)self->header->data};
    vp8_put_header(&header, &self->settings, &table->probabilities);
    self->header->size = (size_t)header.count * sizeof(u16);

    u32 *starts = (u32 *)(table + 1);
    u64 modes = (u64)header.count, tokens = 0;
    for (int group = 0; group < args->mode_groups; group++) {
        int macroblocks =
            min_int(vp8_macroblock_count(args->grid) - group * GPU_GROUP_SIZE, GPU_GROUP_SIZE);
        starts[group] = (u32)modes;
        /* They were counted under the defaults, which have none of the optional bools. */
        modes +=
            (u64)lengths[group] + (u64)(macroblocks * vp8_optional_bools(&table->probabilities));
    }
    args->bools[VP8_MODE_PARTITION] = (u32)modes;
    for (int group = args->mode_groups; group < args->groups; group++) {
        starts[group] = vp8_first_chunk(*args, VP8_TOKEN_PARTITION) * VP8_CHUNK_BOOLS + (u32)tokens;
        tokens += lengths[group];
    }
    args->bools[VP8_TOKEN_PARTITION] = (u32)tokens;
    return (modes <= MOST_BOOLS && tokens <= MOST_BOOLS) ||
           fail(err, ERR_UNSUPPORTED_FORMAT, "the WebP is too large for a device");
}

static bool queue_download(const struct encoding *self, struct host_rows to, u32 first_word,
                           struct error *err)
{
    struct gpu_rows from = {self->device[CELLS], first_word * sizeof(u32), to.stride};
    return self->lane->device->backend->download(self->lane, to, from, to.stride, 1, err);
}

static bool queue_fetch(struct encoding *self, int partition, u32 bits, struct error *err)
{
    struct buffer **cells = &self->partitions[partition].cells;
    buffer_release(*cells);
    *cells = buffer_new(self->pool, vp8_cell_count(bits) * sizeof(u32), err);
    return *cells &&
           queue_download(self, (struct host_rows){(*cells)->data, (*cells)->size, *cells},
                          vp8_cells_start(self->args, partition), err);
}

static bool queue_coding(struct encoding *self, struct error *err)
{
    struct vp8_args args = self->args;
    u32 chunks = vp8_first_chunk(args, VP8_PARTITIONS);
    if (!allocate(self, BOOLS, (size_t)chunks * VP8_CHUNK_BOOLS * sizeof(u16), err) ||
        !allocate(self, CELLS, vp8_cells_start(args, VP8_PARTITIONS) * sizeof(u32), err))
        return false;
    struct gpu_buffer *const *on = self->device;
    struct gpu_launch bools = {{GPU_vp8_bools, args.groups, 1},
                               {on[BOOLS], on[MACROBLOCKS], on[LEVELS], on[CELLS]}};
    struct gpu_launch code = {{GPU_vp8_code, (int)chunks, 1}, {on[CELLS], on[BOOLS]}};
    bool ok = gpu_upload_buffer(self->lane, on[TABLE], 0, self->table, err) &&
              gpu_upload_buffer(self->lane, on[BOOLS], 0, self->header, err) &&
              launch(self, bools, err) && launch(self, code, err);
    for (int i = 0; ok && i < VP8_PARTITIONS; i++)
        ok = queue_download(self, (struct host_rows){(uint8_t *)&self->ends[i], sizeof(u32)},
                            vp8_coder_mail(vp8_first_chunk(args, i + 1)) - 1, err) &&
             queue_fetch(self, i, args.bools[i] / 16 * GUESSED_BITS_IN_16_BOOLS, err);
    return ok;
}

static bool complete_partition(struct encoding *self, int partition, struct error *err)
{
    struct vp8_partition *own = &self->partitions[partition];
    u32 bits = self->ends[partition] - 1;
    if (bits > self->args.bools[partition] * VP8_MOST_BOOL_BITS)
        return fail(err, ERR_DEVICE, "%s reported a WebP that cannot exist",
                    self->lane->device->info.id);
    own->coder.position = bits;
    return vp8_cell_count(bits) * sizeof(u32) <= own->cells->size ||
           gpu_settle(self->lane, queue_fetch(self, partition, bits, err), err);
}

static bool encode(struct encoding *self, struct error *err)
{
    return allocate_for_search(self, err) && gpu_settle(self->lane, queue_search(self, err), err) &&
           arrange_bools(self, err) && gpu_settle(self->lane, queue_coding(self, err), err) &&
           complete_partition(self, VP8_MODE_PARTITION, err) &&
           complete_partition(self, VP8_TOKEN_PARTITION, err);
}

static void release(struct encoding *self)
{
    for (int part = 0; part < PARTS; part++)
        gpu_buffer_release(self->device[part]);
    for (int i = 0; i < VP8_PARTITIONS; i++)
        buffer_release(self->partitions[i].cells);
    buffer_release(self->table);
    buffer_release(self->totals);
    buffer_release(self->header);
}

struct buffer *vp8_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                                    const struct gpu_image *image, int quality, struct error *err)
{
    struct shape shape = shape_of_part(image->shape, image->rect);
    struct vp8_grid grid = vp8_grid_of(shape);
    int mode_groups = divide_up(vp8_macroblock_count(grid), GPU_GROUP_SIZE);
    int groups = mode_groups + divide_up(vp8_macroblock_count(grid) * VP8_BLOCKS, GPU_GROUP_SIZE);
    for (int thrift = vp8_least_thrift(grid); thrift <= VP8_MOST_THRIFT; thrift++) {
        struct encoding self = {lane, pool, image};
        const struct vp8_partition *modes = &self.partitions[VP8_MODE_PARTITION];
        vp8_settings_init(&self.settings, shape, quality, thrift);
        self.args = (struct vp8_args){grid, mode_groups, groups, self.settings.may_skip};
        bool ok = encode(&self, err), fits = ok && vp8_modes_fit(modes);
        struct buffer *frame =
            fits ? vp8_join_frame(pool, shape, modes, &self.partitions[VP8_TOKEN_PARTITION], err)
                 : NULL;
        release(&self);
        if (!ok || fits)
            return frame;
    }
    (void)fail(err, ERR_DEVICE, "%s chose modes that do not fit a WebP", lane->device->info.id);
    return NULL;
}
