/* Glyphs that a font holds as PNG files. They are decoded at each use, so nothing is cached. */
#pragma once

#include <pango/pangocairo.h>
#include <stdbool.h>

bool is_emoji(PangoFont *font, const PangoGlyphInfo *glyph);

/* Draws at the current point, if the glyph is an emoji. */
void emoji_paint(cairo_t *cairo, PangoFont *font, PangoGlyphInfo *glyph);
