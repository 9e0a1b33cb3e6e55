#include <pango/pangocairo.h>

#include "compute/plan/build.h"
#include "compute/text/emoji.h"
#include "compute/text/text.h"

/* Pango's positions overflow at two million pixels, and no byte takes more than eight ems. */
#define MAX_BYTES_TIMES_SIZE 250000

/* A text that is laid out, and where it lies in the picture. */
struct setting {
    const struct text *text;
    PangoLayout *layout;
    struct rect box;
    const struct deadline *deadline;
};

/* Outlines are not hinted, so that the host's font settings do not change the picture. */
static void describe_font(PangoContext *context, const struct text *text)
{
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    pango_cairo_context_set_font_options(context, options);
    cairo_font_options_destroy(options);

    PangoFontDescription *font = pango_font_description_from_string(text->font ? text->font : "");
    if (!pango_font_description_get_family(font))
        pango_font_description_set_family_static(font, "sans-serif");
    pango_font_description_unset_fields(font, PANGO_FONT_MASK_GRAVITY);
    pango_font_description_set_absolute_size(font, text->size * PANGO_SCALE);
    pango_context_set_font_description(context, font);
    pango_font_description_free(font);
}

/* A font map serves one thread, and keeps something of every size, so each text has its own. */
static PangoLayout *lay_out(const struct text *text)
{
    PangoFontMap *fonts = pango_cairo_font_map_new();
    PangoContext *context = pango_font_map_create_context(fonts);
    describe_font(context, text);
    PangoLayout *layout = pango_layout_new(context);
    g_object_unref(context);
    g_object_unref(fonts);
    pango_layout_set_text(layout, text->text, -1);
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    pango_layout_set_width(layout, text->width != PARAM_UNSET ? text->width * PANGO_SCALE : -1);
    return layout;
}

static bool has_fonts(PangoLayout *layout)
{
    PangoContext *context = pango_layout_get_context(layout);
    PangoFont *font = pango_context_load_font(context, pango_context_get_font_description(context));
    if (font)
        g_object_unref(font);
    return font != NULL;
}

/* Pango would swap left and right in a paragraph that runs leftward, so lines are aligned here. */
static enum text_align align_of(const struct text *text, PangoLayoutLine *line)
{
    if (text->align != PARAM_UNSET)
        return text->align;
    if (compass_column(text->gravity) != ALIGN_LEFT)
        return compass_column(text->gravity);
    bool leftward = pango_layout_line_get_resolved_direction(line) == PANGO_DIRECTION_RTL;
    return leftward ? ALIGN_RIGHT : ALIGN_LEFT;
}

/* The picture's column for the layout's x = 0, on the iterator's line. */
static int line_origin(const struct setting *setting, PangoLayoutIter *iter)
{
    PangoRectangle line;
    pango_layout_iter_get_line_extents(iter, NULL, &line);
    int align = (int)align_of(setting->text, pango_layout_iter_get_line_readonly(iter));
    return setting->box.x + ((setting->box.width - PANGO_PIXELS(line.width)) * align + 1) / 2 -
           PANGO_PIXELS(line.x);
}

static struct rect ink_of(const struct setting *setting)
{
    struct rect all = {0};
    PangoLayoutIter *iter = pango_layout_get_iter(setting->layout);
    do {
        PangoRectangle ink;
        pango_layout_iter_get_line_extents(iter, &ink, NULL);
        pango_extents_to_pixels(&ink, NULL);
        all = rect_union(all, make_rect(line_origin(setting, iter) + ink.x, setting->box.y + ink.y,
                                        ink.width, ink.height));
    } while (pango_layout_iter_next_line(iter));
    pango_layout_iter_free(iter);
    int margin = (int)ceil(setting->text->outline_width) + 1;
    return rect_is_empty(all) ? all : rect_grow(all, margin, margin);
}

static bool has_emoji(const struct setting *setting)
{
    bool found = false;
    PangoLayoutIter *iter = pango_layout_get_iter(setting->layout);
    do {
        const PangoGlyphItem *run = pango_layout_iter_get_run_readonly(iter);
        for (int i = 0; run && !found && i < run->glyphs->num_glyphs; i++)
            found = is_emoji(run->item->analysis.font, &run->glyphs->glyphs[i]);
    } while (pango_layout_iter_next_run(iter));
    pango_layout_iter_free(iter);
    return found;
}

/* It draws at the current point. */
typedef void glyph_painter(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph);

/* Glyph by glyph, so that it can stop in time. */
static bool paint_glyphs(const struct setting *setting, cairo_t *cairo, glyph_painter *paint,
                         struct error *err)
{
    bool ok = true;
    PangoLayoutIter *iter = pango_layout_get_iter(setting->layout);
    do {
        const PangoGlyphItem *run = pango_layout_iter_get_run_readonly(iter);
        PangoRectangle extents;
        pango_layout_iter_get_run_extents(iter, NULL, &extents);
        double x = line_origin(setting, iter) + pango_units_to_double(extents.x);
        double y = setting->box.y + pango_units_to_double(pango_layout_iter_get_run_baseline(iter));
        for (int i = 0; ok && run && i < run->glyphs->num_glyphs; i++) {
            cairo_move_to(cairo, x, y);
            paint(cairo, run->item->analysis.font, &run->glyphs->glyphs[i]);
            x += pango_units_to_double(run->glyphs->glyphs[i].geometry.width);
            ok = deadline_check(setting->deadline, err);
        }
    } while (ok && pango_layout_iter_next_run(iter));
    pango_layout_iter_free(iter);
    return ok;
}

