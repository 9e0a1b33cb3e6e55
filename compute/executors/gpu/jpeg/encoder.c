#include "compute/executors/gpu/jpeg/encoder.h"

#include "compute/codecs/jpeg/preamble.h"

/* The coded data is less than twice its words, and its size must fit 32 bits. */
#define MOST_WORD_BYTES (2 * GIB)
/* Fetching this much on a guess costs less than waiting to learn the size. */
#define MOST_GUESSED_BYTES (448 * KIB)

_Static_assert(GPU_GROUP_SIZE == 256, "a group has a thread for each symbol");

struct encoding {
    struct gpu_lane *lane;
    struct buffer_pool *pool;
    const struct gpu_image *image;
    struct jpeg_preamble preamble;
    struct jpeg_encode_args args;
    struct buffer *host_coding, *file;
    size_t data_offset; /* In `file`, after room for any preamble. */
    struct gpu_buffer *coding, *symbols, *words, *chunks, *data;
};

static bool prepare(struct encoding *self, struct error *err)
{
    struct gpu_device *device = self->lane->device;
    const struct jpeg_preamble *preamble = &self->preamble;
    self->args =
        (struct jpeg_encode_args){preamble->grid, preamble->interval, preamble->intervals,
                                  divide_up(preamble->interval, jpeg_chunk_mcus(preamble->grid))};
    self->data_offset = max_size(jpeg_preamble_most_size(preamble), sizeof(struct jpeg_data_head));
    size_t chunks = (size_t)self->args.intervals * (size_t)self->args.chunks_per_interval;
    size_t word_bytes = chunks * JPEG_CHUNK_WORDS * sizeof(u32);
    if (word_bytes > MOST_WORD_BYTES)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "the JPEG is too large for a device");

    self->host_coding = buffer_new(self->pool, sizeof(struct jpeg_coding), err);
    if (!self->host_coding)
        return false;
    *(struct jpeg_coding *)self->host_coding->data =
        (struct jpeg_coding){{preamble->quantizers[0], preamble->quantizers[1]}};
    self->coding = gpu_buffer_new(device, self->host_coding->size, err);
    if (self->coding)
        self->chunks = gpu_buffer_new(device, chunks * sizeof(struct jpeg_chunk), err);
    if (self->chunks)
        self->symbols = gpu_buffer_new(device, chunks * JPEG_CHUNK_SYMBOLS * sizeof(i16), err);
    if (self->symbols)
        self->words = gpu_buffer_new(device, word_bytes, err);
    return self->words;
}

static bool launch(const struct encoding *self, enum gpu_entry entry, struct gpu_buffer *to,
                   struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, self->args.chunks_per_interval, self->args.intervals},
        .buffers = {to, from, self->chunks, self->coding},
        .frame.src[0] = {self->preamble.shape, .stride = (i32)self->image->stride},
        .args = &self->args,
        .args_size = sizeof self->args,
    };
    if (entry == GPU_jpeg_tables)
        launch.grid =
            (struct gpu_grid){entry, jpeg_code_table_count(self->preamble.shape.channels), 1};
    return self->lane->device->backend->launch(self->lane, &launch, err);
}

/* The device makes the tables too, so that the host waits only once. */
static bool queue_coding(const struct encoding *self, struct error *err)
{
    return gpu_upload_buffer(self->lane, self->coding, 0, self->host_coding, err) &&
           launch(self, GPU_jpeg_transform, self->symbols, self->image->buffer, err) &&
           launch(self, GPU_jpeg_tables, NULL, NULL, err) &&
           launch(self, GPU_jpeg_code, self->words, self->symbols, err) &&
           launch(self, GPU_jpeg_measure, NULL, self->words, err);
}

/* The data's head lands where the preamble will be written. */
static uint8_t *place_of_head(const struct encoding *self)
{
    return self->file->data + self->data_offset - sizeof(struct jpeg_data_head);
}

static bool queue_fetch(struct encoding *self, size_t capacity, struct error *err)
{
    size_t bytes = sizeof(struct jpeg_data_head) + capacity;
    gpu_buffer_release(self->data);
    buffer_release(self->file);
    self->args.capacity = (u32)capacity;
    self->data = gpu_buffer_new(self->lane->device, bytes, err);
    self->file = self->data ? buffer_new(self->pool, self->data_offset + capacity, err) : NULL;
    if (!self->file || !launch(self, GPU_jpeg_join, self->data, self->words, err))
        return false;
    struct host_rows to = {place_of_head(self), bytes, self->file};
    return self->lane->device->backend->download(
        self->lane, to, (struct gpu_rows){self->data, 0, bytes}, bytes, 1, err);
}

/* Takes the tables and the data's size. False if a sound device could not have written them. */
static bool read_head(struct encoding *self, size_t *size)
{
    struct jpeg_data_head head;
    memcpy(&head, place_of_head(self), sizeof head);
    memcpy(self->preamble.tables, head.tables, sizeof head.tables);
    *size = head.size;
    for (int i = 0; i < JPEG_CODE_TABLES; i++)
        if (jpeg_code_count(&head.tables[i]) > JPEG_MOST_SYMBOLS)
            return false;
    return *size <= 2 * self->words->size;
}

/* Enough for most pictures, or nothing where that would be too much. */
static size_t guess_size(struct shape shape)
{
    size_t guess = (size_t)shape.width * (size_t)shape.height / 3 + 4 * KIB;
    return guess <= MOST_GUESSED_BYTES ? guess : 0;
}

static bool encode(struct encoding *self, struct file *file, struct error *err)
{
    bool queued =
        queue_coding(self, err) && queue_fetch(self, guess_size(self->preamble.shape), err);
    if (!gpu_settle(self->lane, queued, err))
        return false;
    size_t size;
    if (!read_head(self, &size))
        return fail(err, ERR_DEVICE, "%s reported a JPEG that cannot exist",
                    self->lane->device->info.id);
    if (size > self->args.capacity && !gpu_settle(self->lane, queue_fetch(self, size, err), err))
        return false;
    size_t preamble_size = jpeg_preamble_size(&self->preamble);
    uint8_t *start = self->file->data + self->data_offset - preamble_size;
    jpeg_preamble_write(&self->preamble, start);
    *file = (struct file){{start, preamble_size + size}, buffer_retain(self->file)};
    return true;
}

bool jpeg_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           const struct gpu_image *image, const struct encode_options *options,
                           struct file *file, struct error *err)
{
    struct encoding self = {lane, pool, image};
    jpeg_preamble_init(&self.preamble, shape_of_part(image->shape, image->rect), options);
    bool ok = prepare(&self, err) && encode(&self, file, err);
    buffer_release(self.host_coding);
    buffer_release(self.file);
    gpu_buffer_release(self.coding);
    gpu_buffer_release(self.symbols);
    gpu_buffer_release(self.words);
    gpu_buffer_release(self.chunks);
    gpu_buffer_release(self.data);
    return ok;
}
