/* The answers that are not pictures. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/base/resolution.h"
#include "kernels/task.h"

struct corners {
    int width, height;
    float max_response;
    bool truncated; /* More than `count` were found. */
    bool subpixel;  /* Whether the peaks' offsets are to be added. */
    int count;
    const struct peak *peaks; /* Strongest first, then in reading order. */
};

struct image_info {
    const char *format; /* May be NULL. */
    struct shape shape;
    bool has_profile;
    char profile_name[128];
    struct resolution resolution;
    int frames, orientation; /* The file's. */
    bool has_alpha;
};

/* What a page shows while the picture loads. */
struct placeholder {
    int width, height;
    u8 color[3]; /* In sRGB. */
    char blurhash[29];
    u8 thumbhash[25];
    int thumbhash_size;
};

/* Of one channel's finite samples; all NaN if it has none. */
struct summary {
    float min, max;
    double mean, deviation;
};

struct statistics {
    struct shape shape;
    int bins;
    float low, high; /* What the bins cover. */
    const struct summary *channels;
    const u32 *counts; /* Channel after channel. */
};

struct findings {
    enum {
        FINDINGS_NONE,
        FINDINGS_CORNERS,
        FINDINGS_INFO,
        FINDINGS_COLOR,
        FINDINGS_STATISTICS,
        FINDINGS_PLACEHOLDER
    } kind;
    union {
        struct corners corners;
        struct image_info info;
        float color[4];
        struct statistics statistics;
        struct placeholder placeholder;
    };
    struct buffer *storage; /* What they point into, or NULL. The holder releases it. */
};
