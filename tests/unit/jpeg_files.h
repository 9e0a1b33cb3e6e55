/* JPEG files of every kind that rasterd's own decoders take, made by libjpeg. */
#pragma once

#include <stdlib.h>

#include "compute/codecs/jpeg/common.h"

#define WIDEST 700
#define MOST_SCANS 100

enum script {
    SCRIPT_ONE_SCAN,
    SCRIPT_NON_INTERLEAVED,
    SCRIPT_LIBJPEG,
    SCRIPT_MOZJPEG,
    SCRIPT_RANDOM,
};

struct recipe {
    int width, height, channels, across, down, quality, restart_interval;
    bool optimized, rgb;
    bool one_table;       /* For luma and chroma alike. */
    bool wide_quantizers; /* Steps may pass 255. */
    enum script script;
    unsigned seed; /* Of SCRIPT_RANDOM. */
};

struct jpeg_file {
    unsigned char *data;
    unsigned long size;
};

static inline int draw(unsigned *seed, int least, int most)
{
    return least + (rand_r(seed) >> 4) % (most - least + 1);
}

/* Flat areas, lone high frequencies and noise: empty blocks, long runs of zeros and full blocks. */
static inline uint8_t sample_at(int i, int y, unsigned *seed)
{
    if (y % 24 < 8)
        return (uint8_t)(i / 4);
    return y % 24 < 16 ? 120 + (i + y) % 2 * 16 : (uint8_t)(rand_r(seed) >> 8);
}

/* Bands that are cut anew for each bit, with the components' scans shuffled together. */
static inline int write_random_script(jpeg_scan_info *scans, int channels, unsigned seed)
{
    int count = 0, dc_bits = draw(&seed, 0, 3), next[3] = {1, 1, 1}, top[3], bit[3];
    for (int high = 0, low = dc_bits; low >= 0; high = low--) {
        for (int c = 0, n; c < channels; c += n) {
            n = draw(&seed, 1, channels - c);
            scans[count++] = (jpeg_scan_info){n, {c, c + 1, c + 2}, 0, 0, high, low};
        }
    }
    for (int c = 0; c < channels; c++)
        top[c] = bit[c] = draw(&seed, 0, 3);
    for (int unfinished = channels; unfinished;) {
        int c = draw(&seed, 0, channels - 1);
        if (bit[c] < 0)
            continue;
        int last = min_int(next[c] + draw(&seed, next[c] == 1 ? 0 : 12, 70), 63);
        scans[count++] =
            (jpeg_scan_info){1, {c}, next[c], last, bit[c] == top[c] ? 0 : bit[c] + 1, bit[c]};
        next[c] = last % 63 + 1;
        if (last == 63 && --bit[c] < 0)
            unfinished--;
    }
    return count;
}

static inline int write_script(jpeg_scan_info *scans, struct recipe recipe)
{
    if (recipe.script == SCRIPT_RANDOM)
        return write_random_script(scans, recipe.channels, recipe.seed);
    static const jpeg_scan_info sequential[] = {{1, {1}, 0, 63}, {1, {0}, 0, 63}, {1, {2}, 0, 63}};
    static const jpeg_scan_info mozjpeg[] = {
        {1, {0}, 0, 0},        {1, {1}, 0, 0},  {1, {2}, 0, 0},        {1, {0}, 1, 8, 0, 2},
        {1, {1}, 1, 8},        {1, {2}, 1, 8},  {1, {0}, 9, 63, 0, 2}, {1, {0}, 1, 63, 2, 1},
        {1, {0}, 1, 63, 1, 0}, {1, {1}, 9, 63}, {1, {2}, 9, 63},
    };
    bool is_mozjpeg = recipe.script == SCRIPT_MOZJPEG;
    const jpeg_scan_info *all = is_mozjpeg ? mozjpeg : sequential;
    int count = 0;
    for (int i = 0; i < (is_mozjpeg ? COUNT_OF(mozjpeg) : COUNT_OF(sequential)); i++)
        if (all[i].component_index[0] < recipe.channels)
            scans[count++] = all[i];
    return count;
}

static inline void keep_quiet(j_common_ptr jpeg)
{
}

static inline struct jpeg_file make_file(struct recipe recipe)
{
    struct jpeg_file file = {0};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    errors.output_message = keep_quiet; /* It warns of wide quantizers. */
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &file.data, &file.size);
    jpeg.image_width = recipe.width;
    jpeg.image_height = recipe.height;
    jpeg.input_components = recipe.channels;
    jpeg.in_color_space = recipe.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    if (recipe.rgb)
        jpeg_set_colorspace(&jpeg, JCS_RGB);
    jpeg_set_quality(&jpeg, recipe.quality, !recipe.wide_quantizers);
    jpeg.comp_info[0].h_samp_factor = recipe.across;
    jpeg.comp_info[0].v_samp_factor = recipe.down;
    jpeg.restart_interval = recipe.restart_interval;
    jpeg.optimize_coding = recipe.optimized;
    for (int i = 0; recipe.one_table && i < recipe.channels; i++)
        jpeg.comp_info[i].dc_tbl_no = jpeg.comp_info[i].ac_tbl_no = 0;
    jpeg_scan_info scans[MOST_SCANS];
    if (recipe.script == SCRIPT_LIBJPEG) {
        jpeg_simple_progression(&jpeg);
    } else if (recipe.script != SCRIPT_ONE_SCAN) {
        jpeg.num_scans = write_script(scans, recipe);
        jpeg.scan_info = scans;
    }
    jpeg_start_compress(&jpeg, TRUE);
    unsigned seed = 1;
    for (int y = 0; y < recipe.height; y++) {
        uint8_t row[3 * WIDEST];
        for (int i = 0; i < recipe.width * recipe.channels; i++)
            row[i] = sample_at(i, y, &seed);
        jpeg_write_scanlines(&jpeg, (JSAMPROW[]){row}, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return file;
}
