/* Image files: one struct codec for each format. Any thread may call. */
#pragma once

#include "compute/base/clock.h"
#include "compute/base/image.h"
#include "compute/base/quota.h"
#include "compute/base/resolution.h"
#include "compute/base/warning.h"

/*
 * A file inside a buffer. A decoded image may keep a reference to the buffer and point into it.
 * An encoded file is only `bytes`, not all of the buffer, whose reference goes to the caller.
 */
struct file {
    struct bytes bytes;
    struct buffer *buffer;
};

#define METADATA_MAX_BYTES (8 * MIB) /* A larger block is not read. */

/* Each is NULL if there is none. `exif` begins with its TIFF header, and `iptc` with a record. */
struct metadata {
    struct buffer *exif, *xmp, *iptc;
};

static inline void metadata_release(struct metadata *metadata)
{
    buffer_release(metadata->exif);
    buffer_release(metadata->xmp);
    buffer_release(metadata->iptc);
    *metadata = (struct metadata){0};
}

/* The order of an array's axes: rows, columns and channels, or the channels first. */
enum axes { AXES_HWC, AXES_CHW };

/* What a request says about reading its input. Zero is the default. */
struct read_options {
    int page;          /* The frame or page, from 0. */
    int width, height; /* That a vector file is drawn at, in place of its own size. */
    bool has_page;     /* The page was chosen, so the others are not missed. */
    bool all_frames;   /* The chain runs on every frame of an animation. */
    bool lenient;      /* A cut-off file gives what is there. */
    bool all_bands;    /* Every channel is data, and none is alpha. */
    bool has_nodata;
    double nodata;       /* What stands for NaN and infinity. */
    bool keeps_metadata; /* The header's `metadata` is wanted. */
    int most_layers;     /* If not 0, the header's `layers` is wanted, and may have so many. */
    bool square_pixels;  /* A picture of oblong pixels is stretched before the chain. */
    enum axes layout;    /* Of an array. */
};

/* Where a file holds the picture's samples row after row, in their type. */
struct bare_samples {
    size_t offset; /* 0 if it does not. */
    bool is_big_endian;
};

/* What a file's header tells. Release it with image_header_release(). */
struct image_header {
    const struct codec *codec;
    struct shape shape;     /* Exactly what decoding at full size gives, before orientation. */
    int orientation;        /* As EXIF numbers them, 1 to 8. */
    struct buffer *profile; /* A valid ICC profile that fits the channels, or NULL. */
    size_t working_bytes;   /* The most that decoding needs beside the image. */
    double decode_seconds;  /* An estimate for one core, at full size. */
    bool can_shrink;        /* Whether decode() takes `eighths` below 8. */
    bool is_indexed;        /* Whether the file has a palette, or fewer than 8 bits to a pixel. */
    bool is_lossless;       /* Of a format that can be either. */
    bool holds_integers;    /* Its f32 samples are the file's integers, not from 0 to 1. */
    unsigned warnings;      /* What decoding leaves out of the file. */
    int frames;        /* Or pages; at least 1. All else is about the one that was asked for. */
    bool is_animation; /* Those are frames, not pages. */
    int plays;         /* How often an animation is shown in all; 0 is for ever. */
    struct resolution resolution; /* As the pixels lie. */
    struct metadata metadata;
    /* Where a device's decoder finds the coded data, in the codec's own form; or NULL. Untrusted.
     */
    struct buffer *tiles;
    struct buffer *layers;       /* A sound struct packed_stack, or NULL. */
    struct bare_samples samples; /* They lie inside the file, and need no decoder. */
};

/* What coding may use. */
struct codec_env {
    struct buffer_pool *pool;
    const struct deadline *deadline;
    int threads; /* The bytes of the result do not depend on it. */
    int64_t max_pixels;
    unsigned formats; /* Bit i turns on the decoder of codecs[i]. */
    /* For what a header holds. Decoding and encoding have estimates instead. */
    struct quota *quota;
    struct read_options read; /* The same for a file's header and its pixels. */
    atomic_uint *warnings;    /* For what only decoding finds out; may be NULL. */
    struct sandbox *sandbox;  /* For compute/sandbox/coding.h; may be NULL. */
};

