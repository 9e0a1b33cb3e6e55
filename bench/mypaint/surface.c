/*
 * libmypaint's own fixed tiled surface, as the peer in benchmarks and the reference in tests.
 *
 *   bench_mypaint WIDTH HEIGHT [BRUSH_JSON]
 *
 * It reads the surface (rows of premultiplied RGBA, u16 with 32768 as full), then f32 records until
 * the input ends: dabs or, with a brush, events. It writes the seconds that painting took, as an
 * f64, and the surface.
 */
#include <mypaint-brush.h>
#include <mypaint-fixed-tiled-surface.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SIDE MYPAINT_TILE_SIZE
#define MAX_RECORDS 1000000

struct dab {
    float x, y, radius, red, green, blue, opacity, hardness, target_alpha, aspect, angle,
        lock_alpha, colorize;
};

struct event {
    float x, y, pressure, seconds;
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool transfer(MyPaintTiledSurface *surface, int width, int height, bool reads)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x += SIDE) {
            MyPaintTileRequest request;
            mypaint_tile_request_init(&request, 0, x / SIDE, y / SIDE, !reads);
            mypaint_tiled_surface_tile_request_start(surface, &request);
            guint16 *row = request.buffer + y % SIDE * SIDE * 4;
            size_t moved = reads ? fread(row, 4 * sizeof *row, SIDE, stdin)
                                 : fwrite(row, 4 * sizeof *row, SIDE, stdout);
            mypaint_tiled_surface_tile_request_end(surface, &request);
            if (moved != SIDE)
                return false;
        }
    return true;
}

static void paint_dabs(MyPaintSurface *surface, const struct dab *dabs, size_t count)
{
    for (const struct dab *dab = dabs; dab < dabs + count; dab++)
        mypaint_surface_draw_dab(surface, dab->x, dab->y, dab->radius, dab->red, dab->green,
                                 dab->blue, dab->opacity, dab->hardness, dab->target_alpha,
                                 dab->aspect, dab->angle, dab->lock_alpha, dab->colorize);
}

static bool paint_stroke(MyPaintSurface *surface, const char *json, const struct event *events,
                         size_t count)
{
    MyPaintBrush *brush = mypaint_brush_new();
    mypaint_brush_from_defaults(brush);
    bool ok = mypaint_brush_from_string(brush, json);
    for (const struct event *event = events; ok && event < events + count; event++)
        mypaint_brush_stroke_to(brush, surface, event->x, event->y, event->pressure, 0, 0,
                                event->seconds);
    mypaint_brush_unref(brush);
    return ok;
}

static bool paint(MyPaintSurface *surface, const char *brush)
{
    size_t size = brush ? sizeof(struct event) : sizeof(struct dab);
    void *records = calloc(MAX_RECORDS, size);
    if (!records)
        return false;
    size_t count = fread(records, size, MAX_RECORDS, stdin);
    bool ok = true;
    MyPaintRectangle changed;

    double start = now();
    mypaint_surface_begin_atomic(surface);
    if (brush)
        ok = paint_stroke(surface, brush, records, count);
    else
        paint_dabs(surface, records, count);
    mypaint_surface_end_atomic(surface, &changed);
    double seconds = now() - start;

    free(records);
    return ok && fwrite(&seconds, sizeof seconds, 1, stdout) == 1;
}

int main(int argc, char **argv)
{
    int width = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    int height = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (width <= 0 || height <= 0 || width % SIDE || height % SIDE) {
        fprintf(stderr, "usage: bench_mypaint WIDTH HEIGHT [BRUSH_JSON], in multiples of %d\n",
                SIDE);
        return 2;
    }
    MyPaintFixedTiledSurface *fixed = mypaint_fixed_tiled_surface_new(width, height);
    if (!fixed) {
        fprintf(stderr, "bench_mypaint: out of memory\n");
        return 1;
    }
    MyPaintSurface *surface = mypaint_fixed_tiled_surface_interface(fixed);
    MyPaintTiledSurface *tiled = (MyPaintTiledSurface *)surface;
    /* So that it uses its OpenMP loop. Threads could race only on what lies off the surface. */
    tiled->threadsafe_tile_requests = true;
    bool ok = transfer(tiled, width, height, true) && paint(surface, argv[3]) &&
              transfer(tiled, width, height, false);
    mypaint_surface_unref(surface);
    if (!ok)
        fprintf(stderr, "bench_mypaint: the input is cut off, or the brush is unreadable\n");
    return !ok;
}
