/*
 * JPEG decoding as far as the planes, in the order of the launches. The first five have a row of
 * groups to each scan of a batch, and from the third on the scans are in src0. Those that fill
 * planes set a picture's byte in src2 if its values overflow.
 */
#pragma once

#include "kernels/gpu/scan.h"
#include "kernels/maths/huffman.h"
#include "kernels/maths/jpeg_bands.h"

K_FN GLOBAL const struct huffman_scan *scan_at(GLOBAL const u8 *scans, struct huffman_place place)
{
    return (GLOBAL const struct huffman_scan *)(scans + place.scan_offset);
}

K_FN u32 thread_in_row(void)
{
    return (u32)(group_x() * GPU_GROUP_SIZE + group_thread());
}

/* A thread's 16 bytes of a file's tail, with a bit for each that is stuffing or a marker's code. */
struct stuffed_bytes {
    struct words4 bytes;
    u32 size, stuffing, markers;
};

K_FN struct stuffed_bytes load_stuffed(GLOBAL const u8 *tails, struct huffman_place place, u32 end)
{
    struct stuffed_bytes own = {{{0}}, 0, 0, 0};
    u32 first = 16 * thread_in_row();
    if (first >= end)
        return own;
    GLOBAL const u8 *from = tails + place.tail_offset + first;
    i32 misalignment = (i32)(place.tail_offset % 4);
    GLOBAL const u32 *words = (GLOBAL const u32 *)(from - misalignment);
    u32 before = first ? from[-1] : 0;
    UNROLL
    for (i32 i = 0; i < 4; i++)
        own.bytes.word[i] = bytes_from(words[i], words[i + 1], misalignment);
    own.size = (u32)min_int((i32)(end - first), 16);
    UNROLL
    for (u32 i = 0; i < 16; i++) {
        u32 byte = byte_of(own.bytes.word[i / 4], (i32)i % 4);
        own.stuffing |= (u32)(i < own.size && huffman_is_stuffing(before, byte)) << i;
        own.markers |= (u32)(before == 0xff && byte) << i;
        before = byte;
    }
    return own;
}

/* A group to each run of the tails in src0. It writes a u32: the run's stuffing and markers. */
K_ENTRY void k_jpeg_count(TASK_PARAMETERS, struct huffman_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    struct huffman_place place = args.places[group_y()];
    struct stuffed_bytes own = load_stuffed(src0, place, place.tail_size);
    u32 count =
        group_sum(scratch, own.markers ? HUFFMAN_MARKER_COUNT : (u32)count_bits(own.stuffing));
    if (group_thread() == 0 && own.size)
        ((GLOBAL u32 *)dst_pixels)[place.first_run + (u32)group_x()] = count;
}

/* A group to each run of the tails in src0. It fills the data of the scans in dst. */
K_ENTRY void k_jpeg_unstuff(TASK_PARAMETERS, struct huffman_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    SHARED_ARRAY u8 packed[HUFFMAN_RUN_BYTES];
    struct huffman_place place = args.places[group_y()];
    GLOBAL u8 *base = dst_pixels + place.scan_offset;
    GLOBAL const struct huffman_scan *scan = (GLOBAL const struct huffman_scan *)base;
    struct stuffed_bytes own = load_stuffed(src0, place, scan->stuffed_size);
    u32 kept = ((1u << own.size) - 1) & ~own.stuffing, count = (u32)count_bits(kept);
    struct prefix prefix = group_scan(scratch, group_thread(), count);
    UNROLL
    for (i32 i = 0; i < 16; i++)
        if (kept >> i & 1)
            packed[prefix.before++] = (u8)byte_of(own.bytes.word[i / 4], i % 4);
    group_barrier();
    GLOBAL const u32 *run_starts = (GLOBAL const u32 *)(base + scan->runs_offset);
    GLOBAL u8 *to = base + scan->data_offset + (prefix.total ? run_starts[group_x()] : 0);
    for (u32 i = (u32)group_thread(); i < prefix.total; i += GPU_GROUP_SIZE)
        to[i] = packed[i];
}