enum effort { EFFORT_NORMAL, EFFORT_MAX };
enum subsampling { SUBSAMPLING_AUTO, SUBSAMPLING_420, SUBSAMPLING_444 };
enum tune { TUNE_STANDARD, TUNE_WEB };
/* PROGRESSIVE_AUTO is sequential, but with EFFORT_MAX whichever is smaller. */
enum progressive { PROGRESSIVE_AUTO, PROGRESSIVE_NO, PROGRESSIVE_YES };
/* After the first, in the order of enum sample_type. */
enum dtype { DTYPE_AUTO, DTYPE_U8, DTYPE_U16, DTYPE_F32, DTYPE_F16 };

/* In every field but `quality`, zero is the default. A format ignores what it has no use for. */
struct encode_options {
    int quality; /* 1 to 100. */
    bool lossless;
    struct bytes profile; /* Empty, or one that fits the channels. */
    enum effort effort;
    enum subsampling subsampling;
    enum tune tune;
    enum progressive progressive;
    int colors;             /* 2 to 256: a dithered palette of at most so many. */
    bool input_was_indexed; /* A palette or fewer bits are then used if they lose nothing. */
    struct resolution resolution;
    struct metadata metadata; /* Borrowed, and written as it is. */
    bool all_bands;           /* Every channel is data, and none is alpha. */
    enum axes layout;
    enum dtype dtype;
};

struct encode_cost {
    double seconds; /* An estimate for one core. */
    size_t bytes;   /* Working memory and result. */
};

/* The whole picture as it is shown at one moment of an animation. */
struct frame {
    struct image image;
    double seconds; /* For how long. */
};

/*
 * Gives an animation's frames in order. Each kind starts with this. One thread at a time may call,
 * but it need not be the same one, and after a failure only close().
 */
struct frame_reader {
    /* At most header->frames times. The image has the header's shape, and is the caller's. */
    bool (*next)(struct frame_reader *reader, const struct codec_env *env, struct frame *frame,
                 struct error *err);
    void (*close)(struct frame_reader *reader);
};

/* Likewise for writing. What it holds between calls is taken from env->quota until close(). */
struct frame_writer {
    /* All frames have one shape. */
    bool (*add)(struct frame_writer *writer, const struct codec_env *env, const struct frame *frame,
                struct error *err);
    bool (*finish)(struct frame_writer *writer, const struct codec_env *env, struct file *file,
                   struct error *err);
    void (*close)(struct frame_writer *writer);
};

/* Whether writing a format loses detail, as `quality` says. If optional, `lossless` decides. */
enum loss { LOSS_NEVER, LOSS_OPTIONAL, LOSS_ALWAYS };

struct codec {
    const char *name; /* As in `format=`, in lower case. */
    const char *media_type;

    /* All NULL for a format that is only written. Bare samples have only decode(). */
    bool (*sniff)(struct bytes start);
    bool (*read_header)(const struct codec_env *env, struct file file, struct image_header *header,
                        struct error *err);
    /* Gives the whole picture, each side ceil(side * eighths / 8) long, or fails. */
    bool (*decode)(const struct codec_env *env, struct file file, const struct image_header *header,
                   int eighths, struct image *image, struct error *err);
    /*
     * In place of decode(), for an animation whose header was read with `all_frames`. Such a header
     * has a shape that suits every frame, the mean decode_seconds of one, working_bytes that stay
     * until close(), and no warning of dropped frames. The file and the header outlive the reader,
     * but `env` does not. NULL on failure.
     */
    struct frame_reader *(*open_frames)(const struct codec_env *env, struct file file,
                                        const struct image_header *header, struct error *err);

