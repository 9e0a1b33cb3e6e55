/* SVG, drawn by librsvg. Only the worker links it. */
#pragma once

/* Loads the fonts, and whatever else the libraries would open when they first draw. */
void svg_load(void);
