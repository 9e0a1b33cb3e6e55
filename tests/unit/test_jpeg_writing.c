/* The CPU's JPEG writer: its tiers against each other, and its Huffman codes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/codecs/jpeg/write_baseline.h"
#include "kernels/maths/jpeg_codes.h"

static int draw(unsigned *seed, int least, int most)
{
    return least + (rand_r(seed) >> 4) % (most - least + 1);
}

static void every_tier_writes_the_same_bytes(void **state)
{
    struct error err;
    struct codec_env env = {buffer_pool_new(MIB), .threads = 1};
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        struct shape shape = {draw(&seed, 1, 150), draw(&seed, 1, 60), round % 4 ? 3 : 1};
        struct encode_options options = {
            round % 5 ? draw(&seed, 1, 100) : 100,
            .subsampling = draw(&seed, SUBSAMPLING_420, SUBSAMPLING_444),
            .tune = draw(&seed, TUNE_STANDARD, TUNE_WEB),
        };
        struct image image;
        assert_true(image_new(&image, env.pool, shape, &err));
        for (size_t i = 0; i < shape_bytes(shape); i++)
            image.pixels[i] =
                round % 3 ? (int)i / 7 + draw(&seed, 0, round) : 255 * draw(&seed, 0, 1);
        struct file base, other;
        assert_true(jpeg_write_baseline(&env, ISA_BASE, &image, &options, &base, &err));
        for (enum isa isa = ISA_BASE; isa <= isa_detect(); isa++) {
            assert_true(jpeg_write_baseline(&env, isa, &image, &options, &other, &err));
            assert_int_equal(other.bytes.size, base.bytes.size);
            assert_memory_equal(other.bytes.data, base.bytes.data, base.bytes.size);
            buffer_release(other.buffer);
        }
        buffer_release(base.buffer);
        image_release(&image);
    }
    buffer_pool_free(env.pool);
}

/* Returns the bits that the symbols take. `weights` has the heaviest first. */
static uint64_t assert_codes_are_valid(const u32 *weights, int count)
{
    struct jpeg_code_tree tree;
    memcpy(tree.leaves, weights, count * sizeof *weights);
    jpeg_choose_lengths(&tree, count);
    uint64_t bits = 0;
    u32 taken = 0, length = 0; /* Codes must follow one another, among all those of 16 bits. */
    for (int rank = 0; rank < count; rank++) {
        u32 entry = jpeg_code_at(&tree, rank);
        length = entry % (1 << JPEG_CODE_SHIFT);
        assert_in_range(length, 1, JPEG_LONGEST_CODE);
        assert_int_equal(entry >> JPEG_CODE_SHIFT << (16 - length), taken);
        taken += 1 << (16 - length);
        bits += (uint64_t)weights[rank] * length;
    }
    assert_int_equal(taken + (1 << (16 - length)), 1 << 16); /* Only all ones is left. */
    return bits;
}

static int heavier_first(const void *a, const void *b)
{
    return (*(const u32 *)a < *(const u32 *)b) - (*(const u32 *)a > *(const u32 *)b);
}

static void codes_are_as_short_as_huffmans(void **state)
{
    unsigned seed = 2;
    for (int count = 1; count <= JPEG_MOST_SYMBOLS; count++) {
        u32 weights[JPEG_MOST_SYMBOLS + 1] = {0};
        for (int i = 0; i < count; i++)
            weights[i] = draw(&seed, 10, 10 << draw(&seed, 0, 5));
        qsort(weights, count, sizeof *weights, heavier_first);
        uint64_t bits = assert_codes_are_valid(weights, count), least = 0;
        for (int left = count; left > 0; left--) {
            least += weights[left - 1] += weights[left];
            qsort(weights, left, sizeof *weights, heavier_first);
        }
        assert_int_equal(bits, least);
    }
}

static void the_deepest_trees_are_cut_to_sixteen_bits(void **state)
{
    for (int steep = 3; steep <= 45; steep++) {
        for (int count = steep; count <= JPEG_MOST_SYMBOLS; count += 39) {
            u32 weights[JPEG_MOST_SYMBOLS];
            for (int i = count - 1; i >= 0; i--)
                weights[i] = i < steep - 2 ? weights[i + 1] + weights[i + 2] : 1;
            assert_codes_are_valid(weights, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tier_writes_the_same_bytes),
        cmocka_unit_test(codes_are_as_short_as_huffmans),
        cmocka_unit_test(the_deepest_trees_are_cut_to_sixteen_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
