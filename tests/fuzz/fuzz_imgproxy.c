/* An imgproxy URL: its path, the layout that it gives some sizes, and the plan of its chain. */
#include <math.h>
#include <stdlib.h>

#include "api/parse/imgproxy.h"
#include "api/parse/imgproxy_layout.h"
#include "compute/plan/chain.h"

#define PRESETS "default=q:70,a=rs:fill:30:20/pr:b,b=pr:a/pd:1"

static const struct imgproxy_settings variants[] = {
    {"/", .presets = PRESETS, .watermark = "logo"},
    {"/", .presets = PRESETS, .base_url = "local:///", .only_presets = true},
    {"/", .keys = "00,6b6579", .salts = "01,73616c74", .signature_size = 1},
};

static bool is_whole(double number, double least)
{
    return number >= least && isfinite(number) && number == floor(number);
}

static bool lies_in(struct area area, struct size outer)
{
    return is_whole(area.x, 0) && is_whole(area.y, 0) && is_whole(area.size.width, 1) &&
           is_whole(area.size.height, 1) && area.x + area.size.width <= outer.width &&
           area.y + area.size.height <= outer.height;
}

static struct source *find_image(void *context, const char *name, struct error *err)
{
    return context;
}

/* Whatever was parsed is either too large, or planned to the size of its layout. */
static void check_plan(const struct imgproxy_url *url, struct chain chain, struct shape shape)
{
    struct error err;
    struct source *input = source_deferred(shape, NULL, &err);
    struct plan_env env = {
        .max_pixels = 1 << 16, .threads = 1, .find_image = find_image, .context = input};
    struct plan plan;
    if (!input)
        return;
    if (!plan_build(&plan, &env, input, chain, &err)) {
        if (err.code != ERR_TOO_LARGE)
            abort();
    } else if (!plan.rest.count) {
        bool is_turned = url->options.quarter_turns % 2;
        struct size source = {is_turned ? shape.height : shape.width,
                              is_turned ? shape.width : shape.height};
        struct imgproxy_layout layout = imgproxy_lay_out(&url->options, source, false);
        struct shape result = plan_shape(&plan);
        if (!lies_in(layout.crop, source) || !lies_in(layout.window, layout.scaled) ||
            !size_equal(layout.canvas.size, (struct size){result.width, result.height}))
            abort();
    }
    plan_free(&plan);
    source_release(input);
}

static void check_url(const struct imgproxy_url *url, struct arena *arena)
{
    const char *disposition = imgproxy_disposition(url, &codec_png, arena);
    if (!*url->source || (disposition && !span_is_made_of(span_of(disposition), " ;=*'\"%-_.")))
        abort();
    struct job_request request = {.outputs = &(struct job_output){0}, .output_count = 1};
    struct error err;
    if (!imgproxy_apply(url, arena, &request, &err))
        return;
    check_plan(url, request.chain, (struct shape){200, 100, 3, SAMPLE_U8});
    check_plan(url, request.chain, (struct shape){1, 37, 4, SAMPLE_U16});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span path = span_of_bytes((struct bytes){data, size});
    for (int i = 0; i < COUNT_OF(variants); i++) {
        struct arena arena = {0};
        struct imgproxy_url url;
        struct error err;
        if (imgproxy_takes(&variants[i], path) &&
            imgproxy_parse(&variants[i], path, &arena, &url, &err))
            check_url(&url, &arena);
        arena_free(&arena);
    }
    struct arena arena = {0};
    struct error err;
    imgproxy_presets_check(arena_text(&arena, path.text, min_size(size, 200)), &err);
    arena_free(&arena);
    return 0;
}
