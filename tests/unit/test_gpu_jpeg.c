/* The kernels that check, decode and encode JPEG, on OpenCL and on CUDA, against libjpeg. */
#include "tests/unit/gpu_bench.h"

#include <limits.h>
#include <stdio.h>

#include "compute/executors/gpu/jpeg/decoder.h"
#include "compute/executors/gpu/jpeg/encoder.h"
#include "compute/executors/gpu/jpeg/scan.h"
#include "compute/executors/gpu/jpeg/screen.h"
#include "tests/unit/jpeg_checks.h"
#include "tests/unit/jpeg_files.h"

#define BATCH 5

static const struct recipe plain[] = {
    {97, 61, 3, 2, 2, 85},           {64, 48, 3, 2, 1, 100},
    {33, 70, 3, 1, 1, 100, 0, true}, {97, 61, 3, 2, 2, 30, 3},
    {80, 41, 1, 1, 1, 95, 1},        {8, 8, 3, 2, 2, 1},
    {120, 90, 1, 1, 1, 75, 0, true}, {150, 70, 3, 2, 2, 90, .one_table = true},
    {61, 97, 3, 1, 2, 85},           {97, 61, 3, 4, 1, 85, 2},
    {41, 70, 3, 1, 4, 60},           {70, 41, 3, 3, 1, 60},
    {50, 41, 1, 2, 2, 75},
};

static void give_up(j_common_ptr jpeg)
{
    longjmp(*(jmp_buf *)jpeg->client_data, 1);
}

static bool libjpeg_has_no_complaint(struct bytes file)
{
    jmp_buf escape;
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &escape};
    errors.error_exit = errors.output_message = give_up;
    jpeg_create_decompress(&jpeg);
    if (setjmp(escape)) {
        jpeg_destroy_decompress(&jpeg);
        return false;
    }
    jpeg_mem_src(&jpeg, file.data, file.size);
    jpeg_read_header(&jpeg, TRUE);
    jpeg_read_coefficients(&jpeg);
    jpeg_destroy_decompress(&jpeg);
    return true;
}

/* It is screened twice in one batch, so that the second copy does not start the device's memory. */
static bool is_sound(const struct bench *bench, struct bytes file)
{
    struct error err;
    struct jpeg_layout layout;
    struct buffer *scan =
        jpeg_layout_read(file, &layout) ? jpeg_scan_new(&layout, 8, bench->pool, &err) : NULL;
    struct gpu_decode decode = {{file}, .scan = scan};
    struct screening screening = {0};
    if (scan)
        assert_true(jpeg_screen(bench->lane, bench->pool, (struct gpu_decode *[]){&decode, &decode},
                                2, &screening, &err));
    assert_int_equal(screening.sound[0], screening.sound[1]);
    screening_release(&screening);
    buffer_release(scan);
    return screening.sound[0];
}

static void assert_pixels_are_libjpegs(const struct bench *bench, const struct gpu_decode *decode)
{
    struct image image = fetch_image(bench, &decode->image);
    assert_true(libjpeg_gives(decode->file.bytes, decode->eighths, &image));
    image_release(&image);
}

/* The files take the four scales in turn, from 1 << `turn` eighths on. */
static void assert_batch_decodes(const struct bench *bench, const struct recipe *recipes, int count,
                                 int turn)
{
    struct error err;
    struct gpu_decode decodes[BATCH], *batch[BATCH] = {0};
    struct image_header headers[BATCH];
    for (int i = 0; i < count; i++) {
        struct jpeg_file file = make_file(recipes[i]);
        headers[i].shape = (struct shape){recipes[i].width, recipes[i].height, recipes[i].channels};
        decodes[i] =
            (struct gpu_decode){{{file.data, file.size}}, &headers[i], 1 << (turn + i) % 4};
        batch[i] = &decodes[i];
        assert_true(jpeg_can_decode(batch[i]->file, &headers[i]));
        assert_true(jpeg_prepare(batch[i], bench->pool));
    }
    assert_true(jpeg_decode_on_device(bench->lane, bench->pool, batch, count, &err));
    for (int i = 0; i < count; i++) {
        assert_int_equal(batch[i]->err.code, ERR_NONE);
        assert_pixels_are_libjpegs(bench, batch[i]);
        gpu_image_release(&batch[i]->image);
        buffer_release(batch[i]->scan);
        free((void *)batch[i]->file.bytes.data);
    }
}

static size_t scan_offset(struct jpeg_file file)
{
    struct jpeg_layout layout;
    assert_true(jpeg_layout_read((struct bytes){file.data, file.size}, &layout));
    return file.size - layout.scan.size;
}

