/* The VP8 parser and the kernels that finish its frames, on OpenCL and on CUDA, against libwebp. */
#include "tests/unit/gpu_bench.h"

#include <limits.h>

#include <webp/encode.h>

#include "compute/base/bytes.h"
#include "compute/executors/gpu/webp/decoder.h"
#include "tests/unit/jpeg_files.h"

#define FRAME_OFFSET 20 /* In a simple file. */
#define MODES_OFFSET (FRAME_OFFSET + 10)

/* Noise of any strength over ramps and stripes, written with settings drawn from the seed. */
static WebPMemoryWriter make_webp(int width, int height, unsigned *seed)
{
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter file;
    assert_true(WebPConfigInit(&config) && WebPPictureInit(&picture));
    config.quality = (float)draw(seed, 0, 100);
    config.method = draw(seed, 0, 4);
    config.segments = draw(seed, 1, 4);
    config.sns_strength = draw(seed, 0, 100);
    config.filter_type = draw(seed, 0, 3) > 0;
    config.filter_strength = max_int(draw(seed, -10, 100), 0);
    config.filter_sharpness = max_int(draw(seed, -4, 7), 0);
    config.partitions = draw(seed, 0, 3);
    uint8_t *pixels = malloc((size_t)width * (size_t)height * 3);
    for (int y = 0, calm = draw(seed, 0, 4); y < height; y++)
        for (int i = 0; i < 3 * width; i++) {
            int patch = i / 90 + y / 40, slope = (i / 3 * (patch % 5) + y * (patch % 3)) % 23 * 5;
            pixels[y * 3 * width + i] =
                (uint8_t)(patch % 4 ? (sample_at(i, y, seed) >> calm) + slope : i % 3 * patch * 40);
        }
    WebPMemoryWriterInit(&file);
    picture.width = width;
    picture.height = height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &file;
    assert_true(WebPPictureImportRGB(&picture, pixels, 3 * width) && WebPEncode(&config, &picture));
    WebPPictureFree(&picture);
    free(pixels);
    return file;
}

/* Returns whether the device has decoded it, which must then be to the CPU's pixels. */
static bool decodes(const struct bench *bench, struct bytes file)
{
    struct error err;
    struct codec_env env = {bench->pool, .max_pixels = 1 << 25, .formats = UINT_MAX};
    struct image_header header;
    struct gpu_decode decode = {{file}, &header}, *batch = &decode;
    if (!codec_read_header(&env, decode.file, &header, &err))
        return false;
    if (webp_can_decode(decode.file, &header) && webp_prepare(&decode, bench->pool))
        assert_true(webp_decode_on_device(bench->lane, bench->pool, &batch, 1, &err));
    bool decoded = decode.image.buffer;
    if (decoded) {
        struct image wanted, got = fetch_image(bench, &decode.image);
        assert_true(codec_webp.decode(&env, decode.file, &header, 8, &wanted, &err));
        assert_true(!memcmp(got.pixels, wanted.pixels, shape_bytes(header.shape)));
        image_release(&wanted);
        image_release(&got);
    }
    gpu_image_release(&decode.image);
    buffer_release(decode.scan);
    image_header_release(&header);
    return decoded;
}

static void assert_size_decodes(const struct bench *bench, int width, int height, unsigned *seed)
{
    WebPMemoryWriter file = make_webp(width, height, seed);
    assert_true(decodes(bench, (struct bytes){file.mem, file.size}));
    WebPMemoryWriterClear(&file);
}

static void any_settings_give_libwebps_pixels(void **bench)
{
    needs_device(*bench);
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        int most = round % 4 ? 150 : 18, width = draw(&seed, 1, most);
        assert_size_decodes(*bench, width, draw(&seed, 1, most), &seed);
    }
    assert_size_decodes(*bench, WEBP_MAX_DIMENSION, 17, &seed);
    assert_size_decodes(*bench, 3, WEBP_MAX_DIMENSION, &seed);
}

/* It has more rows than a GPU runs groups at once. */
static void and_so_does_a_large_picture_on_a_gpu(void **state)
{
    const struct bench *bench = *state;
    needs_device(bench);
    if (!bench->device->info.is_gpu)
        skip();
    unsigned seed = 2;
    assert_size_decodes(bench, 300, WEBP_MAX_DIMENSION, &seed);
}

/* Puts zeros after the modes and after the tokens, so that damaged data seldom runs out. */
static struct bytes pad_partitions(WebPMemoryWriter file, size_t padding)
{
    uint8_t *padded = calloc(1, file.size + 2 * padding);
    uint32_t tag = load_le32(file.mem + FRAME_OFFSET);
    size_t modes_end = MODES_OFFSET + ((tag & 0xffffff) >> 5), size = file.size + 2 * padding;
    memcpy(padded, file.mem, modes_end);
    memcpy(padded + modes_end + padding, file.mem + modes_end, file.size - modes_end);
    store_le32(padded + 4, (uint32_t)size - 8);
    store_le32(padded + FRAME_OFFSET - 4, (uint32_t)size - FRAME_OFFSET);
    store_le32(padded + FRAME_OFFSET, tag + ((uint32_t)padding << 5));
    return (struct bytes){padded, size};
}

/* A changed header also brings what libwebp never writes, such as filter levels for each mode. */
static void damage_gives_its_pixels_or_is_left_to_it(void **bench)
{
    needs_device(*bench);
    unsigned seed = 3;
    int decoded = 0, rounds = 40 * 30;
    for (int i = 0; i < 40; i++) {
        WebPMemoryWriter made = make_webp(50, 40, &seed);
        struct bytes file = pad_partitions(made, i % 4 ? 4000 : 0);
        uint8_t *bytes = (uint8_t *)file.data;
        for (int round = 0; round < 30; round++) {
            int at = round % 2 ? draw(&seed, MODES_OFFSET, MODES_OFFSET + 14)
                               : draw(&seed, FRAME_OFFSET, (int)made.size - 1);
            uint8_t change = (uint8_t)draw(&seed, 1, 255);
            bytes[at] ^= change;
            decoded += decodes(*bench, file);
            bytes[at] ^= change;
        }
        free(bytes);
        WebPMemoryWriterClear(&made);
    }
    assert_in_range(decoded, rounds / 4, rounds * 9 / 10);
}

static void a_cut_is_found_even_where_the_lengths_agree(void **bench)
{
    needs_device(*bench);
    unsigned seed = 4;
    for (int i = 0; i < 20; i++) {
        WebPMemoryWriter file = make_webp(40, 128, &seed);
        for (size_t cut = 1, whole = file.size; cut < 9; cut++) {
            file.size = whole - cut;
            struct bytes shorter = pad_partitions(file, 0);
            assert_true(!decodes(*bench, shorter) || cut < 5);
            free((void *)shorter.data);
        }
        WebPMemoryWriterClear(&file);
    }
}

int main(void)
{
    struct CMUnitTest tests[] = {
        cmocka_unit_test(any_settings_give_libwebps_pixels),
        cmocka_unit_test(and_so_does_a_large_picture_on_a_gpu),
        cmocka_unit_test(damage_gives_its_pixels_or_is_left_to_it),
        cmocka_unit_test(a_cut_is_found_even_where_the_lengths_agree),
    };
    return run_on_devices(tests, COUNT_OF(tests));
}
