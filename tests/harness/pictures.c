#include "tests/harness/pictures.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/maths/pixel.h"

enum patch { NOISE, EXTREMES, FLAT, RAMP, TINY, BEYOND_RANGE, PATCH_KINDS };

static float patch_sample(struct random *random, u64 patch, int x, int y, int c)
{
    float level = (float)(patch >> (8 + 2 * c) & 3) / 3;
    switch (patch % PATCH_KINDS) {
    case NOISE:
        return (float)random_between(random, 0, 1);
    case EXTREMES:
        return (float)random_below(random, 2);
    case FLAT:
        return level;
    case RAMP:
        return (float)((3 * x + (c + 1) * y) % 97) / 96;
    case TINY: /* Denormals, which a device must not flush. */
        return (float)random_between(random, -1e-39, 1e-39);
    default:
        return (float)random_between(random, -1, 2);
    }
}

struct source *random_picture(struct random *random, struct buffer_pool *pool, struct shape shape)
{
    struct error err;
    struct image image;
    struct source *source =
        image_new(&image, pool, shape, &err) ? source_of_image(&image, &err) : NULL;
    if (!source) {
        fprintf(stderr, "%s\n", err.detail);
        exit(EXIT_FAILURE);
    }
    u64 seed = random_bits(random);
    int patch_shift = 2 + random_below(random, 5);
    for (int y = 0; y < shape.height; y++) {
        for (int x = 0; x < shape.width; x++) {
            struct random place = {seed + (u64)(y >> patch_shift) * MAX_SIDE + (x >> patch_shift)};
            u64 patch = random_bits(&place);
            for (int c = 0; c < shape.channels; c++)
                store_sample(image_at(&image, x, y), c, shape.type,
                             patch_sample(random, patch, x, y, c));
        }
    }
    image_release(&image);
    return source;
}
