/* Once the pixels are in their lanes, no loop crosses from one to another, so all vectorise. */
#include "kernels/cpu/jpeg_transform.h"

#define MCU_ROWS 16
#define MCU_ROW_WORDS 12

struct mcus {
    alignas(64) u32 words[MCU_ROWS][MCU_ROW_WORDS][JPEG_LANES];
    i32 width[JPEG_LANES], height[JPEG_LANES]; /* From each one's corner to the picture's edges. */
};

/* The last column and row repeat beyond the edges. `side` and `channels` are constants. */
K_FN void gather(struct mcus *restrict mcus, struct view picture, struct jpeg_grid grid, i32 first,
                 int side, int channels)
{
    for (int lane = 0; lane < JPEG_LANES; lane++) {
        int mcu = min_int(first + lane, grid.mcu_count - 1);
        int x = mcu % grid.mcus_across * side, y = mcu / grid.mcus_across * side;
        int width = mcus->width[lane] = picture.at.shape.width - x;
        int height = mcus->height[lane] = picture.at.shape.height - y;
        const u8 *corner = view_at(picture, x, y);
        for (int row = 0; row < side; row++) {
            const u8 *from = corner + (ptrdiff_t)min_int(row, height - 1) * picture.at.stride;
            u8 padded[4 * MCU_ROW_WORDS];
            if (width < side) {
                for (int i = 0; i < side * channels; i++)
                    padded[i] = from[min_int(i / channels, width - 1) * channels + i % channels];
                from = padded;
            }
            UNROLL
            for (ptrdiff_t i = 0; i < side * channels / 4; i++)
                memcpy(&mcus->words[row][i][lane], from + 4 * i, 4);
        }
    }
}

static void sample_grey(const struct mcus *restrict mcus, struct jpeg_lanes *restrict block)
{
    for (int i = 0; i < 64; i++)
        for (int lane = 0; lane < JPEG_LANES; lane++)
            block->values[i][lane] =
                (i32)(mcus->words[i / 8][i % 8 / 4][lane] >> (i % 4 * 8) & 0xff) - 128;
}

/* One of the four pixels from x on, which is a multiple of four. */
K_FN struct jpeg_color color_of(const struct mcus *mcus, int x, int y, int index, int lane)
{
    const u32(*words)[JPEG_LANES] = &mcus->words[y][x / 4 * 3];
    return jpeg_color_at((u32[]){words[0][lane], words[1][lane], words[2][lane]}, index);
}

static void sample_444(const struct mcus *restrict mcus, struct jpeg_lanes *restrict blocks)
{
    for (int at = 0; at < 64; at += 4) {
#pragma omp simd
        for (int lane = 0; lane < JPEG_LANES; lane++) {
            UNROLL
            for (int i = 0; i < 4; i++) {
                struct jpeg_color color = color_of(mcus, at % 8, at / 8, i, lane);
                blocks[0].values[at + i][lane] = color.luma - 128;
                blocks[1].values[at + i][lane] = color.cb - 128;
                blocks[2].values[at + i][lane] = color.cr - 128;
            }
        }
    }
}

/* Four pixels by two. */
K_FN void sample_patch(const struct mcus *mcus, struct jpeg_lanes *blocks, int x, int y, int lane)
{
    struct jpeg_lanes *luma = &blocks[y / 8 * 2 + x / 8];
    i32 cb[2] = {0}, cr[2] = {0};
    UNROLL
    for (int i = 0; i < 8; i++) {
        struct jpeg_color color = color_of(mcus, x, y + i / 4, i % 4, lane);
        luma->values[(y % 8 + i / 4) * 8 + x % 8 + i % 4][lane] = color.luma - 128;
        cb[i % 4 / 2] += color.cb;
        cr[i % 4 / 2] += color.cr;
    }
    UNROLL
    for (int i = 0; i < 2; i++) {
        blocks[4].values[y * 4 + x / 2 + i][lane] = jpeg_downsample(cb[i], i) - 128;
        blocks[5].values[y * 4 + x / 2 + i][lane] = jpeg_downsample(cr[i], i) - 128;
    }
}

static void sample_420(const struct mcus *restrict mcus, struct jpeg_lanes *restrict blocks)
{
    for (int y = 0; y < 16; y += 2)
        for (int x = 0; x < 16; x += 4)
#pragma omp simd
            for (int lane = 0; lane < JPEG_LANES; lane++)
                sample_patch(mcus, blocks, x, y, lane);

    /* Below the picture, chroma repeats its own last row. */
    for (int lane = 0; lane < JPEG_LANES; lane++)
        for (int at = 8 * divide_up(mcus->height[lane], 2); at < 64; at++)
            for (int place = 4; place < 6; place++)
                blocks[place].values[at][lane] = blocks[place].values[at - 8][lane];
}

static void transform(struct jpeg_lanes *restrict block)
{
    for (ptrdiff_t y = 0; y < 8; y++)
        for (int lane = 0; lane < JPEG_LANES; lane++)
            jpeg_forward_dct((i32 *)block->values + 8 * y * JPEG_LANES + lane, JPEG_LANES,
                             JPEG_ROW_SHIFT);
    for (int i = 0; i < 8 * JPEG_LANES; i++)
        jpeg_forward_dct((i32 *)block->values + i, 8 * JPEG_LANES, JPEG_COLUMN_SHIFT);
}

static void quantize(struct jpeg_lanes *restrict block,
                     const struct jpeg_quantizers *restrict quantizers)
{
    for (int half = 0; half < 2; half++) {
        u32 nonzero[JPEG_LANES] = {0};
        for (int i = 31; i >= 0; i--) {
            int at = jpeg_zigzag(32 * half + i);
            u32 step = quantizers->steps[at], dead_zone = quantizers->dead_zones[at];
#pragma omp simd
            for (int lane = 0; lane < JPEG_LANES; lane++) {
                i32 value = jpeg_quantize(block->values[at][lane], step, dead_zone);
                block->values[at][lane] = value;
                nonzero[lane] = 2 * nonzero[lane] + (value != 0);
            }
        }
        memcpy(block->nonzero[half], nonzero, sizeof nonzero);
    }
}

/* Luma that lies wholly beyond the edge is flat, and no change from the block before. */
static void flatten_beyond(const struct mcus *mcus, struct jpeg_lanes *blocks)
{
    for (int lane = 0; lane < JPEG_LANES; lane++) {
        for (int place = 1; place < 4; place++) {
            if (place % 2 * 8 < mcus->width[lane] && place / 2 * 8 < mcus->height[lane])
                continue;
            blocks[place].values[0][lane] = blocks[place - 1].values[0][lane];
            blocks[place].nonzero[0][lane] = blocks[place].nonzero[1][lane] = 0;
        }
    }
}

void TIERED(jpeg_transform)(struct view picture, struct jpeg_grid grid, i32 first,
                            const struct jpeg_quantizers quantizers[2], struct jpeg_lanes *blocks)
{
    struct mcus mcus;
    if (grid.across == 2) {
        gather(&mcus, picture, grid, first, 16, 3);
        sample_420(&mcus, blocks);
    } else if (has_color(picture.at.shape.channels)) {
        gather(&mcus, picture, grid, first, 8, 3);
        sample_444(&mcus, blocks);
    } else {
        gather(&mcus, picture, grid, first, 8, 1);
        sample_grey(&mcus, blocks);
    }
    for (int place = 0; place < grid.mcu_blocks; place++) {
        transform(&blocks[place]);
        quantize(&blocks[place], &quantizers[jpeg_component_at(grid, place) > 0]);
    }
    if (grid.across == 2)
        flatten_beyond(&mcus, blocks);
}
