/* Canvases against a plain array, what the store counts, and entity tags. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail

#include "api/http/conditions.h"
#include "compute/store/canvas.h"
#include "compute/store/store.h"

#define TILE_BYTES ((size_t)TILE_SIDE * TILE_SIDE * 4)

struct fixture {
    struct canvas_home home;
    struct store *store;
    struct error err;
    unsigned seed;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture)
        return -1;
    canvas_home_init(&fixture->home, buffer_pool_new(0));
    fixture->store = store_open(&(struct store_settings){MIB, 3600}, &fixture->err);
    return 0;
}

static void delete_image(struct fixture *fixture, const char *name)
{
    assert_true(store_delete(fixture->store, NULL, "group", name, &fixture->err));
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    delete_image(fixture, "");
    struct store_usage usage = store_usage(fixture->store);
    bool is_clean = !usage.bytes && !usage.images && !buffer_pool_usage(fixture->home.pool).live;
    store_close(fixture->store);
    buffer_pool_free(fixture->home.pool);
    free(fixture);
    return is_clean ? 0 : -1;
}

static int below(struct fixture *fixture, int limit)
{
    return rand_r(&fixture->seed) % limit;
}

static struct rect any_part(struct fixture *fixture, struct shape shape)
{
    int x = below(fixture, shape.width), y = below(fixture, shape.height);
    if (below(fixture, 8) == 0)
        return shape_rect(shape);
    return make_rect(x, y, 1 + below(fixture, shape.width - x),
                     1 + below(fixture, shape.height - y));
}

/* With `levels` 1, all zero. */
static struct image noise(struct fixture *fixture, struct shape shape, int levels)
{
    struct image image;
    assert_true(image_new(&image, fixture->home.pool, shape, &fixture->err));
    for (size_t i = 0; i < shape_bytes(shape); i++)
        image.pixels[i] = (uint8_t)below(fixture, levels);
    return image;
}

static struct canvas *blank(struct fixture *fixture, int side)
{
    struct shape shape = {side, side, 4, SAMPLE_U8};
    return canvas_of_color(&fixture->home, shape, (struct color){0}, &fixture->err);
}

/* Takes over `old`. */
static struct canvas *paint(struct fixture *fixture, struct canvas *old, struct rect part,
                            int levels)
{
    struct image patch = noise(fixture, shape_of_part(old->source.shape, part), levels);
    struct canvas *canvas = canvas_patched(old, part, &patch, &fixture->err);
    image_release(&patch);
    canvas_release(old);
    return canvas;
}

static bool commit(struct fixture *fixture, const char *name, struct canvas *canvas)
{
    struct stored_image image = {.canvas = canvas};
    bool created = false;
    snprintf(image.info.name, sizeof image.info.name, "%s", name);
    return store_commit(fixture->store, NULL, "group", &image, 1, true, &created, &fixture->err);
}

static void assert_shows(struct fixture *fixture, const struct canvas *canvas,
                         const struct image *model, struct rect part)
{
    struct image got = noise(fixture, shape_of_part(model->shape, part), 256);
    canvas->source.class->read(&canvas->source, part, got.pixels, got.stride);
    for (int y = 0; y < part.height; y++)
        assert_memory_equal(image_at(&got, 0, y), image_at(model, part.x, part.y + y), got.stride);
    image_release(&got);
}

static void patch_at_random(struct fixture *fixture, struct shape shape, int levels)
{
    struct image first = noise(fixture, shape, levels), model = noise(fixture, shape, 1);
    memcpy(model.pixels, first.pixels, shape_bytes(shape));
    struct canvas *canvas = canvas_of_image(&fixture->home, &first, &fixture->err);
    for (int round = 0; round < 25; round++) {
        struct rect part = any_part(fixture, shape);
        struct image patch = noise(fixture, shape_of_part(shape, part), round % 3 ? 256 : 1);
        struct canvas *next = canvas_patched(canvas, part, &patch, &fixture->err);
        assert_shows(fixture, canvas, &model, shape_rect(shape));
        copy_rows(image_at(&model, part.x, part.y), model.stride, patch.pixels, patch.stride,
                  patch.stride, part.height);
        assert_shows(fixture, next, &model, any_part(fixture, shape));
        assert_true(commit(fixture, round % 2 ? "odd" : "even", next));
        image_release(&patch);
        canvas_release(canvas);
        canvas = next;
    }
    canvas_release(canvas);
    image_release(&model);
    image_release(&first);
}

