#include "compute/executors/gpu/jpeg_screen.h"

#include "kernels/maths/huffman.h"

/* Walking a piece again takes the host some 5 us, during which the decoders may stand idle. */
#define REWALKS_ALWAYS_ALLOWED 256
#define PIECES_FOR_EACH_REWALK 4

struct screening {
    struct huffman_args args;
    size_t scan_bytes, walk_count;
    int most_pieces;
};

static const struct huffman_scan *scan_in(const struct buffer *buffer)
{
    return (const struct huffman_scan *)buffer->data;
}

/* Strings the walks together, and walks again where one had not yet fallen into step. */
static bool is_sound(const struct huffman_scan *scan, const struct huffman_walk *walks)
{
    u32 rewalks_left = REWALKS_ALWAYS_ALLOWED + scan->piece_count / PIECES_FOR_EACH_REWALK;
    u32 state = 0;
    u32 blocks = 0;
    for (u32 i = 0; i < scan->piece_count; i++) {
        struct huffman_piece piece = huffman_pieces(scan)[i];
        struct huffman_walk walk = walks[i];
        if (walk.entered != state) {
            if (!rewalks_left--)
                return false;
            walk = huffman_walk_piece(scan, piece, huffman_unpack(state, piece.begin));
        }
        if (walk.invalid)
            return false;
        state = walk.left;
        blocks += walk.blocks;
        if (!piece.blocks_due)
            continue;
        struct huffman_state last = huffman_unpack(state, piece.end);
        if (blocks != piece.blocks_due || last.coefficient ||
            last.position > round_up(piece.end, 8))
            return false;
        state = blocks = 0;
    }
    return true;
}

static struct screening arrange(struct buffer *const *scans, int count)
{
    struct screening screening = {0};
    for (int i = 0; i < count; i++) {
        screening.args.scan_offsets[i] = (u32)screening.scan_bytes;
        screening.args.first_walks[i] = (u32)screening.walk_count;
        screening.scan_bytes += round_up(scans[i]->size, GPU_ROW_ALIGNMENT);
        screening.walk_count += scan_in(scans[i])->piece_count;
        screening.most_pieces = max_int(screening.most_pieces, (int)scan_in(scans[i])->piece_count);
    }
    return screening;
}

static bool queue_walks(struct gpu_lane *lane, const struct gpu_launch *launch,
                        struct buffer *const *scans, struct buffer *walks, struct error *err)
{
    const struct gpu_backend *backend = lane->device->backend;
    const struct huffman_args *args = launch->args;
    for (int i = 0; i < launch->grid.groups_y; i++) {
        size_t size = scans[i]->size;
        if (!backend->upload(lane,
                             (struct gpu_rows){launch->buffers[1], args->scan_offsets[i], size},
                             (struct host_rows){scans[i]->data, size, scans[i]}, size, 1, err))
            return false;
    }
    return backend->launch(lane, launch, err) &&
           backend->download(lane, (struct host_rows){walks->data, walks->size, walks},
                             (struct gpu_rows){launch->buffers[0], 0, walks->size}, walks->size, 1,
                             err);
}

bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct buffer *const *scans,
                 int count, bool *sound, struct error *err)
{
    struct screening screening = arrange(scans, count);
    if (screening.scan_bytes > UINT32_MAX)
        return fail(err, ERR_DEVICE_MEMORY, "the JPEGs are too large to check together");
    struct gpu_launch launch = {
        .grid = {GPU_huffman, divide_up(screening.most_pieces, GPU_GROUP_SIZE), count},
        .args = &screening.args,
        .args_size = sizeof screening.args,
    };
    struct buffer *walks =
        buffer_new(pool, screening.walk_count * sizeof(struct huffman_walk), err);
    if (walks)
        launch.buffers[0] = gpu_buffer_new(lane->device, walks->size, err);
    if (launch.buffers[0])
        launch.buffers[1] = gpu_buffer_new(lane->device, screening.scan_bytes, err);
    bool queued = launch.buffers[1] && queue_walks(lane, &launch, scans, walks, err);
    bool ok = lane->device->backend->wait(lane, err) && queued;
    for (int i = 0; ok && i < count; i++)
        sound[i] = is_sound(scan_in(scans[i]),
                            (struct huffman_walk *)walks->data + screening.args.first_walks[i]);
    gpu_buffer_release(launch.buffers[0]);
    gpu_buffer_release(launch.buffers[1]);
    buffer_release(walks);
    return ok;
}
