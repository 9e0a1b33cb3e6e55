/* The VP8 encoder: libwebp sees what it meant, and every tier and device gives the same bytes. */
#include "tests/unit/gpu_bench.h"

#include <math.h>
#include <webp/decode.h>

#include "compute/base/bytes.h"
#include "compute/codecs/vp8/encoder.h"
#include "compute/codecs/vp8/frame.h"
#include "compute/executors/gpu/webp/webp.h"

enum content { MIXED, NOISE, FLAT, EXTREMES };

struct recipe {
    int width, height, channels, quality;
    enum content content;
};

static const struct recipe recipes[] = {
    {1, 1, 3, 80},
    {2, 3, 4, 100},
    {16, 16, 3, 1},
    {17, 33, 3, 50},
    {97, 61, 4, 85},
    {641, 83, 3, 75},
    {40, 700, 3, 30},
    {16383, 1, 3, 90},
    {1, 16383, 3, 60},
    {64, 64, 3, 85, FLAT},
    {70, 50, 3, 100, NOISE},
    {70, 50, 3, 1, NOISE},
    {96, 96, 3, 100, EXTREMES},
    {96, 96, 3, 20, EXTREMES},
};

/* MIXED has patches of flat colour, ramps, stripes at many angles and grain, for every mode. */
static uint8_t sample_at(enum content content, int x, int y, int channel, unsigned *seed)
{
    int patch = x / 24 * 7 + y / 20 * 3, grain = rand_r(seed) >> 8;
    if (content != MIXED) {
        int side = patch % 3 ? 16 : 1;
        return (uint8_t)(content == NOISE  ? grain
                         : content == FLAT ? 128
                                           : (x / side + y / side) % 2 * 255);
    }
    if (channel == 3)
        return (uint8_t)(patch % 3 ? x * y : 0);
    switch (patch % 4) {
    case 0:
        return (uint8_t)(patch * 40 + channel * 90);
    case 1:
        return (uint8_t)(x + channel * y);
    case 2:
        return (uint8_t)(128 +
                         90 * sin((x * (patch % 5 - 2) + y * (patch % 7 - 3)) / 4.0 + channel));
    default:
        return (uint8_t)(100 + grain % (3 + patch % 9 * 12));
    }
}

static struct image make_image(struct buffer_pool *pool, struct recipe recipe)
{
    struct image image;
    struct error err;
    unsigned seed = 1;
    assert_true(image_new(&image, pool,
                          (struct shape){recipe.width, recipe.height, recipe.channels}, &err));
    for (int y = 0; y < recipe.height; y++)
        for (int x = 0; x < recipe.width; x++)
            for (int c = 0; c < recipe.channels; c++)
                image_at(&image, x, y)[c] = sample_at(recipe.content, x, y, c, &seed);
    return image;
}

/* Returns the frame, for the caller to release. */
static struct buffer *check_planes(struct buffer_pool *pool, const struct image *image, int quality)
{
    struct error err;
    struct codec_env env = {pool, .threads = 1};
    struct buffer *planes, *frame = vp8_encode(&env, isa_detect(), image, quality, &planes, &err);
    assert_non_null(frame);
    WebPDecoderConfig config;
    assert_true(WebPInitDecoderConfig(&config));
    config.options.bypass_filtering = true;
    config.output.colorspace = MODE_YUV;
    assert_int_equal(WebPDecode(frame->data, frame->size, &config), VP8_STATUS_OK);
    assert_int_equal(config.output.width, image->shape.width);
    assert_int_equal(config.output.height, image->shape.height);

    const WebPYUVABuffer *decoded = &config.output.u.YUVA;
    const uint8_t *rows[] = {decoded->y, decoded->u, decoded->v};
    const int strides[] = {decoded->y_stride, decoded->u_stride, decoded->v_stride};
    for (int plane = 0; plane < 3; plane++)
        for (int scale = plane ? 2 : 1, y = 0; y < divide_up(image->shape.height, scale); y++)
            assert_memory_equal(rows[plane] + y * strides[plane],
                                planes->data + vp8_row_offset(vp8_grid_of(image->shape), plane, y),
                                divide_up(image->shape.width, scale));
    WebPFreeDecBuffer(&config.output);
    buffer_release(planes);
    return frame;
}

static void libwebps_planes_are_the_encoders_at_every_quality(void **state)
{
    const struct bench *bench = *state;
    for (int quality = 1; quality <= 100; quality++) {
        struct image image = make_image(bench->pool, (struct recipe){quality, 107 - quality, 3});
        buffer_release(check_planes(bench->pool, &image, quality));
        image_release(&image);
    }
}

