/*
 * An image that a plan reads: a decoded file, a stored image, an asset. Planning needs only its
 * description, so the pixels may arrive later, any time before the plan runs.
 */
#pragma once

#include "compute/base/image.h"
#include "compute/base/resolution.h"

struct gpu_lane;
struct gpu_image;

struct source {
    const struct source_class *class;
    atomic_int references;
    struct shape shape;           /* As the pixels lie, before orientation. */
    int orientation;              /* As EXIF numbers them, 1 to 8. */
    struct buffer *profile;       /* NULL for sRGB. */
    const char *format;           /* The file's, for `info`; may be NULL. */
    struct resolution resolution; /* As the pixels lie. */
    bool has_file_values;         /* Its samples are a file's, at most moved or filtered. */
    /* Shrunk on load: `shape` is `eighths` / 8 of the full size, rounded up. Else all zero. */
    int eighths, full_width, full_height;
    /* A vector file of that full size, which the chain's first operation need not scale again. */
    bool is_drawn_to_size;
    /* A deferred source's reference to the one that has its pixels, whole, once they exist. */
    struct source *pixels;
};

/* Any number of threads may call at once. Rectangles lie inside the image. */
struct source_class {
    /* The pixels, if they lie in one piece on the host; else NULL. It may be NULL itself. */
    const struct image *(*image)(const struct source *source);
    /* Copies a part to host memory. Called only where image() gives NULL. */
    void (*read)(const struct source *source, struct rect part, uint8_t *to, size_t stride);
    /*
     * Gives a new reference to a device image that holds at least that part, for work queued on
     * `lane` afterwards. NULL: the runner uploads from the host.
     */
    bool (*read_on_device)(struct source *source, struct gpu_lane *lane, struct rect part,
                           struct gpu_image *image, struct error *err);
    void (*destroy)(struct source *source);
    /* Only for a stored image: equal stamps mean equal pixels in that tile. It is never 0. */
    uint64_t (*stamp)(const struct source *source, int column, int row);
};

/* An upright sRGB source over a new reference to `image`. */
struct source *source_of_image(const struct image *image, struct error *err);

/* An upright source that is only described, until its `pixels` are set. */
struct source *source_deferred(struct shape shape, struct buffer *profile, struct error *err);

/* The source to read from. */
static inline struct source *source_pixels(struct source *source)
{
    return source->pixels ? source->pixels : source;
}

/* A new reference to a part of the pixels; empty if they do not lie in one piece on the host. */
struct image source_share(struct source *source, struct rect part);

/* Both accept NULL. */
struct source *source_retain(struct source *source);
void source_release(struct source *source);
