/* Plans: which steps a chain becomes, which parts of them a result needs, and how they are cut. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/parse/chain.h"
#include "compute/plan/chain.h"
#include "compute/plan/estimate.h"
#include "compute/plan/run.h"
#include "compute/plan/strips.h"
#include "kernels/host/kernels.h"

#include <cmocka.h>

/* Planning needs no pixels. */
static const struct source_class undecoded = {0};

struct planned {
    struct source source;
    struct arena arena;
    struct chain chain;
    struct plan plan;
    struct demand *demands;
    struct strips *strips;
};

static const struct shape photo = {4000, 3000, 3, SAMPLE_U8};

static void plan_source(struct planned *self, struct source source, const char *text)
{
    *self = (struct planned){source};
    self->source.class = &undecoded;
    self->source.references = 1;
    struct error err;
    struct plan_env env = {.max_pixels = 256000000, .threads = 1};
    if (!chain_from_text(&self->arena, text, &self->chain, &err) ||
        !plan_build(&self->plan, &env, &self->source, self->chain, &err))
        fail_msg("%s: %s", text, err.detail);
    struct run run = run_of_plan(&self->plan);
    self->demands = plan_demand(&self->plan, run.step, run.rect);
    self->strips = plan_strips(&self->plan, run.step, self->demands, 4);
}

static void plan_text(struct planned *self, struct shape shape, const char *text)
{
    plan_source(self, (struct source){.shape = shape, .orientation = 1}, text);
}

static void release(struct planned *self)
{
    free(self->strips);
    free(self->demands);
    plan_free(&self->plan);
    arena_free(&self->arena);
}

static int count_role(const struct planned *self, enum strip_role role)
{
    int count = 0;
    for (int i = 0; i < self->plan.step_count; i++)
        count += self->strips[i].role == role;
    return count;
}

static struct plan_estimate estimate(const struct planned *self)
{
    return plan_estimate(&self->plan, run_of_plan(&self->plan).rect, 4);
}

static void neighbouring_per_pixel_steps_become_one(void **state)
{
    struct planned p;
    plan_text(&p, photo, "invert,adjust(saturation=2),grayscale,convert(type=u16)");
    assert_int_equal(estimate(&p).launches, 1);
    assert_ptr_equal(p.plan.current.step->kernel, &kernel_point);
    assert_ptr_equal(p.plan.current.step->inputs[0]->source, &p.source);
    release(&p);
}

static void a_crop_needs_only_its_part_with_the_margins_of_the_filters(void **state)
{
    struct planned p;
    plan_text(&p, photo,
              "gaussian(sigma=2),blur(radius=3),flip,crop(x=100,y=4,width=50,height=20)");
    /* Flipped, the part starts at 3850. The margin is 6 + 3, cut at the top. */
    assert_true(rect_equal(p.demands[0].rect, make_rect(3841, 0, 68, 33)));
    assert_int_equal(estimate(&p).source_bytes, 68 * 33 * 3);
    release(&p);
}

static void a_part_that_is_all_border_needs_no_input(void **state)
{
    struct planned p;
    plan_text(&p, photo, "blur,pad(size=10,color=white),crop(width=10,height=500)");
    assert_int_equal(p.demands[0].readers, 0);
    assert_int_equal(estimate(&p).launches, 2);
    release(&p);
}

static void a_chain_of_small_filters_is_one_pass_in_strips(void **state)
{
    struct planned p;
    plan_text(&p, photo, "adjust(gamma=2),gaussian,blur,resize(scale=0.5)");
    assert_int_equal(count_role(&p, STRIPS_PASS), 1);
    assert_int_equal(count_role(&p, STRIPS_STREAMED), 3);
    assert_in_range(p.strips[p.plan.current.step->index].work_bytes, 1, 4 * MIB);
    release(&p);
}

static void what_strips_would_overlap_in_gets_its_own_pass(void **state)
{
    static const char *const chains[] = {"invert,blur(radius=100)", "invert,rotate(angle=30)",
                                         "invert,sharpen"};
    for (int i = 0; i < COUNT_OF(chains); i++) {
        struct planned p;
        plan_text(&p, photo, chains[i]);
        assert_int_equal(p.strips[1].role, STRIPS_PASS);
        assert_int_equal(count_role(&p, STRIPS_PASS), 2);
        release(&p);
    }
}

/* Beside the result: what each thread works in, and at most the picture between the two axes. */
static void assert_reduces_in_little_memory(struct shape shape, const char *chain)
{
    struct planned p;
    plan_text(&p, shape, chain);
    size_t whole = 0;
    for (int i = 0; i < p.plan.step_count; i++) {
        if (p.strips[i].work_bytes > 18 * MIB)
            fail_msg("%s: a thread takes %zu bytes", chain, p.strips[i].work_bytes);
        if (p.strips[i].role == STRIPS_PASS && p.plan.steps[i] != p.plan.current.step)
            whole += step_bytes(p.plan.steps[i], p.demands[i].rect);
    }
    if (whole > shape_bytes(shape) / 4)
        fail_msg("%s: %zu bytes are kept whole, of %zu", chain, whole, shape_bytes(shape));
    release(&p);
}

