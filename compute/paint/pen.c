#include "compute/paint/pen.h"

#define PLAIN_RADIUS 4
#define MIN_SPACING 0.5

static struct brush_settings *settings_of(const struct pen *pen)
{
    return (struct brush_settings *)pen->mypaint.brush->data;
}

static double given_or(double given, double otherwise)
{
    return isnan(given) ? otherwise : given;
}

static void set_color(float *base, struct color color)
{
    struct pixel p = pixel_of_color(color);
    double value = greatest_channel(p), spread = value - least_channel(p);
    double sixths = spread == 0    ? 0
                    : p.r == value ? (p.g - p.b) / spread
                    : p.g == value ? 2 + (p.b - p.r) / spread
                                   : 4 + (p.r - p.g) / spread;
    base[MYPAINT_BRUSH_SETTING_COLOR_H] = (float)(sixths / 6 + (sixths < 0));
    base[MYPAINT_BRUSH_SETTING_COLOR_S] = (float)(spread == 0 ? 0 : spread / value);
    base[MYPAINT_BRUSH_SETTING_COLOR_V] = (float)value;
}

static float override(float *base, double given)
{
    *base = (float)given_or(given, *base);
    return clamp_unit(*base);
}

static void set_up_brush(struct pen *pen, struct pen_settings settings)
{
    float *base = settings_of(pen)->base;
    set_color(base, settings.color);
    override(&base[MYPAINT_BRUSH_SETTING_RADIUS_LOGARITHMIC], log(settings.radius));
    override(&base[MYPAINT_BRUSH_SETTING_HARDNESS], settings.hardness);
    pen->dab.ceiling = override(&base[MYPAINT_BRUSH_SETTING_OPAQUE], settings.opacity);
    pen->dab.effect = (struct dab_effect){
        override(&base[MYPAINT_BRUSH_SETTING_ERASER], settings.erase),
        clamp_unit(base[MYPAINT_BRUSH_SETTING_LOCK_ALPHA]),
        clamp_unit(base[MYPAINT_BRUSH_SETTING_COLORIZE]),
    };
}

bool pen_init(struct pen *pen, const struct brush_settings *brush, struct pen_settings settings,
              struct buffer_pool *pool, struct error *err)
{
    double opacity = given_or(settings.opacity, 1), hardness = given_or(settings.hardness, 1);
    *pen = (struct pen){{
        .radius = given_or(settings.radius, PLAIN_RADIUS),
        .opacity = opacity,
        .ceiling = opacity,
        .hardness = hardness,
        .crisp = hardness == 1,
        .aspect = 1,
        .color = settings.color,
        .effect.erase = given_or(settings.erase, 0),
    }};
    if (!brush)
        return true;
    pen->mypaint.brush = brush_copy(brush, pool, err);
    if (pen->mypaint.brush)
        set_up_brush(pen, settings);
    return pen->mypaint.brush != NULL;
}

void pen_continue(struct pen *pen, struct pen *old)
{
    *pen = (struct pen){old->dab, .is_down = old->is_down, old->last, old->travelled};
    mypaint_continue(&pen->mypaint, &old->mypaint);
}

static bool plain_dab(const struct pen *pen, struct dab_batch *batch, struct pen_event at,
                      struct error *err)
{
    struct dab_spec dab = pen->dab;
    dab.x = at.x;
    dab.y = at.y;
    dab.radius *= at.pressure;
    /* A line cannot get thinner than a pixel, so it gets fainter. */
    if (dab.crisp && dab.radius < 0.5) {
        dab.ceiling = dab.opacity *= 2 * dab.radius;
        dab.radius = 0.5;
    }
    return dab_batch_add(batch, dab, err);
}

/* A crisp line's edge then ripples by a sixteenth of a pixel; closer dabs would harden it. */
static double plain_spacing(const struct pen *pen, const struct dab_batch *batch, double pressure)
{
    double radius = pen->dab.radius * pressure;
    bool crisp = pen->dab.crisp && !batch->dabs.style.tip.width;
    return fmax(MIN_SPACING, crisp ? sqrt(radius / 2) : radius / 4);
}

static bool plain_move(struct pen *pen, struct dab_batch *batch, struct pen_event to,
                       struct error *err)
{
    struct pen_event from = pen->last, at = from;
    double length = hypot(to.x - from.x, to.y - from.y), done = 0;
    while (length > 0) {
        /* Rising pressure widens the gap only once the line has grown. */
        double gap = fmax(plain_spacing(pen, batch, at.pressure) - pen->travelled, 0);
        if (done + gap > length)
            break;
        done += gap;
        double t = done / length;
        at = (struct pen_event){from.x + t * (to.x - from.x), from.y + t * (to.y - from.y),
                                from.pressure + t * (to.pressure - from.pressure)};
        pen->travelled = 0;
        if (!plain_dab(pen, batch, at, err))
            return false;
    }
    pen->travelled += length - done;
    return true;
}

static bool plain_draw(struct pen *pen, struct dab_batch *batch, const struct pen_event *events,
                       int count, bool lifts, struct error *err)
{
    for (int i = 0; i < count; i++) {
        struct pen_event event = events[i];
        bool presses =
            event.x == pen->last.x && event.y == pen->last.y && event.pressure > pen->last.pressure;
        if (!(pen->is_down && !presses ? plain_move(pen, batch, event, err)
                                       : plain_dab(pen, batch, event, err)))
            return false;
        pen->is_down = true;
        pen->last = event;
    }
    return !lifts || pen->travelled == 0 || plain_dab(pen, batch, pen->last, err);
}

bool pen_draw(struct pen *pen, struct dab_batch *batch, const struct pen_event *events, int count,
              bool lifts, struct error *err)
{
    return pen->mypaint.brush ? mypaint_draw(&pen->mypaint, &pen->dab, batch, events, count, err)
                              : plain_draw(pen, batch, events, count, lifts, err);
}

void pen_free(struct pen *pen)
{
    mypaint_free(&pen->mypaint);
}

size_t pen_bytes(const struct pen *pen)
{
    return mypaint_bytes(&pen->mypaint);
}

static bool uses(const struct pen *pen, MyPaintBrushSetting setting)
{
    return pen->mypaint.brush && brush_uses(settings_of(pen), setting);
}

bool pen_smudges(const struct pen *pen)
{
    return uses(pen, MYPAINT_BRUSH_SETTING_SMUDGE);
}

bool pen_erases(const struct pen *pen)
{
    return pen->dab.effect.erase > 0 || uses(pen, MYPAINT_BRUSH_SETTING_ERASER);
}

/* libmypaint's changes of colour scale the saturation, so they leave a grey grey. */
bool pen_tints(const struct pen *pen)
{
    return !color_is_grey(pen->dab.color) && (pen->mypaint.brush || pen->dab.effect.erase < 1);
}