/* As a path, since Cairo would keep a bitmap of each glyph at each size, outside any budget. */
static void trace_letter(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph)
{
    if (!is_emoji(font, glyph))
        pango_cairo_glyph_string_path(cairo, font, &(PangoGlyphString){1, glyph, &(int){0}});
}

static void fill_letter(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph)
{
    trace_letter(cairo, font, glyph);
    cairo_fill(cairo);
}

static void outline_letter(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph)
{
    trace_letter(cairo, font, glyph);
    cairo_fill_preserve(cairo);
    cairo_stroke(cairo);
}

static bool draw(const struct setting *setting, const struct image *image, struct rect area,
                 glyph_painter *paint, struct error *err)
{
    cairo_surface_t *surface = cairo_image_surface_create_for_data(
        image->pixels, paint == emoji_paint ? CAIRO_FORMAT_ARGB32 : CAIRO_FORMAT_A8, area.width,
        area.height, (int)image->stride);
    cairo_t *cairo = cairo_create(surface);
    cairo_translate(cairo, -area.x, -area.y);
    cairo_set_line_width(cairo, 2 * setting->text->outline_width);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    bool ok = paint_glyphs(setting, cairo, paint, err);
    if (ok && paint == outline_letter && setting->text->hollow) {
        cairo_set_operator(cairo, CAIRO_OPERATOR_DEST_OUT);
        ok = paint_glyphs(setting, cairo, fill_letter, err);
    }
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    return ok &&
           (status == CAIRO_STATUS_SUCCESS ||
            fail(err, ERR_BAD_PARAMETER, "this text cannot be drawn in this font and size: %s",
                 cairo_status_to_string(status)));
}

static bool add_layer(struct plan *plan, const struct setting *setting, struct rect area,
                      glyph_painter *paint, const struct step **step, struct error *err)
{
    /* Cairo's rows are whole words. */
    struct shape padded = {(int)round_up((size_t)area.width, 4), area.height,
                           paint == emoji_paint ? 4 : 1, SAMPLE_U8};
    struct image image;
    if (!plan_charge(plan, shape_bytes(padded), err) ||
        !image_new(&image, plan->env.pool, padded, err))
        return false;
    memset(image.pixels, 0, shape_bytes(padded));
    image.shape.width = area.width;
    struct source *source =
        draw(setting, &image, area, paint, err) ? source_of_image(&image, err) : NULL;
    *step = source ? plan_add_source(plan, source, err) : NULL;
    source_release(source);
    image_release(&image);
    return *step;
}

/* Cairo's pixels are premultiplied BGRA. */
static bool convert_to_rgba(struct plan *plan, const struct step **step, struct error *err)
{
    static const struct point_call calls[] = {{{POINT_MATRIX, .v = {0, 0, 1, 0, 1, 0, 1, 0, 0}}},
                                              {{POINT_UNPREMULTIPLY, .type = SAMPLE_U8}}};
    const struct step *picture = plan->current.step;
    plan->current.step = *step;
    bool ok = plan_point(plan, calls, 2, SAMPLE_U8, 4, err);
    *step = plan->current.step;
    plan->current.step = picture;
    return ok;
}

static bool add_layers(struct plan *plan, struct setting *setting, struct text_layers *layers,
                       struct error *err)
{
    const struct text *text = setting->text;
    if (!has_fonts(setting->layout))
        return fail(err, ERR_UNKNOWN_OPERATION,
                    "this server has no fonts; install some, such as fonts-dejavu-core");
    int width, height;
    pango_layout_get_pixel_size(setting->layout, &width, &height);
    setting->box = compass_place(text->gravity, plan_shape(plan), max_int(width, text->width),
                                 height, text->x, text->y);
    struct rect area = rect_intersect(ink_of(setting), shape_rect(plan_shape(plan)));
    *layers = (struct text_layers){area};
    if (rect_is_empty(area))
        return true;
    if (max_int(area.width, area.height) > INT16_MAX)
        return fail(err, ERR_TOO_LARGE, "the text covers %d x %d, but may cover at most %d a side",
                    area.width, area.height, INT16_MAX);
    return add_layer(plan, setting, area, fill_letter, &layers->letters, err) &&
           (text->outline_width == 0 ||
            add_layer(plan, setting, area, outline_letter, &layers->outline, err)) &&
           (!has_emoji(setting) ||
            (add_layer(plan, setting, area, emoji_paint, &layers->emoji, err) &&
             convert_to_rgba(plan, &layers->emoji, err)));
}

bool plan_text_layers(struct plan *plan, const struct text *text, struct text_layers *layers,
                      struct error *err)
{
    size_t bytes = strlen(text->text);
    if ((double)bytes * text->size > MAX_BYTES_TIMES_SIZE)
        return fail(err, ERR_BAD_PARAMETER, "at size %g the text may have %d bytes, not %zu",
                    text->size, (int)(MAX_BYTES_TIMES_SIZE / text->size), bytes);
    struct setting setting = {text, lay_out(text), .deadline = plan->env.deadline};
    bool ok = add_layers(plan, &setting, layers, err);
    g_object_unref(setting.layout);
    return ok;
}
