/*
 * JPEG decoding, in the order of the launches. The first four have a row of groups to each scan of
 * a batch, and all but the first have the scans in src0. Those that fill planes set a picture's
 * byte in src2 if its values overflow.
 */
#pragma once

#include "kernels/gpu/scan.h"
#include "kernels/maths/huffman.h"
#include "kernels/maths/jpeg_decode.h"

K_FN GLOBAL const struct huffman_scan *scan_at(GLOBAL const u8 *scans, struct huffman_place place)
{
    return (GLOBAL const struct huffman_scan *)(scans + place.scan_offset);
}

K_FN u32 thread_in_row(void)
{
    return (u32)(group_x() * GPU_GROUP_SIZE + group_thread());
}

/* A group to each run, and a thread to 16 of its bytes. It fills the data of the scans in dst. */
K_ENTRY void k_jpeg_unstuff(TASK_PARAMETERS, struct huffman_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    SHARED_ARRAY u8 packed[HUFFMAN_RUN_BYTES];
    GLOBAL u8 *base = dst_pixels + args.places[group_y()].scan_offset;
    GLOBAL const struct huffman_scan *scan = (GLOBAL const struct huffman_scan *)base;
    u32 first = 16 * thread_in_row(), kept = 0, count = 0;
    struct words4 bytes = {{0}};
    if (first < scan->stuffed_size) {
        GLOBAL const u8 *from = base + scan->stuffed_offset + first;
        u32 before = first ? from[-1] : 0;
        bytes = load_words4(from);
        UNROLL
        for (i32 i = 0; i < 16; i++) {
            u32 byte = byte_of(bytes.word[i / 4], i % 4);
            u32 keeps = first + (u32)i < scan->stuffed_size && !huffman_is_stuffing(before, byte);
            kept |= keeps << i;
            count += keeps;
            before = byte;
        }
    }
    struct prefix prefix = group_scan(scratch, group_thread(), count);
    UNROLL
    for (i32 i = 0; i < 16; i++)
        if (kept >> i & 1)
            packed[prefix.before++] = (u8)byte_of(bytes.word[i / 4], i % 4);
    group_barrier();
    GLOBAL const u32 *run_starts = (GLOBAL const u32 *)(base + scan->runs_offset);
    GLOBAL u8 *to = base + scan->data_offset + (prefix.total ? run_starts[group_x()] : 0);
    for (u32 i = (u32)group_thread(); i < prefix.total; i += GPU_GROUP_SIZE)
        to[i] = packed[i];
}

/* A thread to each piece; it writes a struct huffman_walk. */
K_ENTRY void k_jpeg_walk(TASK_PARAMETERS, struct huffman_args args)
{
    struct huffman_place place = args.places[group_y()];
    GLOBAL const struct huffman_scan *scan = scan_at(src0, place);
    u32 index = thread_in_row();
    if (index >= scan->piece_count)
        return;
    struct huffman_piece piece = huffman_pieces(scan)[index];
    ((GLOBAL struct huffman_walk *)dst_pixels)[place.first_piece + index] =
        huffman_walk_piece(scan, piece, huffman_run_up(scan, piece));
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
    for (struct huffman_reader reader = huffman_open(scan, state); reader.state.coefficient;) {
        struct huffman_symbol symbol = huffman_read(&reader);
        if (symbol.value) {
            u32 coefficient = order[symbol.coefficient % 64];
            *coefficient_at(coefficients, coefficient % 64) =
                (i16)(symbol.value * (i32)(coefficient >> 8));
        }
    }
    UNROLL
    for (u32 i = 0; i < 64; i++)
        values[i] = *coefficient_at(coefficients, i);
}

/* `x` and `y` count blocks. */
K_FN void store_in_plane(GLOBAL u8 *planes, struct jpeg_plane plane, i32 x, i32 y,
                         const i32 *samples)
{
    GLOBAL u64 *out = (GLOBAL u64 *)planes + 8 * (u64)(plane.first_block + y * plane.blocks_across);
    UNROLL
    for (i32 row = 0; row < 8; row++) {
        u64 bytes = 0;
        UNROLL
        for (i32 i = 0; i < 8; i++)
            bytes |= (u64)samples[8 * row + i] << (8 * i);
        out[row * plane.blocks_across + x] = bytes;
    }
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
    if (!jpeg_block_to_samples(values))
        src2[group_y()] = 1;
    store_in_plane(dst_pixels + 64 * (u64)place.first_block, plane, x, y, values);
}

/* A thread to each block of the struct jpeg_coefficients in src0; it fills that picture's planes.
 */