/* `entered` is where the thread's piece is now thought to begin. Accepts an index of no piece. */
K_STAGE void jpeg_stage_walk(SHARED struct huffman_walk *walk,
                             GLOBAL const struct huffman_scan *scan, u32 index, u32 entered)
{
    if (index < scan->piece_count && entered != walk->entered)
        *walk = huffman_walk_piece(scan, huffman_pieces(scan)[index], entered);
}

/* A thread to each piece; it writes a struct huffman_walk. */
K_ENTRY void k_jpeg_walk(TASK_PARAMETERS, struct huffman_args args)
{
    SHARED_ARRAY struct huffman_walk walks[GPU_GROUP_SIZE];
    struct huffman_place place = args.places[group_y()];
    GLOBAL const struct huffman_scan *scan = scan_at(src0, place);
    i32 thread = group_thread();
    u32 index = (u32)(group_x() * HUFFMAN_GROUP_PIECES + thread - HUFFMAN_ROUNDS);
    /* After a marker, the guess is right. */
    bool follows =
        thread > 0 && index - 1 < scan->piece_count && !huffman_pieces(scan)[index - 1].blocks_due;
    walks[thread].entered = HUFFMAN_NO_STATE;
    for (i32 round = 0; round <= HUFFMAN_ROUNDS; round++) {
        u32 entered = round && follows ? walks[thread - 1].left : 0;
        group_barrier();
        jpeg_stage_walk(&walks[thread], scan, index, entered);
        group_barrier();
    }
    if (thread >= HUFFMAN_ROUNDS && index < scan->piece_count)
        ((GLOBAL struct huffman_walk *)dst_pixels)[place.first_piece + index] = walks[thread];
}

/* A thread to each struct huffman_start of src1; it writes its piece's struct huffman_blocks. */
K_ENTRY void k_jpeg_find_blocks(TASK_PARAMETERS, struct huffman_args args)
{
    struct huffman_place place = args.places[group_y()];
    GLOBAL const struct huffman_scan *scan = scan_at(src0, place);
    u32 index = thread_in_row();
    if (index < scan->piece_count)
        huffman_find_blocks(scan, huffman_pieces(scan)[index],
                            ((GLOBAL const struct huffman_start *)src1)[place.first_piece + index],
                            (GLOBAL struct huffman_block *)dst_pixels + place.first_block);
}

/* The threads' coefficients alternate in pairs, so that each thread keeps to a bank of its own. */
K_FN SHARED i16 *coefficient_at(SHARED i16 *coefficients, u32 index)
{
    return coefficients + (index / 2 * GPU_GROUP_SIZE + (u32)group_thread()) * 2 + index % 2;
}

/* Registers cannot be picked by a number that is read, so the values go through shared memory. */
K_FN void read_block(GLOBAL const struct huffman_scan *scan, struct huffman_block block, i32 place,
                     SHARED i16 *coefficients, i32 *values)
{
    GLOBAL const u16 *order = scan->coefficients[jpeg_component_at(scan->grid, place)];
    UNROLL
    for (u32 i = 0; i < 64; i++)
        *coefficient_at(coefficients, i) = 0;
    *coefficient_at(coefficients, 0) = (i16)((i16)block.dc * (order[0] >> 8));
    struct huffman_state state = {block.position, (u32)place % scan->period, 1};
    struct huffman_reader reader = huffman_open(scan, state);
    for (u32 table = huffman_table(&reader, true); reader.state.coefficient < 64;) {
        struct huffman_code code = huffman_take(&reader, table);
        if (huffman_size(code)) {
            u32 coefficient = order[(reader.state.coefficient - 1) % 64];
            *coefficient_at(coefficients, coefficient % 64) =
                (i16)(huffman_value(code) * (i32)(coefficient >> 8));
        }
    }
    UNROLL
    for (u32 i = 0; i < 64; i++)
        values[i] = *coefficient_at(coefficients, i);
}