static void and_for_every_shape_tier_and_thread_count(void **state)
{
    const struct bench *bench = *state;
    struct error err;
    for (int i = 0; i < COUNT_OF(recipes); i++) {
        struct image image = make_image(bench->pool, recipes[i]);
        struct buffer *wanted = check_planes(bench->pool, &image, recipes[i].quality);
        for (enum isa isa = ISA_BASE; isa <= isa_detect(); isa++) {
            struct codec_env env = {bench->pool, .threads = 3 - (int)isa};
            struct buffer *got = vp8_encode(&env, isa, &image, recipes[i].quality, NULL, &err);
            assert_true(bytes_equal(buffer_bytes(got), buffer_bytes(wanted)));
            buffer_release(got);
        }
        buffer_release(wanted);
        image_release(&image);
    }
}

/* The largest picture, with the modes that the most thrift leaves it, just fits. */
static void the_most_thrift_fits_any_picture(void **state)
{
    const struct bench *bench = *state;
    struct error err;
    struct vp8_settings settings;
    vp8_settings_init(&settings, (struct shape){16383, 16383, 3}, 100, VP8_MOST_THRIFT);
    struct vp8_macroblock *plain = calloc(vp8_macroblock_count(settings.grid), sizeof *plain);
    struct vp8_probabilities unlike_the_defaults = {0};
    struct vp8_partition modes;
    assert_true(
        vp8_code_modes(&modes, bench->pool, &settings, &unlike_the_defaults, plain, NULL, &err));
    assert_true(vp8_modes_fit(&modes));
    assert_true(vp8_partition_size(&modes) > VP8_MOST_MODE_BYTES * 3 / 4);
    buffer_release(modes.cells);
    free(plain);
}

static void check_on_device(const struct bench *bench, struct recipe recipe)
{
    struct error err;
    struct codec_env env = {bench->pool, .threads = 1};
    struct encode_options options = {.quality = recipe.quality, .profile = LITERAL("odd")};
    struct image image = make_image(bench->pool, recipe);
    /* The device holds it as a part of something larger. */
    struct shape whole = {recipe.width + 5, recipe.height + 9, recipe.channels};
    struct gpu_image part;
    assert_true(gpu_image_new(&part, bench->device, whole,
                              make_rect(3, 7, recipe.width, recipe.height), &err));
    assert_true(bench->device->backend->upload(bench->lane, gpu_image_rows(&part, 3, 7),
                                               (struct host_rows){image.pixels, image.stride},
                                               shape_row_bytes(image.shape), recipe.height, &err));
    struct file wanted, got;
    assert_true(gpu_codec_webp.can_encode(image.shape, &options));
    assert_true(gpu_codec_webp.encode(bench->lane, bench->pool, &part, &options, &got, &err));
    assert_true(codec_webp.encode(&env, &image, &options, &wanted, &err));
    assert_int_equal(got.bytes.size, wanted.bytes.size);
    assert_true(bytes_equal(got.bytes, wanted.bytes));
    buffer_release(got.buffer);
    buffer_release(wanted.buffer);
    gpu_image_release(&part);
    image_release(&image);
}

static void a_device_gives_the_cpus_bytes(void **state)
{
    const struct bench *bench = *state;
    struct error err;
    needs_device(bench);
    assert_true(gpu_codec_webp.selftest(bench->lane, bench->pool, &err));
    for (int i = 0; i < COUNT_OF(recipes); i++)
        check_on_device(bench, recipes[i]);
}

/* It has more rows than a GPU runs groups at once, and its modes overflow at first. */
static void and_so_a_gpu_does_for_a_large_picture(void **state)
{
    const struct bench *bench = *state;
    if (!bench->lane || !bench->device->info.is_gpu)
        skip();
    check_on_device(bench, (struct recipe){1900, 16383, 3, 90, NOISE});
}

int main(void)
{
    struct bench bench = {buffer_pool_new(MIB)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(libwebps_planes_are_the_encoders_at_every_quality, &bench),
        cmocka_unit_test_prestate(and_for_every_shape_tier_and_thread_count, &bench),
        cmocka_unit_test_prestate(the_most_thrift_fits_any_picture, &bench),
    };
    struct CMUnitTest device_tests[] = {
        cmocka_unit_test(a_device_gives_the_cpus_bytes),
        cmocka_unit_test(and_so_a_gpu_does_for_a_large_picture),
    };
    int failures = cmocka_run_group_tests_name("cpu", tests, NULL, NULL) +
                   run_on_devices(device_tests, COUNT_OF(device_tests));
    buffer_pool_free(bench.pool);
    return failures;
}
