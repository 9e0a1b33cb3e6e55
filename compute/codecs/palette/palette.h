/* Palettes, and pictures as indices into them. No result depends on the threads or the machine. */
#pragma once

#include "compute/codecs/codec.h"

#define MAX_COLORS 256
#define PALETTE_SLOTS (8 * MAX_COLORS)

/* Red is the lowest byte, and straight alpha the highest. Grey is three equal values. */
typedef uint32_t rgba;

static inline int rgba_channel(rgba color, int channel)
{
    return (int)(color >> 8 * channel & 0xff);
}

static inline int rgba_alpha(rgba color)
{
    return rgba_channel(color, 3);
}

/* A hash of `bits` bits. */
static inline uint32_t rgba_hash(rgba color, int bits)
{
    return color * 0x9e3779b1u >> (32 - bits);
}

/* `count` pixels of a u8 or u16 image from (x, y), rounded to 8 bits. */
void rgba_load(rgba *restrict to, const struct image *image, int x, int y, int count);

/* A set of colours. A zeroed one is empty. */
struct palette {
    int count;
    rgba colors[MAX_COLORS];
    uint16_t slots[PALETTE_SLOTS]; /* A hash table of indices, each plus 1. */
};

/* The slot that holds the colour, or the empty one where it belongs. */
static inline uint32_t palette_slot(const struct palette *palette, rgba color)
{
    uint32_t slot = rgba_hash(color, __builtin_ctz(PALETTE_SLOTS));
    while (palette->slots[slot] && palette->colors[palette->slots[slot] - 1] != color)
        slot = (slot + 1) % PALETTE_SLOTS;
    return slot;
}

/* The colour's index, or -1. */
static inline int palette_find(const struct palette *palette, rgba color)
{
    return palette->slots[palette_slot(palette, color)] - 1;
}

/* Adds a colour that it lacks. False if it has `limit` others. */
bool palette_add(struct palette *palette, rgba color, int limit);

/* By alpha and then by brightness, so that the opaque colours come last. */
void palette_sort(struct palette *palette);

/* The image's own colours, sorted. If it has more than `limit`, the palette is left empty. */
bool palette_of_image(const struct codec_env *env, const struct image *image, int limit,
                      struct palette *palette, struct error *err);

static inline struct shape shape_of_indices(struct shape shape)
{
    return (struct shape){shape.width, shape.height, 1, SAMPLE_U8};
}

/* Makes an image of indices into a palette that has all the image's colours. */
bool palette_look_up(const struct codec_env *env, const struct image *image,
                     const struct palette *palette, struct image *indices, struct error *err);