/* `x` and `y` count blocks, and `side` must be a constant. False if the values overflow. */
K_FN bool store_samples(GLOBAL u8 *planes, struct jpeg_plane plane, i32 x, i32 y, i32 side,
                        i32 *values)
{
    bool fits = jpeg_block_to_samples(values, side);
    GLOBAL u8 *out = planes + jpeg_row_offset(plane, side * y) + side * x;
    UNROLL
    for (i32 row = 0; row < side; row++, out += 8 * plane.blocks_across) {
        u64 samples = clamp_to_bytes(values + 8 * row);
        if (side == 8)
            *(GLOBAL u64 *)out = samples;
        else if (side == 4)
            *(GLOBAL u32 *)out = (u32)samples;
        else if (side == 2)
            *(GLOBAL u16 *)out = (u16)samples;
        else
            *out = (u8)samples;
    }
    return fits;
}

/* Likewise for any side. */
K_FN bool store_block(GLOBAL u8 *planes, struct jpeg_plane plane, i32 x, i32 y, i32 side,
                      i32 *values)
{
    return side == 8   ? store_samples(planes, plane, x, y, 8, values)
           : side == 4 ? store_samples(planes, plane, x, y, 4, values)
           : side == 2 ? store_samples(planes, plane, x, y, 2, values)
                       : store_samples(planes, plane, x, y, 1, values);
}

/* A thread to each block of the planes, which it fills. src1 has the struct huffman_blocks. */
K_ENTRY void k_jpeg_planes(TASK_PARAMETERS, struct huffman_args args)
{
    SHARED_ARRAY i16 coefficients[64 * GPU_GROUP_SIZE];
    struct huffman_place place = args.places[group_y()];
    GLOBAL const struct huffman_scan *scan = scan_at(src0, place);
    struct jpeg_grid grid = scan->grid;
    i32 index = (i32)thread_in_row();
    if (index >= jpeg_block_count(grid))
        return;
    i32 component = jpeg_component_at(grid, index / grid.mcu_count);
    struct jpeg_plane plane = jpeg_plane_of(grid, component);
    i32 x = (index - plane.first_block) % plane.blocks_across;
    i32 y = (index - plane.first_block) / plane.blocks_across;
    i32 across = component ? 1 : grid.across, down = component ? 1 : grid.down;
    i32 mcu = y / down * grid.mcus_across + x / across;
    i32 in_mcu = component ? index / grid.mcu_count : y % down * across + x % across;

    GLOBAL const struct huffman_block *blocks = (GLOBAL const struct huffman_block *)src1;
    i32 values[64];
    read_block(scan, blocks[place.first_block + (u32)(mcu * grid.mcu_blocks + in_mcu)], in_mcu,
               coefficients, values);
    if (!store_block(dst_pixels + 64 * (u64)place.first_block, plane, x, y,
                     jpeg_block_side(grid, component, scan->eighths), values))
        src2[group_y()] = 1;
}

/* A thread to each block of the struct jpeg_coefficients in src0; it fills that picture's planes.
 */
K_ENTRY void k_jpeg_unpack(TASK_PARAMETERS, struct jpeg_unpack_args args)
{
    SHARED_ARRAY i16 coefficients[64 * GPU_GROUP_SIZE];
    GLOBAL const struct jpeg_coefficients *picture = (GLOBAL const struct jpeg_coefficients *)src0;
    struct jpeg_grid grid = picture->grid;
    i32 index = (i32)thread_in_row();
    if (index >= jpeg_block_count(grid))
        return;
    i32 component = jpeg_component_at(grid, index / grid.mcu_count);
    struct jpeg_plane plane = jpeg_plane_of(grid, component);
    i32 x = (index - plane.first_block) % plane.blocks_across;
    i32 y = (index - plane.first_block) / plane.blocks_across;

    SHARED i16 *block = coefficients + group_thread();
    bool is_sound = jpeg_read_bands(picture, component, x, y, block, GPU_GROUP_SIZE);
    i32 values[64];
    UNROLL
    for (i32 k = 0; k < 64; k++)
        values[jpeg_zigzag(k)] =
            (i16)(block[k * GPU_GROUP_SIZE] * picture->quantizers[component][k]);
    if (!store_block(dst_pixels + 64 * (u64)args.first_block, plane, x, y,
                     jpeg_block_side(grid, component, args.eighths), values) ||
        !is_sound)
        src2[args.picture] = 1;
}
