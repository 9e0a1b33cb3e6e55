/* Plain text, shaped and wrapped by Pango, as layers. Any number of threads may call at once. */
#pragma once

#include "compute/plan/gravity.h"

#define MAX_TEXT_BYTES 4000
#define MAX_TEXT_SIZE 2000

/* Each is twice the share of a line's spare room that lies to its left. */
enum text_align { ALIGN_LEFT, ALIGN_CENTER, ALIGN_RIGHT };

struct text {
    const char *text, *font; /* UTF-8; `font` may be NULL. */
    double size;
    int gravity, x, y;
    int width, align;     /* Both may be PARAM_UNSET. */
    double outline_width; /* 0 for no outline. */
    bool hollow;          /* The outline's mask leaves out the letters. */
};

/* Steps of u8 that cover `area`, the part that the text may reach; NULL where there is none. */
struct text_layers {
    struct rect area;
    const struct step *letters, *outline; /* Grey masks. */
    const struct step *emoji;             /* RGBA in sRGB. */
};

/* Sets the text in the current picture, which stays as it is. */
bool plan_text_layers(struct plan *plan, const struct text *text, struct text_layers *layers,
                      struct error *err);
