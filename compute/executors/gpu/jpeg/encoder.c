#include "compute/executors/gpu/jpeg/encoder.h"

#include "compute/codecs/jpeg/preamble.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "kernels/maths/jpeg_encode.h"

/* The coded data is less than twice its words, and its size must fit 32 bits. */
#define MOST_WORD_BYTES (2 * GIB)
/* Fetching this much on a guess costs less than waiting to learn the size. */
#define MOST_GUESSED_BYTES (448 * KIB)

struct encoding {
    struct gpu_lane *lane;
    struct buffer_pool *pool;
    const struct gpu_image *image;
    struct jpeg_preamble preamble;
    struct jpeg_encode_args args;
    struct buffer *host_codings, *file;
    struct gpu_buffer *codings, *words, *chunks, *data;
};

static void write_codes(u32 *codes, struct huffman_spec spec)
{
    for (u32 length = 1, code = 0; length <= 16; length++, code *= 2)
        for (int i = 0; i < spec.counts[length - 1]; i++)
            codes[*spec.symbols++] = code++ << JPEG_CODE_SHIFT | length;
}

static void write_codings(struct jpeg_coding *codings, const struct jpeg_layout *layout)
{
    memset(codings, 0, JPEG_TABLES * sizeof *codings);
    for (int i = 0; i < JPEG_TABLES && layout->quantizers[i]; i++) {
        for (int k = 0; k < 64; k++)
            codings[i].quantizers[k] = jpeg_quantizer(layout->quantizers[i][k]);
        write_codes(codings[i].dc, layout->dc[i]);
        write_codes(codings[i].ac, layout->ac[i]);
    }
}

static struct jpeg_encode_args arrange(const struct jpeg_layout *layout, struct shape shape)
{
    struct jpeg_encode_args args = {jpeg_grid_of(shape.width, shape.height, layout->grid.across,
                                                 layout->grid.down, shape.channels)};
    args.interval = layout->restart_interval ? layout->restart_interval : args.grid.mcu_count;
    args.intervals = divide_up(args.grid.mcu_count, args.interval);
    args.chunks_per_interval = divide_up(args.interval, jpeg_chunk_mcus(args.grid));
    return args;
}

/* The tables are read from the preamble, so the data cannot but match it. */
static bool prepare(struct encoding *self, struct error *err)
{
    struct gpu_device *device = self->lane->device;
    struct jpeg_layout layout;
    if (!jpeg_layout_read(buffer_bytes(self->preamble.model), &layout))
        return fail(err, ERR_UNSUPPORTED_FORMAT, "libjpeg's preamble is not of a plain kind");
    self->args = arrange(&layout, self->preamble.shape);
    size_t chunks = (size_t)self->args.intervals * (size_t)self->args.chunks_per_interval;
    size_t word_bytes = chunks * JPEG_CHUNK_WORDS * sizeof(u32);
    if (word_bytes > MOST_WORD_BYTES)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "the JPEG is too large for a device");

    self->host_codings = buffer_new(self->pool, JPEG_TABLES * sizeof(struct jpeg_coding), err);
    if (!self->host_codings)
        return false;
    write_codings((struct jpeg_coding *)self->host_codings->data, &layout);
    self->codings = gpu_buffer_new(device, self->host_codings->size, err);
    if (self->codings)
        self->chunks = gpu_buffer_new(device, chunks * sizeof(struct jpeg_chunk), err);
    if (self->chunks)
        self->words = gpu_buffer_new(device, word_bytes, err);
    return self->words;
}

static bool launch(const struct encoding *self, enum gpu_entry entry, struct gpu_buffer *to,
                   struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, self->args.chunks_per_interval, self->args.intervals},
        .buffers = {to, from, self->chunks, [TASK_INPUTS + 1] = self->codings},
        .frame.src[0] = {self->preamble.shape, .stride = (i32)self->image->stride},
        .args = &self->args,
        .args_size = sizeof self->args,
    };
    return self->lane->device->backend->launch(self->lane, &launch, err);
}

static bool queue_coding(const struct encoding *self, struct error *err)
{
    return gpu_upload_buffer(self->lane, self->codings, 0, self->host_codings, err) &&
           launch(self, GPU_jpeg_code, self->words, self->image->buffer, err) &&
           launch(self, GPU_jpeg_measure, NULL, self->words, err);
}

/* The data lands behind the preamble's place, and its size in the last bytes of that. */
static bool queue_fetch(struct encoding *self, size_t capacity, struct error *err)
{
    size_t bytes = sizeof(u32) + capacity;
    gpu_buffer_release(self->data);
    buffer_release(self->file);
    self->args.capacity = (u32)capacity;
    self->data = gpu_buffer_new(self->lane->device, bytes, err);
    self->file = self->data ? buffer_new(self->pool, self->preamble.size + capacity, err) : NULL;
    if (!self->file || !launch(self, GPU_jpeg_join, self->data, self->words, err))
        return false;
    struct host_rows to = {self->file->data + self->preamble.size - sizeof(u32), bytes, self->file};
    return self->lane->device->backend->download(
        self->lane, to, (struct gpu_rows){self->data, 0, bytes}, bytes, 1, err);
}

static size_t fetched_size(const struct encoding *self)
{
    u32 size;
    memcpy(&size, self->file->data + self->preamble.size - sizeof size, sizeof size);
    return size;
}

/* Enough for most pictures, or nothing where that would be too much. */
static size_t guess_size(struct shape shape)
{
    size_t guess = (size_t)shape.width * (size_t)shape.height / 3 + 4 * KIB;
    return guess <= MOST_GUESSED_BYTES ? guess : 0;
}

static bool encode(struct encoding *self, struct error *err)
{
    bool queued =
        queue_coding(self, err) && queue_fetch(self, guess_size(self->preamble.shape), err);
    if (!gpu_settle(self->lane, queued, err))
        return false;
    size_t size = fetched_size(self);
    if (size > 2 * self->words->size)
        return fail(err, ERR_DEVICE, "%s reported a JPEG that cannot exist",
                    self->lane->device->info.id);
    if (size > self->args.capacity && !gpu_settle(self->lane, queue_fetch(self, size, err), err))
        return false;
    jpeg_preamble_write(&self->preamble, self->file->data);
    self->file->size = self->preamble.size + size;
    return true;
}

bool jpeg_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           const struct gpu_image *image, const struct encode_options *options,
                           struct file *file, struct error *err)
{
    struct encoding self = {lane, pool, image};
    bool ok = jpeg_preamble_new(&self.preamble, pool, shape_of_part(image->shape, image->rect),
                                options, err) &&
              prepare(&self, err) && encode(&self, err);
    if (ok)
        *file = (struct file){buffer_bytes(self.file), buffer_retain(self.file)};
    buffer_release(self.preamble.model);
    buffer_release(self.host_codings);
    buffer_release(self.file);
    gpu_buffer_release(self.codings);
    gpu_buffer_release(self.words);
    gpu_buffer_release(self.chunks);
    gpu_buffer_release(self.data);
    return ok;
}
