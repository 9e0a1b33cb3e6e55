#include "api/parse/imgproxy_layout.h"

#include <math.h>

/* round() takes halves away from zero, and rint() to the even number. imgproxy uses both. */

static double clamp(double value, double low, double high)
{
    return fmax(low, fmin(value, high));
}

/* Below 1, it is a share of the side. */
static double offset_pixels(double offset, double side, double scale)
{
    return rint(offset * (fabs(offset) >= 1 ? scale : side));
}

/* `side` is -1, 0 or 1 for the start, the middle and the end of an axis. */
static double position(bool is_focus, int side, double offset, double outer, double inner,
                       double scale)
{
    if (is_focus)
        return rint(outer * offset) - floor(inner / 2);
    offset = offset_pixels(offset, outer, scale);
    return side < 0   ? offset
           : side > 0 ? outer - inner - offset
                      : rint((outer - inner + 1) / 2) + offset;
}

static struct area place(struct imgproxy_gravity gravity, struct size outer, struct size inner,
                         double scale)
{
    bool is_focus = gravity.anchor == ANCHOR_FOCUS;
    return (struct area){
        position(is_focus, gravity.east, gravity.x, outer.width, inner.width, scale),
        position(is_focus, gravity.south, gravity.y, outer.height, inner.height, scale), inner};
}

static struct area place_inside(struct imgproxy_gravity gravity, struct size outer,
                                struct size inner, double scale)
{
    struct area area = place(gravity, outer, inner, scale);
    area.x = clamp(area.x, 0, outer.width - inner.width);
    area.y = clamp(area.y, 0, outer.height - inner.height);
    return area;
}

/* A side that is 0 or too large is left whole. */
static struct size cut_to(struct size whole, struct size part)
{
    return (struct size){part.width > 0 ? fmin(part.width, whole.width) : whole.width,
                         part.height > 0 ? fmin(part.height, whole.height) : whole.height};
}

static double crop_side(double wanted, double side)
{
    return wanted > 0 && wanted < 1 ? fmax(1, round(side * wanted)) : floor(wanted);
}

struct scales {
    double x, y, dpr;
};

/* How many times smaller each axis becomes, before any limit. */
static struct scales shrink_to_box(const struct imgproxy_options *o, struct size source)
{
    struct size box = {o->width > 0 ? o->width : source.width,
                       o->height > 0 ? o->height : source.height};
    double x = source.width / box.width, y = source.height / box.height;
    bool fits = o->resize == RESIZE_AUTO
                    ? (source.width >= source.height) != (box.width >= box.height)
                    : o->resize == RESIZE_FIT;
    if (o->resize != RESIZE_FORCE)
        x = y = o->width == 0 ? y : o->height == 0 ? x : fits ? fmax(x, y) : fmin(x, y);
    return (struct scales){x / o->zoom_x, y / o->zoom_y, o->dpr};
}

static void shrink_less(struct scales *shrink, double times)
{
    shrink->x /= times;
    shrink->y /= times;
}

static struct scales find_scales(const struct imgproxy_options *o, struct size source,
                                 bool may_enlarge)
{
    struct scales shrink = shrink_to_box(o, source);
    if (!may_enlarge) {
        double least = fmin(1, fmin(shrink.x, shrink.y));
        shrink_less(&shrink, least);
        if (!o->extend.is_on)
            shrink.dpr /= least;
        shrink.dpr = fmin(shrink.dpr, fmin(shrink.x, shrink.y));
    }
    if (o->min_width > 0 && source.width / o->min_width < shrink.x)
        shrink_less(&shrink, shrink.x / (source.width / o->min_width));
    if (o->min_height > 0 && source.height / o->min_height < shrink.y)
        shrink_less(&shrink, shrink.y / (source.height / o->min_height));
    shrink_less(&shrink, shrink.dpr);
    return (struct scales){1 / fmin(shrink.x, source.width), 1 / fmin(shrink.y, source.height),
                           shrink.dpr};
}

/* `size` with its height, or else its width, changed to give it the target's aspect. */
static struct size with_aspect(struct size size, struct size target, bool keeps_width)
{
    return keeps_width
               ? (struct size){size.width, round(size.width * target.height / target.width)}
               : (struct size){round(size.height * target.width / target.height), size.height};
}