static void a_steep_reduction_keeps_no_copy_of_the_picture(void **state)
{
    static const struct shape shapes[] = {{4000, 3000, 3, SAMPLE_U8},
                                          {8000, 8000, 4, SAMPLE_U8},
                                          {3000, 65000, 1, SAMPLE_U8},
                                          {65535, 900, 2, SAMPLE_U16}};
    static const char *const filters[] = {"lanczos3", "bicubic", "bilinear", "box", "nearest"};
    static const char *const befores[] = {"", "invert,", "flip,gaussian,"};
    static const char *const afters[] = {"", "", ",pad(bottom=99)", ",invert"};
    int turn = 0;
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        struct shape shape = shapes[i];
        for (int width = 1; width < shape.width / 2; width += 1 + width / 6) {
            int height = max_int(1, (int)((int64_t)width * shape.height / shape.width));
            const int sides[][2] = {{width, height}, {shape.width, height}, {width, shape.height}};
            for (int axes = 0; axes < COUNT_OF(sides); axes++, turn++) {
                char chain[200];
                snprintf(chain, sizeof chain, "%sresize(width=%d,height=%d,fit=fill,filter=%s)%s",
                         befores[turn / 3 % COUNT_OF(befores)], sides[axes][0], sides[axes][1],
                         filters[turn % COUNT_OF(filters)], afters[turn % COUNT_OF(afters)]);
                assert_reduces_in_little_memory(shape, chain);
            }
        }
    }
}

static void strips_cover_their_pass_once(void **state)
{
    for (int height = 1; height < 3000; height += 1 + height / 3) {
        struct planned p;
        plan_text(&p, (struct shape){5000, height, 4, SAMPLE_U16}, "gaussian(sigma=2)");
        const struct strips *pass = &p.strips[p.plan.current.step->index];
        struct rect whole = {0, 0, 5000, height};
        int pixels = 0;
        for (int i = 0; i < pass->count; i++) {
            struct rect strip = strip_rect(pass, whole, i);
            pixels += strip.width * strip.height;
            assert_false(rect_is_empty(strip));
            for (int j = 0; j < i; j++)
                assert_true(rect_is_empty(rect_intersect(strip, strip_rect(pass, whole, j))));
        }
        assert_int_equal(pixels, whole.width * whole.height);
        release(&p);
    }
}

static void a_long_chain_holds_two_images_at_a_time(void **state)
{
    struct planned p;
    plan_text(&p, photo, "blur(radius=99),blur(radius=99),blur(radius=99),blur(radius=99)");
    assert_in_range(estimate(&p).host_bytes, 2 * shape_bytes(photo),
                    2 * shape_bytes(photo) + 4 * MIB);
    release(&p);
}

static void corners_alone_keep_no_response_image(void **state)
{
    struct planned p;
    plan_text(&p, photo, "harris");
    assert_int_equal(p.strips[1].role, STRIPS_STREAMED);
    assert_int_equal(estimate(&p).result_bytes, 0);
    release(&p);
}

static void only_a_resize_that_comes_first_allows_shrinking_on_load(void **state)
{
    static const struct {
        const char *chain;
        double reduction;
    } cases[] = {
        {"resize(width=500),sharpen", 8},
        {"resize(width=500,height=1500,fit=fill)", 2},
        {"resize(width=500,filter=nearest)", 0},
        {"sharpen,resize(width=500)", 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct planned p;
        plan_text(&p, photo, cases[i].chain);
        assert_float_equal(chain_shrink(p.chain, &p.source), cases[i].reduction, 0);
        release(&p);
    }
}

static void a_shrunk_source_gives_the_size_that_the_full_one_would(void **state)
{
    struct planned p;
    struct source turned = {.shape = {501, 126, 3, SAMPLE_U8},
                            .orientation = 6,
                            .eighths = 1,
                            .full_width = 4001,
                            .full_height = 1001};
    plan_source(&p, turned, "resize(width=80)");
    assert_int_equal(p.plan.current.step->shape.width, 80);
    assert_int_equal(p.plan.current.step->shape.height, 320); /* From 501 / 126 it would be 318. */
    release(&p);
}

static void calls_that_wait_for_pixels_forecast_their_smaller_result(void **state)
{
    struct planned p;
    plan_text(&p, photo, "trim,resize(width=400),crop(width=100,gravity=smart)");
    assert_int_equal(p.plan.rest.count, 3);
    assert_int_equal(estimate(&p).result_bytes, 100 * 300 * 3);
    release(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbouring_per_pixel_steps_become_one),
        cmocka_unit_test(a_crop_needs_only_its_part_with_the_margins_of_the_filters),
        cmocka_unit_test(a_part_that_is_all_border_needs_no_input),
        cmocka_unit_test(a_chain_of_small_filters_is_one_pass_in_strips),
        cmocka_unit_test(what_strips_would_overlap_in_gets_its_own_pass),
        cmocka_unit_test(a_steep_reduction_keeps_no_copy_of_the_picture),
        cmocka_unit_test(strips_cover_their_pass_once),
        cmocka_unit_test(a_long_chain_holds_two_images_at_a_time),
        cmocka_unit_test(corners_alone_keep_no_response_image),
        cmocka_unit_test(only_a_resize_that_comes_first_allows_shrinking_on_load),
        cmocka_unit_test(a_shrunk_source_gives_the_size_that_the_full_one_would),
        cmocka_unit_test(calls_that_wait_for_pixels_forecast_their_smaller_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
