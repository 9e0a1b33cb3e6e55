#include "compute/executors/gpu/jpeg/screen.h"

#include "compute/executors/gpu/jpeg/scan.h"

/*
 * Walking a piece again takes the host some 10 us, which the whole batch waits for. Flat areas
 * repeat a few codes and may never fall into step, but they have hundreds of blocks to a piece.
 */
#define REWALKS_ALWAYS_ALLOWED 256
#define PIECES_FOR_EACH_REWALK 4
#define BLOCKS_FOR_EACH_REWALK 256

struct totals {
    size_t scan_bytes, pieces;
    int most_pieces, most_runs;
};

static struct huffman_start start_after(struct huffman_start start, const struct huffman_walk *walk,
                                        struct jpeg_grid grid)
{
    int place = (int)(start.block % (u32)grid.mcu_blocks);
    for (int i = 0; i < grid.mcu_blocks; i++) {
        start.dc[jpeg_component_at(grid, place)] += walk->dc_changes[i];
        place = place + 1 == grid.mcu_blocks ? 0 : place + 1;
    }
    start.block += walk->blocks;
    start.state = walk->left;
    return start;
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

static struct totals arrange(struct gpu_decode *const *files, int count,
                             struct huffman_place *places)
{
    struct totals totals = {0};
    for (int i = 0; i < count; i++) {
        const struct huffman_scan *scan = scan_in(files[i]->scan);
        places[i] = (struct huffman_place){(u32)totals.scan_bytes, (u32)totals.pieces};
        totals.scan_bytes += round_up(scan->stuffed_offset + scan->stuffed_size, GPU_ROW_ALIGNMENT);
        totals.pieces += scan->piece_count;
        totals.most_pieces = max_int(totals.most_pieces, (int)scan->piece_count);
        totals.most_runs =
            max_int(totals.most_runs, divide_up((int)scan->stuffed_size, HUFFMAN_RUN_BYTES));
    }
    return totals;
}

/* The coded bytes go straight from the buffer in which they arrived. */
static bool upload_scan(struct gpu_lane *lane, struct gpu_buffer *to, size_t offset,
                        const struct gpu_decode *file, struct error *err)
{
    const struct huffman_scan *scan = scan_in(file->scan);
    struct bytes coded = jpeg_scan_stuffed(scan, file->file.bytes);
    struct gpu_rows on_device = {to, offset + scan->stuffed_offset, coded.size};
    struct host_rows on_host = {(uint8_t *)coded.data, coded.size, file->file.buffer};
    return gpu_upload_buffer(lane, to, offset, file->scan, err) &&
           lane->device->backend->upload(lane, on_device, on_host, coded.size, 1, err);
}

static bool queue_walks(struct gpu_lane *lane, const struct gpu_launch *walk, int most_runs,
                        struct gpu_decode *const *files, struct buffer *walks, struct error *err)
{
    const struct huffman_args *args = walk->args;
    struct gpu_launch unstuff = {
        .grid = {GPU_jpeg_unstuff, most_runs, walk->grid.groups_y},
        .buffers = {walk->buffers[1]},
        .args = args,
        .args_size = sizeof *args,
    };
    for (int i = 0; i < walk->grid.groups_y; i++)
        if (!upload_scan(lane, walk->buffers[1], args->places[i].scan_offset, files[i], err))
            return false;
    return lane->device->backend->launch(lane, &unstuff, err) &&
           lane->device->backend->launch(lane, walk, err) &&
           gpu_download_buffer(lane, walks, walk->buffers[0], err);
}

bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct gpu_decode *const *files,
                 int count, struct screening *screening, struct error *err)
{
    *screening = (struct screening){0};
    struct totals totals = arrange(files, count, screening->args.places);
    if (totals.scan_bytes > UINT32_MAX)
        return fail(err, ERR_DEVICE_MEMORY, "the JPEGs are too large to check together");
    struct gpu_launch launch = {
        .grid = {GPU_jpeg_walk, divide_up(totals.most_pieces, GPU_GROUP_SIZE), count},
        .args = &screening->args,
        .args_size = sizeof screening->args,
    };
    struct buffer *walks = buffer_new(pool, totals.pieces * sizeof(struct huffman_walk), err);
    if (!walks)
        return false;
    screening->starts = buffer_new(pool, totals.pieces * sizeof(struct huffman_start), err);
    if (screening->starts)
        launch.buffers[0] = gpu_buffer_new(lane->device, walks->size, err);
    if (launch.buffers[0])
        launch.buffers[1] = screening->scans = gpu_buffer_new(lane->device, totals.scan_bytes, err);
    bool ok =
        launch.buffers[1] &&
        gpu_settle(lane, queue_walks(lane, &launch, totals.most_runs, files, walks, err), err);
    for (int i = 0; ok && i < count; i++) {
        u32 first = screening->args.places[i].first_piece;
        screening->sound[i] =
            string_together(files[i], (struct huffman_walk *)walks->data + first,
                            (struct huffman_start *)screening->starts->data + first);
    }
    gpu_buffer_release(launch.buffers[0]);
    buffer_release(walks);
    return ok;
}

void screening_release(struct screening *screening)
{
    gpu_buffer_release(screening->scans);
    buffer_release(screening->starts);
}
