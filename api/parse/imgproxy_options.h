/* imgproxy's processing options. They only set fields, so their order never changes the steps'. */
#pragma once

#include "api/parse/span.h"
#include "compute/job/request.h"

#define MAX_FORMAT_QUALITIES 8

enum imgproxy_resize { RESIZE_FIT, RESIZE_FILL, RESIZE_FILL_DOWN, RESIZE_FORCE, RESIZE_AUTO };

struct imgproxy_gravity {
    enum { ANCHOR_UNSET, ANCHOR_COMPASS, ANCHOR_FOCUS, ANCHOR_SMART, ANCHOR_REPEAT } anchor;
    int east, south; /* -1, 0 or 1, for a compass point. */
    double x, y;     /* The offsets, the focus, or the gaps between repeats. */
};

struct imgproxy_extend {
    bool is_on;
    struct imgproxy_gravity gravity;
};

/* Every number is finite and at most 2^53. Where a field says nothing else, 0 is unset. */
struct imgproxy_options {
    enum imgproxy_resize resize;
    double width, height, min_width, min_height;
    double zoom_x, zoom_y, dpr;
    bool enlarge;
    struct imgproxy_gravity gravity;
    struct imgproxy_extend extend, extend_to_aspect;
    struct {
        double width, height;
        struct imgproxy_gravity gravity;
    } crop;
    struct {
        bool is_on, equal_x, equal_y;
        double threshold;
        char color[7]; /* In hex, or empty. */
    } trim;
    struct {
        double top, right, bottom, left;
    } padding;
    bool auto_rotate, flip_x, flip_y;
    int quarter_turns;
    char background[7];
    double blur, sharpen, pixelate;
    struct {
        double opacity, scale;
        struct imgproxy_gravity gravity;
    } watermark;

    bool strip_metadata, keep_copyright, strip_profile, preserve_hdr;
    const struct codec *format;
    double quality, max_bytes;
    struct format_quality qualities[MAX_FORMAT_QUALITIES + 1];
    double expires;
    struct span filename; /* As in the URL. */
    bool filename_is_base64, is_attachment;
    double max_megapixels, max_frame_megapixels, max_file_size, max_frames, max_side;

    uint64_t digest; /* Of every option that was read, those of presets included. */
};

/*
 * `presets` is the setting's text, "name=option/option,name=option", or NULL. It and the texts that
 * are read must outlive the options.
 */

/* Sets the defaults, and then what the preset named `default` says. */
bool imgproxy_options_begin(struct imgproxy_options *options, const char *presets,
                            struct error *err);

/* Reads one "name:argument:argument". */
bool imgproxy_option_read(struct imgproxy_options *options, const char *presets, struct span text,
                          struct error *err);

bool imgproxy_presets_check(const char *presets, struct error *err);

/* Fails unless it is one of imgproxy's formats, and is written here. */
bool imgproxy_format_find(struct span extension, const struct codec **format, struct error *err);
