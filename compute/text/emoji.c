#include "compute/text/emoji.h"

#include <hb-ot.h>
#include <string.h>

#include "compute/base/bytes.h"

static hb_blob_t *png_of(PangoFont *font, const PangoGlyphInfo *glyph)
{
    return glyph->attr.is_color
               ? hb_ot_color_glyph_reference_png(pango_font_get_hb_font(font), glyph->glyph)
               : hb_blob_get_empty();
}

bool is_emoji(PangoFont *font, const PangoGlyphInfo *glyph)
{
    hb_blob_t *png = png_of(font, glyph);
    bool found = hb_blob_get_length(png) > 0;
    hb_blob_destroy(png);
    return found;
}

static cairo_status_t read_bytes(void *context, unsigned char *to, unsigned size)
{
    struct bytes *rest = context;
    if (rest->size < size)
        return CAIRO_STATUS_READ_ERROR;
    memcpy(to, rest->data, size);
    *rest = bytes_from(*rest, size);
    return CAIRO_STATUS_SUCCESS;
}

void emoji_paint(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph)
{
    PangoRectangle ink;
    pango_font_get_glyph_extents(font, glyph->glyph, &ink, NULL);
    if (!is_emoji(font, glyph) || ink.width <= 0 || ink.height <= 0)
        return;
    hb_blob_t *png = png_of(font, glyph);
    struct bytes file = {(const uint8_t *)hb_blob_get_data(png, NULL), hb_blob_get_length(png)};
    cairo_surface_t *picture = cairo_image_surface_create_from_png_stream(read_bytes, &file);
    hb_blob_destroy(png);

    double x, y;
    cairo_get_current_point(cairo, &x, &y);
    cairo_save(cairo);
    cairo_translate(cairo, x + pango_units_to_double(glyph->geometry.x_offset + ink.x),
                    y + pango_units_to_double(glyph->geometry.y_offset + ink.y));
    cairo_scale(cairo, pango_units_to_double(ink.width) / cairo_image_surface_get_width(picture),
                pango_units_to_double(ink.height) / cairo_image_surface_get_height(picture));
    cairo_set_source_surface(cairo, picture, 0, 0);
    cairo_paint(cairo);
    cairo_restore(cairo);
    cairo_surface_destroy(picture);
}
