/* The structure of a JPEG file, read from its markers without decoding anything. */
#pragma once

#include "compute/base/buffer.h"

enum jpeg_marker_code {
    MARKER_SOF0 = 0xc0,
    MARKER_SOF2 = 0xc2,
    MARKER_DHT = 0xc4,
    MARKER_RST0 = 0xd0,
    MARKER_SOI = 0xd8,
    MARKER_EOI = 0xd9,
    MARKER_SOS = 0xda,
    MARKER_DQT = 0xdb,
    MARKER_DNL = 0xdc,
    MARKER_DRI = 0xdd,
    MARKER_APP0 = 0xe0,
    MARKER_APP15 = 0xef,
    MARKER_COM = 0xfe,
};

static inline bool jpeg_is_restart(int code)
{
    return (code & ~7) == MARKER_RST0;
}

struct jpeg_markers {
    /* FRAME_EXTENDED is sequential too. FRAME_OTHER: lossless, hierarchical or JPEG-LS. */
    enum { FRAME_BASELINE, FRAME_EXTENDED, FRAME_PROGRESSIVE, FRAME_OTHER } frame;
    bool arithmetic;
    int precision, width, height, components;
    struct {
        int across, down; /* 1 to 4; zero past the last component. */
    } sampling[4];
    int mcu_width, mcu_height; /* In pixels, for a scan of all components. */
    /* As libjpeg decides it. COLOR_INK is CMYK or YCCK. */
    enum { COLOR_GREY, COLOR_YCBCR, COLOR_RGB, COLOR_INK, COLOR_OTHER } color;
    int restart_interval;  /* Of the first scan, in MCUs; 0 for none. */
    bool single_scan;      /* Sequential, with every component in the first scan. */
    size_t height_offset;  /* Of the frame's 16-bit height. */
    size_t entropy_offset; /* Of the first scan's data. */

    /* Only jpeg_markers_scan() sets these. */
    int scans;
    /*
     * EOI is reached and restart markers are in order; for a single scan, their number is right
     * too. Data lost between two markers shows only in decoding.
     */
    bool complete;
    size_t length; /* Up to and with the first EOI, or the file's size if there is none. */
};

/* Reads up to the first scan's data. Fails only for a damaged or cut-off header. */
bool jpeg_markers_head(struct bytes file, struct jpeg_markers *markers, struct error *err);

/* The same, and goes on to the first EOI at the speed of memchr(). */
bool jpeg_markers_scan(struct bytes file, struct jpeg_markers *markers, struct error *err);

/*
 * The file without a last segment that its end cuts through, and without any picture after the
 * first. `offset` is that of a scan's data.
 */
struct bytes jpeg_whole_segments(struct bytes file, size_t offset);

/* Where the next marker's 0xff lies, directly before its code; `file.size` if there is none. */
size_t jpeg_next_marker(struct bytes file, size_t offset);

/* A place in a file, and the segment that ends there. */
struct jpeg_cursor {
    struct bytes file;
    size_t offset;
    int code;
    struct bytes payload;
};

/* Skips what is no marker. False at the file's end, or if the segment passes it. */
bool jpeg_next_segment(struct jpeg_cursor *cursor);

/*
 * Copies coded data up to the next marker, without the zero that follows each FF, and moves both
 * places on. Returns the marker's code, or 0 if there is none.
 */
int jpeg_unstuff(struct bytes *coded, uint8_t **to);
