/* GIF, APNG and WebP all hold an animation as patches, each drawn on what the last one left. */
#pragma once

#include "compute/codecs/codec.h"

/* What becomes of a patch's rectangle once it has been shown. */
enum disposal { DISPOSE_KEEP, DISPOSE_CLEAR, DISPOSE_RESTORE };

struct patch {
    struct bytes data; /* In the file. */
    struct rect rect;  /* It may reach past the canvas, or be empty. */
    double seconds;
    enum disposal disposal;
    bool has_alpha;
    bool blends; /* Or else it replaces what lies under it, alpha included. */
};

/* A place in a file. Set the first two, and zero the rest. */
struct patch_cursor {
    struct bytes file;
    const struct image_header *header;
    size_t at;
    int plays;       /* As in the header, once the cursor has passed what says so. */
    uint32_t unread; /* Of the patches that an APNG announces. */
};

struct patch_format {
    /* Goes on to the next patch, and decodes nothing. After the last, patch->data is NULL. */
    bool (*find)(const struct codec_env *env, struct patch_cursor *cursor, struct patch *patch,
                 struct error *err);
    /* The image has the size of the rectangle and the colour of the canvas, and may have alpha. */
    bool (*decode)(const struct codec_env *env, const struct patch_cursor *cursor,
                   const struct patch *patch, struct image *image, struct error *err);
    double pixel_ns, byte_ns; /* Estimates for decoding on one core. */
};

/* Decodes a patch that has been made a file of its own, in the format of the cursor's header. */
bool patch_decode_still(const struct codec_env *env, const struct patch_cursor *cursor,
                        const struct patch *patch, struct buffer *still, struct image *image,
                        struct error *err);

/* Both change the canvas, so no one else may hold it. Without alpha, it is cleared to black. */
bool patch_draw(const struct codec_env *env, const struct patch *patch, const struct image *pixels,
                const struct image *canvas, struct error *err);
bool patch_clear(const struct codec_env *env, struct rect rect, const struct image *canvas,
                 struct error *err);
