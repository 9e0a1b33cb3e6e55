/* What both timing programs share. Their input is RGBA u8 samples on standard input. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "bench/median.h"

#define WIDTH 4000
#define HEIGHT 3000
#define PIXELS ((size_t)WIDTH * HEIGHT)
/* Copies of the picture, used in turn, so that no cache holds the next one. */
#define COPIES 4
#define GPU_REPEATS 41

static inline void must(int ok, const char *why)
{
    if (!ok) {
        fprintf(stderr, "%s\n", why);
        exit(EXIT_FAILURE);
    }
}

/* The picture with 1 (green), 3 or 4 channels. */
static inline void take_channels(unsigned char *to, const unsigned char *rgba, int channels)
{
    for (size_t i = 0; i < PIXELS; i++)
        for (int c = 0; c < channels; c++)
            to[i * channels + c] = rgba[4 * i + c + (channels == 1)];
}

static inline unsigned char *read_picture(void)
{
    unsigned char *rgba = malloc(4 * PIXELS);
    must(rgba && fread(rgba, 4, PIXELS, stdin) == PIXELS, "expected 4000 x 3000 RGBA samples");
    return rgba;
}
