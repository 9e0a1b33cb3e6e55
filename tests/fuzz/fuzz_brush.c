/* Any bytes as a .myb file: an error in words, or a stroke that ends and leaves finite pixels. */
#include <stdlib.h>

#include "api/parse/myb.h"
#include "compute/executors/runner.h"
#include "compute/paint/stroke.h"
#include "compute/plan/chain.h"

extern const struct op op_stroke;

static const struct pen_event events[] = {
    {2, 3, 0.5, 0.01}, {14, 9, 1, 0.02}, {14, 9, 0.2, 0.3}, {-3, 5, 0, 0}};

static bool paint(struct buffer_pool *pool, struct source *canvas,
                  const struct brush_settings *brush, int mode, struct error *err)
{
    struct cpu_runner cpu = cpu_runner(pool, isa_detect(), 1);
    struct plan_env env = {pool, .max_pixels = MIB, .max_dabs = 60, .runner = &cpu.runner,
                           .threads = 1};
    struct stroke_call args = {{events, COUNT_OF(events)},
                               .brush = brush,
                               .pen = {{1, 0.5f, 0, 1}, NAN, NAN, NAN, NAN},
                               .paint = mode};
    struct plan plan;
    struct run_result result = {0};
    bool ok =
        plan_build(&plan, &env, canvas, (struct chain){&(struct call){&op_stroke, &args}, 1}, err);
    if (ok) {
        struct run run = run_of_plan(&plan);
        ok = cpu.runner.run(&cpu.runner, &run, &result, err);
    }
    for (size_t i = 0; ok && i < shape_bytes(result.image.shape) / sizeof(float); i++)
        if (!isfinite(((const float *)result.image.pixels)[i]))
            abort();
    run_result_release(&result);
    plan_free(&plan);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error err = {0};
    struct image image;
    struct buffer_pool *pool = buffer_pool_new(0);
    if (!pool || !image_new(&image, pool, (struct shape){16, 12, 4, SAMPLE_F32}, &err))
        abort();
    for (size_t i = 0; i < shape_bytes(image.shape) / sizeof(float); i++)
        ((float *)image.pixels)[i] = (float)(i % 7) / 6;
    struct source *canvas = source_of_image(&image, &err);

    struct span text = span_of_bytes((struct bytes){data, size});
    const struct brush_settings *brush =
        myb_check(&text, &err) ? myb_read(&(struct parser){&arena}, text, &err) : NULL;
    if (!(canvas && brush && paint(pool, canvas, brush, (int)(size % 3), &err)) &&
        (err.code == ERR_NONE || err.code == ERR_INTERNAL || !err.detail[0]))
        abort();
    source_release(canvas);
    image_release(&image);
    buffer_pool_free(pool);
    arena_free(&arena);
    return 0;
}