static void patches_show_and_leave_earlier_revisions_alone(void **state)
{
    const struct shape shapes[] = {{1, 1, 1, SAMPLE_U8},    {64, 64, 4, SAMPLE_F32},
                                   {65, 129, 3, SAMPLE_U8}, {700, 3, 2, SAMPLE_U16},
                                   {3, 700, 1, SAMPLE_F32}, {257, 200, 3, SAMPLE_U8}};
    for (int i = 0; i < 2 * COUNT_OF(shapes); i++)
        patch_at_random(*state, shapes[i / 2], i % 2 ? 256 : 1);
}

static void the_largest_canvas_costs_what_is_painted_and_a_copy_nothing(void **state)
{
    struct fixture *fixture = *state;
    struct rect corner = make_rect(MAX_SIDE - 100, MAX_SIDE - 100, 100, 100);
    struct canvas *canvas = paint(fixture, blank(fixture, MAX_SIDE), corner, 256);
    assert_true(commit(fixture, "layer", canvas));
    size_t bytes = store_usage(fixture->store).bytes;
    assert_in_range(bytes, 3 * TILE_BYTES, 4 * TILE_BYTES + 4 * KIB);
    assert_true(commit(fixture, "undo", canvas));
    assert_int_equal(store_usage(fixture->store).bytes, bytes + KIB);

    canvas = paint(fixture, canvas, corner, 1);
    assert_null(canvas->tiles);
    assert_true(commit(fixture, "layer", canvas));
    assert_int_equal(store_usage(fixture->store).bytes, bytes + KIB);
    delete_image(fixture, "undo");
    assert_in_range(store_usage(fixture->store).bytes, 1, 3 * KIB);
    canvas_release(canvas);
}

static void a_full_store_refuses_growth_but_takes_a_replacement(void **state)
{
    struct fixture *fixture = *state;
    struct rect most = make_rect(0, 0, 448, 448);
    struct canvas *first = paint(fixture, blank(fixture, 4096), most, 256);
    struct canvas *second = paint(fixture, canvas_retain(first), most, 256);
    assert_true(commit(fixture, "a", first));
    assert_true(commit(fixture, "b", first));
    struct store_usage before = store_usage(fixture->store);
    assert_false(commit(fixture, "a", second));
    assert_false(commit(fixture, "c", second));
    assert_int_equal(fixture->err.code, ERR_STORE_FULL);
    assert_int_equal(store_usage(fixture->store).bytes, before.bytes);
    assert_int_equal(store_usage(fixture->store).images, 2);

    delete_image(fixture, "b");
    assert_true(commit(fixture, "a", second));
    canvas_release(first);
    canvas_release(second);
}

static void a_picture_goes_once_tiles_hide_it(void **state)
{
    struct fixture *fixture = *state;
    struct image image = noise(fixture, (struct shape){128, 128, 4, SAMPLE_U8}, 256);
    struct canvas *canvas = canvas_of_image(&fixture->home, &image, &fixture->err);
    assert_ptr_equal(canvas->source.class->image(&canvas->source)->pixels, image.pixels);
    image_release(&image);
    canvas = paint(fixture, canvas, make_rect(1, 1, 126, 126), 256);
    assert_int_equal(buffer_pool_usage(fixture->home.pool).live, 0);
    canvas_release(canvas);
}

static void entity_tags_are_read_as_clients_send_them(void **state)
{
    (void)state;
    const char *const matching[] = {"\"a-1\"", "a-1", "*", " \"b\" ,\t\"a-1\" ", "\"b\",\"a-1\""};
    const char *const others[] = {"", "\"", "\"\"", "\"a-12\"", "\"a-\"", "\"a-1", "W/", "\"*\""};
    for (int i = 0; i < COUNT_OF(matching); i++)
        assert_true(etag_matches(matching[i], "a-1", false));
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_false(etag_matches(others[i], "a-1", true));
    assert_true(etag_matches("W/\"a-1\"", "a-1", true));
    assert_false(etag_matches("W/\"a-1\"", "a-1", false));
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(patches_show_and_leave_earlier_revisions_alone),
        WITH_STORE(the_largest_canvas_costs_what_is_painted_and_a_copy_nothing),
        WITH_STORE(a_full_store_refuses_growth_but_takes_a_replacement),
        WITH_STORE(a_picture_goes_once_tiles_hide_it),
        cmocka_unit_test(entity_tags_are_read_as_clients_send_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
