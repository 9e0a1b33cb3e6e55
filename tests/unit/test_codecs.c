/* What HTTP cannot show of the codecs: strides, copies, stale buffers, deadlines and bands. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* compute/base/error.h has its own. */

#include "compute/codecs/jpeg/markers.h"
#include "compute/codecs/support.h"

static const struct shape banded = {1111, 1003, 3, SAMPLE_U8}, small = {211, 150, 3, SAMPLE_U8};

static int open_env(void **state)
{
    static struct codec_env env;
    env = (struct codec_env){buffer_pool_new(GIB), NULL, 1, 256000000, ~0u};
    *state = &env;
    return 0;
}

static int close_env(void **state)
{
    struct codec_env *env = *state;
    size_t leaked = buffer_pool_usage(env->pool).live;
    buffer_pool_free(env->pool);
    return leaked != 0;
}

/* The same picture whatever the gap between its rows. */
static struct image make_image(const struct codec_env *env, struct shape shape, size_t gap)
{
    struct error err;
    size_t stride = shape_row_bytes(shape) + gap;
    struct buffer *buffer = buffer_new(env->pool, stride * (size_t)shape.height, &err);
    assert_non_null(buffer);
    memset(buffer->data, 0xa5, buffer->size);
    for (size_t y = 0; y < (size_t)shape.height; y++)
        for (size_t i = 0; i < shape_row_bytes(shape); i++)
            buffer->data[y * stride + i] = (uint8_t)(i / 5 + i % 3 * y * 7 + (i * y >> 9));
    return (struct image){shape, buffer->data, stride, buffer};
}

static struct file encode(const struct codec_env *env, const struct codec *codec,
                          struct shape shape, size_t gap)
{
    struct image image = make_image(env, shape, gap);
    struct file file;
    struct error err;
    assert_true(codec->encode(env, &image, &(struct encode_options){85}, &file, &err));
    image_release(&image);
    return file;
}

static bool decode(const struct codec_env *env, struct file file, int eighths, struct image *image,
                   struct error *err)
{
    struct image_header header;
    assert_true(codec_read_header(env, file, &header, err));
    bool ok = header.codec->decode(env, file, &header, eighths, image, err);
    image_header_release(&header);
    return ok;
}

/* Leaves idle buffers of every size class up to 8 MiB, full of that byte. */
static void soil_pool(struct buffer_pool *pool, int byte)
{
    struct error err;
    buffer_pool_trim(pool, 0);
    for (size_t size = 64 * KIB; size < 8 * MIB; size += size / 16) {
        struct buffer *buffer = buffer_new(pool, size, &err);
        memset(buffer->data, byte, buffer->capacity);
        buffer_release(buffer);
    }
}

static void files_depend_on_no_stride_thread_count_or_stale_byte(void **state)
{
    struct codec_env *env = *state;
    for (int i = 0; codecs[i]; i++) {
        if (!codecs[i]->encode || codecs[i]->needs_worker)
            continue;
        struct shape shape = codecs[i] == &codec_webp ? small : banded;
        shape.channels = codecs[i] == &codec_rgba8 ? 4 : 3;
        env->threads = 1;
        soil_pool(env->pool, 0);
        struct file packed = encode(env, codecs[i], shape, 0);
        env->threads = 3;
        soil_pool(env->pool, 0xff);
        struct file padded = encode(env, codecs[i], shape, 13);
        assert_int_equal(packed.bytes.size, padded.bytes.size);
        assert_true(bytes_match(packed.bytes, 0, padded.bytes));
        buffer_release(packed.buffer);
        buffer_release(padded.buffer);
    }
}

static void png_palettes_depend_on_none_of_those(void **state)
{
    struct codec_env *env = *state;
    struct encode_options options = {.colors = 200, .effort = EFFORT_MAX};
    struct file files[2];
    for (int i = 0; i < 2; i++) {
        struct error err;
        struct image image = make_image(env, (struct shape){450, 300, 4, SAMPLE_U8}, 13 * i);
        env->threads = 1 + 2 * i;
        soil_pool(env->pool, 0xff * i);
        assert_true(codec_png.encode(env, &image, &options, &files[i], &err));
        image_release(&image);
    }
    assert_true(bytes_equal(files[0].bytes, files[1].bytes));
    buffer_release(files[0].buffer);
    buffer_release(files[1].buffer);
}