static void plain_files_give_libjpegs_pixels(void **bench)
{
    needs_device(*bench);
    for (int i = 0; i < COUNT_OF(plain); i++) {
        struct recipe recipe = plain[i];
        for (recipe.quality = 1; recipe.quality <= 100; recipe.quality += 11)
            for (int turn = 0; turn < 4; turn++)
                assert_batch_decodes(*bench, &recipe, 1, turn);
    }
}

static void so_do_mixed_batches(void **bench)
{
    needs_device(*bench);
    unsigned seed = 3;
    for (int round = 0; round < 200; round++) {
        struct recipe recipes[BATCH];
        for (int i = 0; i < BATCH; i++) {
            struct recipe *recipe = &recipes[i];
            *recipe = plain[draw(&seed, 0, COUNT_OF(plain) - 1)];
            recipe->width = draw(&seed, 8, round % 10 ? 70 : WIDEST);
            recipe->height = draw(&seed, 8, round % 10 ? 70 : 200);
            recipe->quality = draw(&seed, 1, 100);
            recipe->restart_interval = max_int(draw(&seed, -20, 20), 0);
            recipe->optimized = draw(&seed, 0, 1);
            recipe->script = (enum script)max_int(draw(&seed, -3, SCRIPT_RANDOM), 0);
            recipe->wide_quantizers = recipe->script >= SCRIPT_LIBJPEG;
            recipe->seed = seed;
        }
        assert_batch_decodes(*bench, recipes, BATCH, round);
    }
}

/* The host removes the stuffing of only those pieces that it walks again, wherever they lie. */
static void the_host_can_walk_any_piece(void **state)
{
    const struct bench *bench = *state;
    needs_device(bench);
    for (int interval = 0; interval < 40; interval += 13) {
        struct jpeg_file made = make_file((struct recipe){WIDEST, 200, 3, 2, 2, 100, interval});
        struct bytes file = {made.data, made.size};
        struct error err;
        struct jpeg_layout layout;
        assert_true(jpeg_layout_read(file, &layout));
        struct buffer *buffer = jpeg_scan_new(&layout, 8, bench->pool, &err);
        struct huffman_scan *scan = scan_in(buffer);
        struct screening screening;
        struct gpu_decode *decode = &(struct gpu_decode){{file}, .scan = buffer};
        assert_true(jpeg_screen(bench->lane, bench->pool, &decode, 1, &screening, &err));
        screening_release(&screening);
        assert_true(scan->stuffed_size > 20 * HUFFMAN_RUN_BYTES);
        u32 blocks = 0, entered = 0;
        for (u32 i = 0; i < scan->piece_count; i++) {
            struct huffman_piece piece = huffman_pieces(scan)[i];
            struct huffman_walk walk = jpeg_scan_walk(scan, file, piece, entered);
            assert_false(walk.invalid);
            blocks += walk.blocks;
            entered = piece.blocks_due ? 0 : walk.left;
        }
        assert_int_equal(blocks, jpeg_block_count(scan->grid));
        buffer_release(buffer);
        free(made.data);
    }
}

static struct image make_picture(const struct bench *bench, struct shape shape, unsigned *seed)
{
    struct error err;
    struct image image;
    assert_true(image_new(&image, bench->pool, shape, &err));
    int style = draw(seed, 0, 4); /* The last is flat, and takes two bits a block. */
    for (int y = 0; y < shape.height; y++)
        for (int i = 0; i < shape.width * shape.channels; i++)
            image_at(&image, 0, y)[i] = style == 0   ? 255 * draw(seed, 0, 1)
                                        : style == 1 ? 255 * ((i / shape.channels / 8 + y / 8) % 2)
                                        : style == 4 ? 128
                                                     : sample_at(i, y, seed);
    return image;
}

static void assert_encodes_as_the_cpu(const struct bench *bench, struct shape shape, int quality,
                                      unsigned *seed)
{
    struct error err;
    struct image image = make_picture(bench, shape, seed);
    struct gpu_image resident;
    assert_true(gpu_image_new(&resident, bench->device, shape, shape_rect(shape), &err));
    assert_true(bench->device->backend->upload(bench->lane, gpu_image_rows(&resident, 0, 0),
                                               (struct host_rows){image.pixels, image.stride},
                                               shape_row_bytes(shape), shape.height, &err));
    struct encode_options options = {quality, .profile = {image.pixels, shape.width % 3}};
    options.subsampling = draw(seed, SUBSAMPLING_AUTO, SUBSAMPLING_444);
    options.tune = draw(seed, TUNE_STANDARD, TUNE_WEB);
    struct codec_env env = {bench->pool, .threads = 1};
    struct file ours, cpus;
    assert_true(jpeg_encode_on_device(bench->lane, bench->pool, &resident, &options, &ours, &err));
    assert_true(codec_jpeg.encode(&env, &image, &options, &cpus, &err));
    if (ours.bytes.size != cpus.bytes.size ||
        memcmp(ours.bytes.data, cpus.bytes.data, cpus.bytes.size))
        print_error("%d x %d x %d at quality %d, subsampling %d, tune %d\n", shape.width,
                    shape.height, shape.channels, quality, options.subsampling, options.tune);
    assert_int_equal(ours.bytes.size, cpus.bytes.size);
    assert_memory_equal(ours.bytes.data, cpus.bytes.data, cpus.bytes.size);
    buffer_release(ours.buffer);
    buffer_release(cpus.buffer);
    gpu_image_release(&resident);
    image_release(&image);
}