K_ENTRY void k_jpeg_unpack(TASK_PARAMETERS, struct jpeg_unpack_args args)
{
    GLOBAL const struct jpeg_coefficients *picture = (GLOBAL const struct jpeg_coefficients *)src0;
    struct jpeg_grid grid = picture->grid;
    i32 index = (i32)thread_in_row();
    if (index >= jpeg_block_count(grid))
        return;
    i32 row = index / grid.mcus_across / grid.mcu_blocks;
    i32 place = index / grid.mcus_across % grid.mcu_blocks;
    i32 component = jpeg_component_at(grid, place);
    struct jpeg_plane plane = jpeg_plane_of(grid, component);
    i32 x = (component ? 0 : place % grid.across * grid.mcus_across) + index % grid.mcus_across;
    i32 y = component ? row : row * grid.down + place / grid.across;

    GLOBAL const u32 *starts = (GLOBAL const u32 *)(picture + 1) + index;
    i32 values[64];
    UNROLL
    for (u32 unit = 0; unit < 64 / JPEG_UNIT_COEFFICIENTS; unit++) {
        struct words4 pairs = {{0}};
        if (starts[0] + unit < starts[1])
            pairs = load_words4(src0 + JPEG_UNIT_BYTES * (u64)(starts[0] + unit));
        UNROLL
        for (i32 i = 0; i < JPEG_UNIT_COEFFICIENTS; i++) {
            i32 k = (i32)unit * JPEG_UNIT_COEFFICIENTS + i;
            values[jpeg_zigzag(k)] =
                (i16)((pairs.word[i / 2] >> (i % 2 * 16)) * picture->quantizers[component][k]);
        }
    }
    if (!jpeg_block_to_samples(values))
        src2[args.picture] = 1;
    store_in_plane(dst_pixels + 64 * (u64)args.first_block, plane, x, y, values);
}

K_FN GLOBAL const u8 *plane_row(GLOBAL const u8 *planes, struct jpeg_grid grid, i32 component,
                                i32 y)
{
    struct jpeg_plane plane = jpeg_plane_of(grid, component);
    return planes + 8 * (8 * (u64)plane.first_block + (u32)(y * plane.blocks_across));
}

/* Six subsampled columns from the one before `at`. Those beyond a row's ends are never used. */
K_FN void add_columns(GLOBAL const u8 *at, i32 weight, i32 *columns)
{
    u32 inner = *(GLOBAL const u32 *)at;
    columns[0] += weight * at[-1];
    UNROLL
    for (i32 i = 0; i < 4; i++)
        columns[1 + i] += weight * (i32)byte_of(inner, i);
    columns[5] += weight * at[4];
}

K_FN i32 sample_in(u64 samples, i32 index)
{
    return (i32)(samples >> (8 * index) & 0xff);
}

/* For the eight pixels from (x, y) on. libjpeg repeats chroma that is reduced more than twice. */
K_FN void read_chroma(GLOBAL const u8 *planes, struct jpeg_grid grid, i32 component,
                      struct shape shape, i32 x, i32 y, i32 *chroma)
{
    if (grid.across > 2 || grid.down > 2) {
        GLOBAL const u8 *row = plane_row(planes, grid, component, y / grid.down);
        UNROLL
        for (i32 i = 0; i < 8; i++)
            chroma[i] = row[(x + i) / grid.across];
        return;
    }
    i32 near = grid.down == 2 ? y >> 1 : y;
    i32 far = grid.down == 2 ? jpeg_far_sample(y, shape.height) : y;
    if (grid.across == 1) {
        u64 nears = *(GLOBAL const u64 *)(plane_row(planes, grid, component, near) + x);
        u64 fars = *(GLOBAL const u64 *)(plane_row(planes, grid, component, far) + x);
        UNROLL
        for (i32 i = 0; i < 8; i++)
            chroma[i] = jpeg_upsample_down(3 * sample_in(nears, i) + sample_in(fars, i), y);
        return;
    }
    i32 columns[6] = {0};
    add_columns(plane_row(planes, grid, component, near) + (x >> 1), 3, columns);
    add_columns(plane_row(planes, grid, component, far) + (x >> 1), 1, columns);
    UNROLL
    for (i32 i = 0; i < 8; i++) {
        bool is_at_edge = i % 2 ? x + i + 1 >= shape.width : x + i == 0;
        i32 own = columns[1 + i / 2], beside = columns[i / 2 + i % 2 * 2];
        chroma[i] = jpeg_upsample(own, is_at_edge ? own : beside, i, grid.down);
    }
}

/* A thread to eight pixels of one picture, whose planes are in src0. */
K_ENTRY void k_jpeg_pixels(TASK_PARAMETERS, struct jpeg_pixels_args args)
{
    struct task task = TASK;
    struct shape shape = task.dst.at.shape;
    i32 x = 8 * thread_x(), y = thread_y();
    if (x >= shape.width || y >= shape.height)
        return;
    GLOBAL const u8 *planes = src0 + 64 * (u64)args.first_block;
    u64 luma = *(GLOBAL const u64 *)(plane_row(planes, args.grid, 0, y) + x);
    GLOBAL u64 *out = (GLOBAL u64 *)(dst_pixels + (i64)y * task.dst.at.stride + x * shape.channels);
    if (!has_color(shape.channels)) {
        *out = luma;
        return;
    }
    i32 cb[8], cr[8];
    read_chroma(planes, args.grid, 1, shape, x, y, cb);
    read_chroma(planes, args.grid, 2, shape, x, y, cr);
    u32 rgb[8], words[6];
    UNROLL
    for (i32 i = 0; i < 8; i++)
        rgb[i] = jpeg_to_rgb(sample_in(luma, i), cb[i], cr[i]);
    UNROLL
    for (i32 i = 0; i < 6; i++) {
        const u32 picks[3] = {0x4210, 0x5421, 0x6542};
        words[i] = pick_bytes(rgb[i + i / 3], rgb[i + i / 3 + 1], picks[i % 3]);
    }
    /* Twenty-four bytes do not divide a stride, so the last ones could reach into the next row. */
    UNROLL
    for (i32 i = 0; i < 3; i++)
        if (8 * i < 3 * (shape.width - x))
            out[i] = (u64)words[2 * i + 1] << 32 | words[2 * i];
}