static struct size window_size(const struct imgproxy_options *o, struct size scaled,
                               struct size target)
{
    double across = target.width / scaled.width, down = target.height / scaled.height;
    bool keeps_aspect =
        o->resize == RESIZE_FILL_DOWN && !o->enlarge && across != down && fmax(across, down) > 1;
    return cut_to(scaled, keeps_aspect ? with_aspect(scaled, target, across > down) : target);
}

static void extend(struct area *canvas, struct size wanted, struct imgproxy_gravity gravity,
                   double scale)
{
    struct size outer = {fmax(wanted.width, canvas->size.width),
                         fmax(wanted.height, canvas->size.height)};
    struct area inner = place_inside(gravity, outer, canvas->size, scale);
    *canvas = (struct area){canvas->x - inner.x, canvas->y - inner.y, outer};
}

static struct area find_canvas(const struct imgproxy_options *o, struct size window,
                               struct size target, double dpr)
{
    struct area canvas = {0, 0, window};
    if (o->extend.is_on)
        extend(&canvas, target, o->extend.gravity, dpr);
    double across = target.width / window.width, down = target.height / window.height;
    if (o->extend_to_aspect.is_on && across > 0 && down > 0 && across != down)
        extend(&canvas, with_aspect(window, target, down > across), o->extend_to_aspect.gravity,
               dpr);
    double left = rint(o->padding.left * dpr), top = rint(o->padding.top * dpr);
    return (struct area){canvas.x - left,
                         canvas.y - top,
                         {canvas.size.width + left + rint(o->padding.right * dpr),
                          canvas.size.height + top + rint(o->padding.bottom * dpr)}};
}

static struct imgproxy_layout lay_out_scaled(const struct imgproxy_options *o, struct area crop,
                                             struct scales scale)
{
    struct size scaled = {fmax(1, round(crop.size.width * scale.x)),
                          fmax(1, round(crop.size.height * scale.y))};
    struct size target = {round(o->width * scale.dpr * o->zoom_x),
                          round(o->height * scale.dpr * o->zoom_y)};
    struct size window = window_size(o, scaled, target);
    return (struct imgproxy_layout){crop, scaled,
                                    place_inside(o->gravity, scaled, window, scale.dpr),
                                    find_canvas(o, window, target, scale.dpr), scale.dpr};
}

struct imgproxy_layout imgproxy_lay_out(const struct imgproxy_options *options, struct size source,
                                        bool is_drawing)
{
    struct size kept =
        cut_to(source, (struct size){crop_side(options->crop.width, source.width),
                                     crop_side(options->crop.height, source.height)});
    struct area crop = place_inside(imgproxy_crop_gravity(options), source, kept, 1);
    struct scales scale = find_scales(options, kept, options->enlarge || is_drawing);
    struct imgproxy_layout layout = lay_out_scaled(options, crop, scale);
    double longest = fmax(layout.canvas.size.width, layout.canvas.size.height);
    if (options->max_side == 0 || longest <= options->max_side)
        return layout;
    double less = options->max_side / longest;
    return lay_out_scaled(options, crop,
                          (struct scales){scale.x * less, scale.y * less, scale.dpr * less});
}

struct area imgproxy_place_watermark(const struct imgproxy_options *options,
                                     const struct imgproxy_layout *layout, struct size watermark)
{
    struct size picture = layout->canvas.size;
    struct imgproxy_gravity gravity = options->watermark.gravity;
    double share = options->watermark.scale, scale = layout->offset_scale;
    if (share > 0) {
        double factor = fmin(fmax(1, rint(picture.width * share)) / watermark.width,
                             fmax(1, rint(picture.height * share)) / watermark.height);
        watermark = (struct size){fmax(1, round(watermark.width * factor)),
                                  fmax(1, round(watermark.height * factor))};
    }
    if (gravity.anchor == ANCHOR_REPEAT)
        return (struct area){fmax(0, offset_pixels(gravity.x, picture.width, scale)),
                             fmax(0, offset_pixels(gravity.y, picture.height, scale)), watermark};
    struct area area = place(gravity, picture, watermark, scale);
    area.x = clamp(area.x, 1 - watermark.width, picture.width - 1);
    area.y = clamp(area.y, 1 - watermark.height, picture.height - 1);
    return area;
}