static void jpeg_bands_give_the_pixels_of_one_decoder(void **state)
{
    struct codec_env *env = *state;
    struct shape wide = {8191, 333, 3, SAMPLE_U8}; /* Its restart intervals are short. */
    struct file file = encode(env, &codec_jpeg, wide, 0);
    for (int eighths = 1; eighths <= 8; eighths *= 2) {
        struct image whole, joined;
        struct error err;
        env->threads = 1;
        assert_true(decode(env, file, eighths, &whole, &err));
        env->threads = 3;
        assert_true(decode(env, file, eighths, &joined, &err));
        assert_int_equal(joined.shape.height, divide_up(wide.height * eighths, 8));
        assert_int_equal(memcmp(whole.pixels, joined.pixels, shape_bytes(whole.shape)), 0);
        image_release(&whole);
        image_release(&joined);
    }
    buffer_release(file.buffer);
}

static void coding_stops_at_the_deadline(void **state)
{
    struct codec_env *env = *state, late = *env;
    late.deadline = &(struct deadline){.at = 0};
    struct image image = make_image(env, small, 0), decoded = {0};
    const struct codec *slow[] = {&codec_jpeg, &codec_png, &codec_webp, &codec_tiff};
    for (int i = 0; i < COUNT_OF(slow); i++) {
        struct error writing = {0}, reading = {0};
        struct file file = {0};
        assert_false(slow[i]->encode(&late, &image, &(struct encode_options){85}, &file, &writing));
        assert_int_equal(writing.code, ERR_TIMEOUT);
        file = encode(env, slow[i], small, 0);
        assert_false(decode(&late, file, 8, &decoded, &reading));
        assert_int_equal(reading.code, ERR_TIMEOUT);
        buffer_release(file.buffer);
    }
    image_release(&image);
}

static void plain_samples_are_not_copied(void **state)
{
    struct codec_env *env = *state;
    struct file npy = encode(env, &codec_npy, small, 0), raw;
    struct image image;
    struct error err;
    assert_true(decode(env, npy, 8, &image, &err));
    assert_true(codec_raw.encode(env, &image, &(struct encode_options){85}, &raw, &err));
    assert_ptr_equal(raw.bytes.data + raw.bytes.size, npy.bytes.data + npy.bytes.size);
    buffer_release(raw.buffer);
    image_release(&image);
    buffer_release(npy.buffer);
}

static void the_marker_scan_tells_a_whole_jpeg(void **state)
{
    struct file file = encode(*state, &codec_jpeg, banded, 0);
    struct jpeg_markers markers;
    struct error err;
    assert_true(jpeg_markers_scan(file.bytes, &markers, &err));
    assert_true(markers.complete && markers.single_scan);
    assert_true(markers.frame == FRAME_BASELINE && markers.color == COLOR_YCBCR);
    assert_true(markers.mcu_width == 16 && markers.mcu_height == 16 && markers.scans == 1);
    assert_int_equal(markers.length, file.bytes.size);

    assert_true(
        jpeg_markers_scan((struct bytes){file.bytes.data, file.bytes.size - 1}, &markers, &err));
    assert_false(markers.complete);
    size_t restart = jpeg_next_marker(file.bytes, markers.entropy_offset);
    const uint8_t wrong_codes[] = {MARKER_RST0 + 1, MARKER_EOI, 0};
    for (int i = 0; i < COUNT_OF(wrong_codes); i++) {
        file.buffer->data[restart + 1] = wrong_codes[i];
        assert_true(jpeg_markers_scan(file.bytes, &markers, &err));
        assert_false(markers.complete);
    }
    buffer_release(file.buffer);
}

static void shrinking_keeps_a_margin(void **state)
{
    (void)state;
    struct image_header large = {.shape = {4080, 3072}, .can_shrink = true}, modest = large;
    modest.shape = (struct shape){1280, 720};
    assert_int_equal(codec_shrink_eighths(&large, 2.9), 8);
    assert_int_equal(codec_shrink_eighths(&large, 3), 4);
    assert_int_equal(codec_shrink_eighths(&large, 8), 2);
    assert_int_equal(codec_shrink_eighths(&modest, 8), 4);
    assert_int_equal(codec_shrink_eighths(&large, 100), 1);
    large.can_shrink = false;
    assert_int_equal(codec_shrink_eighths(&large, 100), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(files_depend_on_no_stride_thread_count_or_stale_byte,
                                        open_env, close_env),
        cmocka_unit_test_setup_teardown(png_palettes_depend_on_none_of_those, open_env, close_env),
        cmocka_unit_test_setup_teardown(jpeg_bands_give_the_pixels_of_one_decoder, open_env,
                                        close_env),
        cmocka_unit_test_setup_teardown(coding_stops_at_the_deadline, open_env, close_env),
        cmocka_unit_test_setup_teardown(plain_samples_are_not_copied, open_env, close_env),
        cmocka_unit_test_setup_teardown(the_marker_scan_tells_a_whole_jpeg, open_env, close_env),
        cmocka_unit_test(shrinking_keeps_a_margin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