    /* NULL for a format that is only read. The result may be the image's own buffer. */
    bool (*encode)(const struct codec_env *env, const struct image *image,
                   const struct encode_options *options, struct file *file, struct error *err);
    /* NULL if it writes no animations. The writer copies what it needs of the options. */
    struct frame_writer *(*open_animation)(const struct codec *codec,
                                           const struct encode_options *options, int plays,
                                           struct error *err);
    enum loss loss;
    unsigned types;            /* Bit t: encode() takes enum sample_type t. */
    unsigned channels;         /* Bit n: encode() takes n channels. */
    bool holds_bands;          /* It takes up to MAX_CHANNELS of data too. */
    bool is_array;             /* It takes `layout` and `dtype`. */
    bool is_vector;            /* It takes the width and height of struct read_options. */
    bool may_be_bare;          /* Its headers may have `samples`. */
    bool needs_worker;         /* Its calls fail in the daemon: see compute/sandbox/coding.h. */
    bool holds_profile;        /* And EXIF and XMP. */
    bool holds_iptc;           /* Else its credits go into XMP. */
    bool holds_resolution;     /* Else it goes into EXIF. */
    size_t max_metadata_bytes; /* Of each block; 0 for no limit. */
    bool is_srgb; /* It holds no profile and is shown as sRGB, so pictures are converted to that. */
    bool keeps_hdr; /* It can name PQ and HLG, or holds bare values. Others get them tone-mapped. */
    int max_side;   /* Of what it writes. */
    double encode_ns;       /* An estimate for one byte of pixels on one core. */
    double encode_overhead; /* Working memory and result, as a multiple of the pixels' bytes. */
    /* In place of those two, where the cost depends on the options. */
    struct encode_cost (*encode_cost)(struct shape shape, const struct encode_options *options);
};

/* Every format; NULL ends the list. */
extern const struct codec *const codecs[];

extern const struct codec codec_jpeg, codec_png, codec_webp, codec_tiff, codec_npy, codec_raw;
extern const struct codec codec_rgba8, codec_gif, codec_bmp, codec_pnm, codec_tga;
extern const struct codec codec_heif, codec_avif, codec_jxl, codec_svg, codec_ora;

static inline bool codec_is_lossy(const struct codec *codec, const struct encode_options *options)
{
    return codec->loss == LOSS_ALWAYS || (codec->loss == LOSS_OPTIONAL && !options->lossless);
}

/* Its place in codecs[]. */
int codec_index(const struct codec *codec);

/* Of the files that it writes, without a dot. */
const char *codec_extension(const struct codec *codec);

/* By name or alias (`jpg`), in any letter case. NULL if there is none. */
const struct codec *codec_find(const char *name);

/* The format that the bytes begin like. NULL if there is none. */
const struct codec *codec_sniff(struct bytes bytes);

/* Finds the format from the bytes and reads the header; the error says what they are instead. */
bool codec_read_header(const struct codec_env *env, struct file file, struct image_header *header,
                       struct error *err);

/* The steps before and after the format's own read_header(), for those who call it elsewhere. */
bool codec_identify(const struct codec_env *env, struct file file, struct image_header *header,
                    struct error *err);
bool codec_keep_header_if(bool ok, struct file file, struct image_header *header,
                          struct error *err);

/* The header of bare samples, whose length must match `shape`. */
bool codec_raw_header(const struct codec_env *env, struct file file, struct shape shape,
                      struct image_header *header, struct error *err);

/* What decode() gives. */
static inline struct shape shape_at_scale(struct shape shape, int eighths)
{
    shape.width = divide_up(shape.width * eighths, 8);
    shape.height = divide_up(shape.height * eighths, 8);
    return shape;
}

/* The smallest scale, in eighths, for a picture that will be reduced `reduction` times. */
int codec_shrink_eighths(const struct image_header *header, double reduction);

struct encode_cost codec_encode_cost(const struct codec *codec, struct shape shape,
                                     const struct encode_options *options);

void image_header_release(struct image_header *header);
