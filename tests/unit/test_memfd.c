/* A memfd that is reused shows a worker nothing of its past, and gives none a view of its future.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compute/sandbox/memfd.h"

#include <cmocka.h>

#define SIZE (3 * MIB)

static struct error err;

static int open_pool(void **state)
{
    *state = buffer_pool_new(GIB);
    return !*state;
}

static int close_pool(void **state)
{
    buffer_pool_trim(*state, 0);
    struct buffer_pool_usage usage = buffer_pool_usage(*state);
    buffer_pool_free(*state);
    return usage.live || usage.memfds;
}

/* Of all that a holder of the descriptor can read. */
static size_t count_set_bytes(int fd)
{
    size_t count = 0;
    uint8_t block[4096];
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got)
        for (ssize_t i = 0; i < got; i++)
            count += block[i] != 0;
    return count;
}

static struct buffer *filled(struct buffer_pool *pool, size_t size)
{
    struct buffer *buffer = memfd_for_output(pool, size, &err);
    memset(buffer->data, 0xff, buffer->capacity + BUFFER_SLACK);
    return buffer;
}

static void nothing_is_left_of_an_earlier_use(void **state)
{
    static uint8_t file[17 * MIB];
    memset(file, 1, sizeof file);
    for (int is_input = 0; is_input < 2; is_input++) {
        buffer_release(filled(*state, sizeof file + 2 * MIB));
        struct buffer *buffer =
            is_input ? memfd_for_input(*state, NULL, &(struct bytes){file, sizeof file}, 1, &err)
                     : memfd_for_output(*state, sizeof file, &err);
        assert_int_equal(buffer_pool_usage(*state).memfds, 1);
        int fd = memfd_lend(buffer, false, &err);
        assert_int_equal(count_set_bytes(fd), is_input ? sizeof file : 0);
        close(fd);
        buffer_release(buffer);
    }
}

static void nothing_is_left_after_a_small_ones_end(void **state)
{
    size_t size = 100 * KIB + 1, last = round_up(size, (size_t)getpagesize()) - 1;
    for (int use = 0; use < 2; use++) {
        struct buffer *buffer = memfd_for_output(*state, size, &err);
        assert_int_equal(buffer->data[last], 0);
        buffer->data[last] = 1;
        buffer_release(buffer);
        assert_int_equal(buffer_pool_usage(*state).memfds, 1);
    }
}

static void a_descriptor_or_a_mapping_keeps_it_from_being_reclaimed(void **state)
{
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        struct buffer *buffer = memfd_for_output(*state, SIZE, &err);
        int fd = memfd_lend(buffer, is_shared, &err);
        assert_false(memfd_reclaim(buffer));
        struct buffer *mapped = memfd_map(*state, fd, SIZE, is_shared, &err);
        close(fd);
        assert_false(memfd_reclaim(buffer));
        buffer_release(mapped);
        assert_true(memfd_reclaim(buffer));
        buffer_release(buffer);
    }
}

static void one_that_is_still_lent_is_not_reused(void **state)
{
    struct buffer *first = memfd_for_output(*state, SIZE, &err);
    int fd = memfd_lend(first, false, &err);
    buffer_release(first);
    buffer_release(filled(*state, SIZE));
    assert_int_equal(count_set_bytes(fd), 0);
    close(fd);
}

static void the_daemons_own_buffers_are_never_memfds(void **state)
{
    buffer_release(filled(*state, SIZE));
    struct buffer *buffer = buffer_new(*state, 4 * MIB - BUFFER_SLACK, &err);
    assert_int_equal(buffer->memfd, -1);
    buffer_release(buffer);
    assert_int_equal(buffer_pool_usage(*state).idle, 2 * (4 * MIB));
}

static void an_input_cannot_be_written_nor_an_output_resized(void **state)
{
    struct buffer *buffer = memfd_for_output(*state, SIZE, &err);
    int input = memfd_lend(buffer, false, &err), output = memfd_lend(buffer, true, &err);
    assert_int_equal(write(input, "x", 1), -1);
    assert_ptr_equal(mmap(NULL, SIZE, PROT_WRITE, MAP_SHARED, input, 0), MAP_FAILED);
    assert_int_equal(write(output, "x", 1), 1);
    assert_int_equal(ftruncate(output, 1), -1);
    assert_int_equal(ftruncate(output, 2 * SIZE), -1);
    close(input);
    close(output);
    buffer_release(buffer);
}

static void descriptors_are_bounded_whether_buffers_are_held_or_idle(void **state)
{
    struct buffer *held[2 * BUFFER_MOST_MEMFDS];
    buffer_release(buffer_new(*state, 64 * MIB, &err));
    for (int reclaims = 0; reclaims < 2; reclaims++) {
        for (int i = 0; i < COUNT_OF(held); i++) {
            held[i] = memfd_for_output(*state, 100 * KIB, &err);
            assert_true(!reclaims || memfd_reclaim(held[i]));
        }
        assert_true(!reclaims || buffer_pool_usage(*state).memfds == BUFFER_MOST_MEMFDS);
        for (int i = 0; i < COUNT_OF(held); i++)
            buffer_release(held[i]);
        assert_int_equal(buffer_pool_usage(*state).memfds, BUFFER_MOST_MEMFDS);
    }
    /* Another size displaces idle memfds, but no other buffer. */
    struct buffer *other = memfd_for_output(*state, SIZE, &err);
    assert_true(memfd_reclaim(other));
    assert_true(other->memfd >= 0);
    assert_true(buffer_pool_usage(*state).idle > 64 * MIB);
    buffer_release(other);
}

#define WITH_POOL(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_POOL(nothing_is_left_of_an_earlier_use),
        WITH_POOL(nothing_is_left_after_a_small_ones_end),
        WITH_POOL(a_descriptor_or_a_mapping_keeps_it_from_being_reclaimed),
        WITH_POOL(one_that_is_still_lent_is_not_reused),
        WITH_POOL(the_daemons_own_buffers_are_never_memfds),
        WITH_POOL(an_input_cannot_be_written_nor_an_output_resized),
        WITH_POOL(descriptors_are_bounded_whether_buffers_are_held_or_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
