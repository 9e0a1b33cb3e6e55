#include "compute/executors/gpu/jpeg/screen.h"

#include "compute/executors/gpu/jpeg/scan.h"

/*
 * Walking a piece again takes the host some 10 us, which the whole batch waits for. Flat areas
 * repeat a few codes and may never fall into step, but they have hundreds of blocks to a piece.
 */
#define REWALKS_ALWAYS_ALLOWED 256
#define PIECES_FOR_EACH_REWALK 4
#define BLOCKS_FOR_EACH_REWALK 256

/* A call to the driver costs more than uploading this much that lies between two files. */
#define MOST_GAP_BYTES (32 * KIB)

/* A screening under way, and what it needs only meanwhile. */
struct batch {
    struct gpu_lane *lane;
    struct buffer_pool *pool;
    struct gpu_decode *const *files;
    int count;
    struct screening *screening;
    int most_runs;
    struct buffer *counts, *heads, *walks;
    struct gpu_buffer *tails, *device_counts, *device_walks;
};

/* A walk's changes are in the order of an MCU's blocks, from the one that it entered. */
static struct huffman_start start_after(struct huffman_start start, const struct huffman_walk *walk,
                                        struct jpeg_grid grid)
{
    u32 size = (u32)grid.mcu_blocks, sum = 0, cb = 0, cr = 0;
    for (int i = 0; i < JPEG_MCU_BLOCKS; i++)
        sum += walk->dc_changes[i];
    if (size > 1) {
        u32 last = size - 1 - start.block % size;
        cb = walk->dc_changes[last ? last - 1 : size - 1];
        cr = walk->dc_changes[last];
    }
    return (struct huffman_start){
        start.block + walk->blocks,
        walk->left,
        {(u16)(start.dc[0] + sum - cb - cr), (u16)(start.dc[1] + cb), (u16)(start.dc[2] + cr)},
    };
}

/* Walks again where a walk had not yet fallen into step. False if the scan is not sound. */
static bool string_together(const struct gpu_decode *file, struct huffman_walk *walks,
                            struct huffman_start *starts)
{
    struct huffman_scan *scan = scan_in(file->scan);
    u32 rewalks_left = REWALKS_ALWAYS_ALLOWED + scan->piece_count / PIECES_FOR_EACH_REWALK +
                       (u32)jpeg_block_count(scan->grid) / BLOCKS_FOR_EACH_REWALK;
    u32 blocks_due = 0;
    struct huffman_start start = {0};
    for (u32 i = 0; i < scan->piece_count; i++) {
        struct huffman_piece piece = huffman_pieces(scan)[i];
        if (walks[i].entered != start.state) {
            if (!rewalks_left--)
                return false;
            walks[i] = jpeg_scan_walk(scan, file->file.bytes, piece, start.state);
        }
        if (walks[i].invalid)
            return false;
        starts[i] = start;
        start = start_after(start, &walks[i], scan->grid);
        if (!piece.blocks_due)
            continue;
        blocks_due += piece.blocks_due;
        struct huffman_state last = huffman_unpack(start.state, piece.end);
        if (start.block != blocks_due || last.coefficient || last.position > round_up(piece.end, 8))
            return false;
        start = (struct huffman_start){start.block};
    }
    return true;
}

static bool launch(const struct batch *batch, enum gpu_entry entry, int groups,
                   struct gpu_buffer *to, struct gpu_buffer *from, struct error *err)
{
    struct gpu_launch launch = {
        .grid = {entry, groups, batch->count},
        .buffers = {to, from},
        .args = &batch->screening->args,
        .args_size = sizeof batch->screening->args,
    };
    return batch->lane->device->backend->launch(batch->lane, &launch, err);
}

static struct bytes tail_of(const struct gpu_decode *file)
{
    return jpeg_scan_tail(scan_in(file->scan), file->file.bytes);
}

/* From the end of the file before it to its tail, if they can go in one copy; else 0. */
static size_t gap_before(const struct batch *batch, int index)
{
    struct file file = batch->files[index]->file,
                before = batch->files[max_int(index - 1, 0)]->file;
    if (!file.buffer || file.buffer != before.buffer)
        return 0;
    ptrdiff_t gap = tail_of(batch->files[index]).data - (before.bytes.data + before.bytes.size);
    return gap > 0 && (size_t)gap <= MOST_GAP_BYTES ? (size_t)gap : 0;
}

/* They go straight from the buffers in which they arrived. */
static bool upload_tails(const struct batch *batch, struct error *err)
{
    const struct huffman_place *places = batch->screening->args.places;
    for (int first = 0, last; first < batch->count; first = last + 1) {
        for (last = first; last + 1 < batch->count && gap_before(batch, last + 1);)
            last++;
        const struct gpu_decode *file = batch->files[first];
        size_t size = places[last].tail_offset + places[last].tail_size - places[first].tail_offset;
        struct gpu_rows to = {batch->tails, places[first].tail_offset, size};
        struct host_rows from = {(uint8_t *)tail_of(file).data, size, file->file.buffer};
        if (!batch->lane->device->backend->upload(batch->lane, to, from, size, 1, err))
            return false;
    }
    return true;
}

static bool fail_too_large(struct error *err)
{
    return fail(err, ERR_DEVICE_MEMORY, "the JPEGs are too large to check together");
}