static void encoding_gives_the_cpus_bytes(void **bench)
{
    needs_device(*bench);
    unsigned seed = 5;
    for (int round = 0; round < 400; round++) {
        int most = round % 8 ? 40 : 300;
        struct shape shape = {draw(&seed, 1, most), draw(&seed, 1, most), round % 3 ? 3 : 1};
        assert_encodes_as_the_cpu(*bench, shape, round % 5 ? draw(&seed, 1, 100) : 100, &seed);
    }
}

/* Restart intervals, the longest sides, and last chunks of one MCU. */
static void and_so_it_does_for_large_and_awkward_shapes(void **bench)
{
    needs_device(*bench);
    static const struct shape shapes[] = {
        {1203, 901, 3}, {1025, 1281, 1}, {65500, 17, 3}, {2, 65500, 3}, {512, 16, 3},
        {1536, 8, 1},   {496, 16, 3},    {1528, 8, 1},   {504, 8, 3},
    };
    unsigned seed = 6;
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (int quality = 2; quality <= 100; quality += 49)
            assert_encodes_as_the_cpu(*bench, shapes[i], quality, &seed);
}

static void other_kinds_are_left_to_the_cpu(void **bench)
{
    (void)bench;
    static const struct recipe others[] = {
        {64, 64, 3, 1, 1, 85, .rgb = true},
        {64, 64, 3, 1, 1, 85, .rgb = true, .script = SCRIPT_LIBJPEG},
        {64, 64, 3, 4, 2, 85},
        {2, 64, 3, 2, 2, 85},
    };
    for (int i = 0; i < COUNT_OF(others); i++) {
        struct jpeg_file file = make_file(others[i]);
        assert_false(jpeg_can_decode((struct file){{file.data, file.size}}, NULL));
        free(file.data);
    }
}

static void a_cut_is_found_even_with_an_end_marker_after_it(void **bench)
{
    needs_device(*bench);
    for (int i = 0; i < COUNT_OF(plain); i++) {
        struct jpeg_file file = make_file(plain[i]);
        for (size_t size = file.size - 1; size >= 2;
             size -= file.size - size < 40 ? 1 : min_size(1 + size % 53, size)) {
            assert_false(is_sound(*bench, (struct bytes){file.data, size}));
            memcpy(file.data + size - 2, "\xFF\xD9", 2);
            assert_false(is_sound(*bench, (struct bytes){file.data, size}));
            file.data[size - 2] = 0;
        }
        free(file.data);
    }
}

static void what_passes_after_damage_libjpeg_reads_without_complaint(void **bench)
{
    needs_device(*bench);
    unsigned seed = 7;
    int passed = 0;
    int refused = 0;
    for (int i = 0; i < COUNT_OF(plain); i++) {
        struct jpeg_file file = make_file(plain[i]);
        struct bytes bytes = {file.data, file.size};
        size_t first = 20; /* After the JFIF segment, whose version libjpeg is fussy about. */
        size_t scan = scan_offset(file);
        for (int round = 0; round < 200; round++) {
            size_t at = first + (size_t)rand_r(&seed) % ((round % 4 ? file.size : scan) - first);
            uint8_t flip = (uint8_t)(1 << rand_r(&seed) % 8);
            file.data[at] ^= flip;
            bool sound = is_sound(*bench, bytes);
            assert_true(!sound || libjpeg_has_no_complaint(bytes));
            passed += sound;
            refused += !sound;
            file.data[at] ^= flip;
        }
        free(file.data);
    }
    assert_true(passed > 100 && refused > 100);
}

