/* The host's JPEG decoders, against libjpeg. */
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "tests/unit/jpeg_checks.h"
#include "tests/unit/jpeg_files.h"

static struct recipe draw_recipe(unsigned *seed, int longest)
{
    static const int samplings[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {3, 2}, {2, 4}};
    const int *sampling = samplings[draw(seed, 0, COUNT_OF(samplings) - 1)];
    struct recipe recipe = {.across = sampling[0], .down = sampling[1]};
    recipe.width = draw(seed, 1, longest);
    recipe.height = draw(seed, 1, min_int(longest, 200));
    recipe.script = (enum script)min_int(max_int(draw(seed, -2, 7), 0), SCRIPT_RANDOM);
    recipe.channels = recipe.script == SCRIPT_NON_INTERLEAVED || draw(seed, 0, 3) ? 3 : 1;
    recipe.rgb = recipe.channels == 3 && !draw(seed, 0, 7);
    recipe.quality = min_int(draw(seed, 1, 120), 100);
    recipe.wide_quantizers = draw(seed, 0, 1);
    recipe.optimized = draw(seed, 0, 1);
    recipe.one_table = !draw(seed, 0, 3);
    recipe.restart_interval = max_int(draw(seed, -20, 20), 0);
    recipe.seed = *seed;
    return recipe;
}

/* True if the file is decoded whole, which must then be to libjpeg's pixels. */
static bool decodes(struct buffer_pool *pool, struct bytes bytes, int eighths)
{
    atomic_uint warnings = 0;
    struct codec_env env = {pool, .threads = 1, .max_pixels = 1 << 20, .formats = UINT_MAX,
                            .warnings = &warnings};
    struct file file = {bytes};
    struct image_header header;
    struct image image = {0};
    struct error err;
    if (!codec_read_header(&env, file, &header, &err))
        return false;
    bool ok = codec_jpeg.decode(&env, file, &header, eighths, &image, &err);
    bool is_whole = ok && !(warnings & 1U << WARNING_INCOMPLETE);
    assert_true(!is_whole || libjpeg_gives(bytes, eighths, &image));
    image_release(&image);
    image_header_release(&header);
    return is_whole;
}

static void any_script_gives_libjpegs_pixels_at_any_scale(void **pool)
{
    unsigned seed = 1;
    for (int round = 0; round < 700; round++) {
        struct jpeg_file file = make_file(draw_recipe(&seed, round % 25 ? 70 : WIDEST));
        struct bytes bytes = {file.data, file.size};
        assert_int_equal(read_entropy_every_way(bytes, *pool), ENTROPY_READ);
        for (int eighths = 1; eighths <= 8; eighths *= 2)
            assert_true(decodes(*pool, bytes, eighths));
        free(file.data);
    }
}

static void damage_gives_libjpegs_pixels_or_is_left_to_it(void **pool)
{
    unsigned seed = 2;
    int outcomes[3] = {0};
    for (int round = 0; round < 90; round++) {
        struct jpeg_file file = make_file(draw_recipe(&seed, 50));
        struct bytes bytes = {file.data, file.size};
        for (int i = 0; i < 80; i++) {
            /* The EOI's code is spared: as an SOI it ends the picture, which libjpeg refuses. */
            int at = draw(&seed, 2, (int)file.size - 2);
            uint8_t flip = (uint8_t)(1 << draw(&seed, 0, 7));
            file.data[at] ^= flip;
            outcomes[read_entropy_every_way(bytes, *pool)]++;
            decodes(*pool, bytes, 8);
            file.data[at] ^= flip;
        }
        free(file.data);
    }
    assert_int_equal(outcomes[ENTROPY_DIFFERS], 0);
    assert_true(outcomes[ENTROPY_READ] > 500 && outcomes[ENTROPY_REFUSED] > 500);
}

static void a_cut_is_found_even_with_an_end_marker_after_it(void **pool)
{
    for (enum script script = SCRIPT_NON_INTERLEAVED; script <= SCRIPT_LIBJPEG; script++) {
        struct jpeg_file file = make_file((struct recipe){33, 30, 3, 2, 2, 90, .script = script});
        for (size_t size = file.size - 1; size >= 2; size--) {
            struct bytes bytes = {file.data, size};
            assert_int_equal(read_entropy_every_way(bytes, *pool), ENTROPY_REFUSED);
            memcpy(file.data + size - 2, "\xFF\xD9", 2);
            assert_int_equal(read_entropy_every_way(bytes, *pool), ENTROPY_REFUSED);
        }
        free(file.data);
    }
}

/* libjpeg smooths the blocks of such a file. */
static void a_file_without_its_last_scan_gives_libjpegs_pixels(void **pool)
{
    struct jpeg_file file =
        make_file((struct recipe){90, 70, 3, 2, 2, 50, .script = SCRIPT_LIBJPEG});
    while (memcmp(file.data + file.size - 2, "\xFF\xDA", 2))
        file.size--;
    file.data[file.size - 1] = MARKER_EOI;
    assert_true(decodes(*pool, (struct bytes){file.data, file.size}, 8));
    free(file.data);
}

static void reading_stops_when_it_is_cancelled(void **pool)
{
    struct jpeg_file file =
        make_file((struct recipe){64, 64, 3, 2, 2, 85, .script = SCRIPT_LIBJPEG});
    struct deadline deadline = {INFINITY};
    struct jpeg_entropy entropy;
    struct error err;
    assert_true(
        jpeg_entropy_open(&entropy, (struct bytes){file.data, file.size}, *pool, &deadline, &err));
    assert_true(jpeg_entropy_read_strip(&entropy, &err));
    deadline.cancelled = true;
    assert_false(jpeg_entropy_read_strip(&entropy, &err));
    assert_int_equal(err.code, ERR_CANCELLED);
    jpeg_entropy_close(&entropy);
    free(file.data);
}

int main(void)
{
    struct buffer_pool *pool = buffer_pool_new(16 * MIB);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(any_script_gives_libjpegs_pixels_at_any_scale, pool),
        cmocka_unit_test_prestate(damage_gives_libjpegs_pixels_or_is_left_to_it, pool),
        cmocka_unit_test_prestate(a_cut_is_found_even_with_an_end_marker_after_it, pool),
        cmocka_unit_test_prestate(a_file_without_its_last_scan_gives_libjpegs_pixels, pool),
        cmocka_unit_test_prestate(reading_stops_when_it_is_cancelled, pool),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_pool_free(pool);
    return failures;
}