static bool queue_counts(struct batch *batch, struct error *err)
{
    struct gpu_device *device = batch->lane->device;
    size_t end = 0, total_runs = 0;
    for (int i = 0; i < batch->count; i++) {
        size_t size = tail_of(batch->files[i]).size, gap = gap_before(batch, i);
        size_t offset = gap ? end + gap : round_up(end, GPU_ROW_ALIGNMENT);
        int runs = divide_up((int)size, HUFFMAN_RUN_BYTES);
        batch->screening->args.places[i] =
            (struct huffman_place){(u32)offset, (u32)size, (u32)total_runs};
        batch->most_runs = max_int(batch->most_runs, runs);
        total_runs += (size_t)runs;
        end = offset + size;
    }
    if (end > UINT32_MAX)
        return fail_too_large(err);
    batch->counts = buffer_new(batch->pool, total_runs * sizeof(u32), err);
    if (batch->counts)
        batch->device_counts = gpu_buffer_new(device, batch->counts->size, err);
    if (batch->device_counts)
        batch->tails = gpu_buffer_new(device, end, err);
    return batch->tails && upload_tails(batch, err) &&
           launch(batch, GPU_jpeg_count, batch->most_runs, batch->device_counts, batch->tails,
                  err) &&
           gpu_download_buffer(batch->lane, batch->counts, batch->device_counts, err);
}

static bool allocate_for_walks(struct batch *batch, size_t pieces, struct error *err)
{
    batch->walks = buffer_new(batch->pool, pieces * sizeof(struct huffman_walk), err);
    if (!batch->walks)
        return false;
    batch->screening->starts = buffer_new(batch->pool, pieces * sizeof(struct huffman_start), err);
    if (batch->screening->starts)
        batch->device_walks = gpu_buffer_new(batch->lane->device, batch->walks->size, err);
    return batch->device_walks;
}

/* On the device all the scans' heads lie before any of their data, so that they take one copy. */
static bool upload_heads(struct batch *batch, size_t head_bytes, struct error *err)
{
    struct screening *screening = batch->screening;
    batch->heads = buffer_new(batch->pool, head_bytes, err);
    if (!batch->heads)
        return false;
    size_t end = head_bytes;
    for (int i = 0; i < batch->count; i++) {
        const struct buffer *head = batch->files[i]->scan;
        u32 offset = screening->args.places[i].scan_offset;
        struct huffman_scan *scan = memcpy(batch->heads->data + offset, head->data, head->size);
        scan->data_offset = (u32)(end - offset);
        end += round_up(scan->stuffed_size + HUFFMAN_READ_AHEAD, GPU_ROW_ALIGNMENT);
    }
    if (end > UINT32_MAX)
        return fail_too_large(err);
    screening->scans = gpu_buffer_new(batch->lane->device, end, err);
    return screening->scans &&
           gpu_upload_buffer(batch->lane, screening->scans, 0, batch->heads, err);
}

static bool queue_walks(struct batch *batch, struct error *err)
{
    struct screening *screening = batch->screening;
    size_t pieces = 0, head_bytes = 0;
    int most_pieces = 0;
    for (int i = 0; i < batch->count; i++) {
        const struct gpu_decode *file = batch->files[i];
        const struct huffman_scan *scan = scan_in(file->scan);
        struct huffman_place *place = &screening->args.places[i];
        screening->sound[i] = jpeg_scan_cut(file->scan, file->file.bytes,
                                            (const u32 *)batch->counts->data + place->first_run);
        place->scan_offset = (u32)head_bytes;
        place->first_piece = (u32)pieces;
        head_bytes += round_up(file->scan->size, GPU_ROW_ALIGNMENT);
        pieces += scan->piece_count;
        most_pieces = max_int(most_pieces, (int)scan->piece_count);
    }
    if (!pieces)
        return true;
    return allocate_for_walks(batch, pieces, err) && upload_heads(batch, head_bytes, err) &&
           launch(batch, GPU_jpeg_unstuff, batch->most_runs, screening->scans, batch->tails, err) &&
           launch(batch, GPU_jpeg_walk, divide_up(most_pieces, HUFFMAN_GROUP_PIECES),
                  batch->device_walks, screening->scans, err) &&
           gpu_download_buffer(batch->lane, batch->walks, batch->device_walks, err);
}

bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct gpu_decode *const *files,
                 int count, struct screening *screening, struct error *err)
{
    *screening = (struct screening){0};
    struct batch batch = {lane, pool, files, count, screening};
    bool ok = gpu_settle(lane, queue_counts(&batch, err), err) &&
              gpu_settle(lane, queue_walks(&batch, err), err);
    for (int i = 0; i < count; i++) {
        u32 first = screening->args.places[i].first_piece;
        screening->sound[i] =
            ok && batch.walks && screening->sound[i] &&
            string_together(files[i], (struct huffman_walk *)batch.walks->data + first,
                            (struct huffman_start *)screening->starts->data + first);
    }
    gpu_buffer_release(batch.tails);
    gpu_buffer_release(batch.device_counts);
    gpu_buffer_release(batch.device_walks);
    buffer_release(batch.counts);
    buffer_release(batch.heads);
    buffer_release(batch.walks);
    return ok;
}

void screening_release(struct screening *screening)
{
    gpu_buffer_release(screening->scans);
    buffer_release(screening->starts);
}