/* Returns whether the device has decoded it. */
static bool decodes_as_libjpeg_or_fails(const struct bench *bench, struct bytes file, int eighths)
{
    struct error err;
    struct codec_env env = {bench->pool, .max_pixels = 1 << 20, .formats = UINT_MAX};
    struct image_header header;
    struct gpu_decode decode = {{file}, &header, eighths}, *batch = &decode;
    if (!codec_read_header(&env, decode.file, &header, &err))
        return false;
    if (jpeg_can_decode(decode.file, &header) && jpeg_prepare(&decode, bench->pool))
        assert_true(jpeg_decode_on_device(bench->lane, bench->pool, &batch, 1, &err));
    bool decoded = decode.image.buffer;
    if (decoded)
        assert_pixels_are_libjpegs(bench, &decode);
    gpu_image_release(&decode.image);
    buffer_release(decode.scan);
    image_header_release(&header);
    return decoded;
}

/* Low qualities have large steps, so that a wrong value often overflows. */
static void and_the_device_gives_its_pixels_with_any_script(void **bench)
{
    needs_device(*bench);
    unsigned seed = 8;
    int decoded = 0;
    for (int i = 0; i < 2 * COUNT_OF(plain); i++) {
        struct recipe recipe = plain[i / 2];
        recipe.script = (enum script)(i % (SCRIPT_RANDOM + 1));
        recipe.quality = i % 2 ? 90 : 4;
        struct jpeg_file file = make_file(recipe);
        for (int round = 0; round < 100; round++) {
            int at = draw(&seed, 2, (int)file.size - 1);
            uint8_t change = (uint8_t)draw(&seed, 1, 255);
            file.data[at] ^= change;
            decoded += decodes_as_libjpeg_or_fails(*bench, (struct bytes){file.data, file.size},
                                                   1 << round % 4);
            file.data[at] ^= change;
        }
        free(file.data);
    }
    assert_in_range(decoded, 200, 2000);
}

/* They have skip tables, and several groups of pieces. */
static void large_files_give_libjpegs_pixels_or_fail_if_damaged(void **bench)
{
    needs_device(*bench);
    unsigned seed = 9;
    int refused = 0;
    for (int i = 0; i < COUNT_OF(plain); i++) {
        struct recipe recipe = plain[i];
        recipe.width = WIDEST;
        recipe.height = 1400;
        recipe.quality = clamp_int(recipe.quality, 60, 90);
        recipe.restart_interval *= 200;
        struct jpeg_file file = make_file(recipe);
        struct bytes bytes = {file.data, file.size};
        assert_true(file.size > 129 * KIB);
        assert_true(decodes_as_libjpeg_or_fails(*bench, bytes, 1 << i % 4));
        for (int round = 0; round < 6; round++) {
            int at = draw(&seed, (int)scan_offset(file), (int)file.size - 1);
            file.data[at] ^= 0x24;
            refused += !decodes_as_libjpeg_or_fails(*bench, bytes, 2);
            file.data[at] ^= 0x24;
        }
        free(file.data);
    }
    assert_true(refused > 10);
}

static void values_that_overflow_are_left_to_the_cpu(void **bench)
{
    needs_device(*bench);
    for (enum script script = SCRIPT_ONE_SCAN; script <= SCRIPT_LIBJPEG; script++) {
        struct jpeg_file file = make_file((struct recipe){64, 48, 3, 2, 2, 100, .script = script});
        struct bytes bytes = {file.data, file.size};
        assert_true(decodes_as_libjpeg_or_fails(*bench, bytes, 8));
        uint8_t *steps = (uint8_t *)memmem(file.data, file.size, "\xFF\xDB", 2) + 5;
        memset(steps, 255, 64);
        for (int eighths = 1; eighths <= 8; eighths *= 2)
            assert_false(decodes_as_libjpeg_or_fails(*bench, bytes, eighths));
        free(file.data);
    }
}

int main(void)
{
    struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_files_give_libjpegs_pixels),
        cmocka_unit_test(so_do_mixed_batches),
        cmocka_unit_test(the_host_can_walk_any_piece),
        cmocka_unit_test(encoding_gives_the_cpus_bytes),
        cmocka_unit_test(and_so_it_does_for_large_and_awkward_shapes),
        cmocka_unit_test(other_kinds_are_left_to_the_cpu),
        cmocka_unit_test(a_cut_is_found_even_with_an_end_marker_after_it),
        cmocka_unit_test(what_passes_after_damage_libjpeg_reads_without_complaint),
        cmocka_unit_test(and_the_device_gives_its_pixels_with_any_script),
        cmocka_unit_test(large_files_give_libjpegs_pixels_or_fail_if_damaged),
        cmocka_unit_test(values_that_overflow_are_left_to_the_cpu),
    };
    return run_on_devices(tests, COUNT_OF(tests));
}
