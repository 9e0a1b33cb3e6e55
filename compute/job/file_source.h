/* An encoded file as a deferred source: described by its header at once, given its pixels later. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/plan/source.h"
#include "compute/sandbox/coding.h"

/* It changes only while one thread has it, and no plan runs. */
struct file_source {
    struct source source;
    struct file file;    /* With a reference of its own. */
    struct buffer *copy; /* A worker's, from the header to the pixels. */
    struct image_header header;
    struct read_options read;
    /* A reference: see drawings.h. It is decoded with this one. */
    struct file_source *next_drawing;
    struct frame_reader *reader; /* An animation's, from its first frame on. */
    int frames_read;
    double frame_seconds; /* For how long the last of those is shown. */
    atomic_uint warnings; /* The header's, and those of decoding. */
};

/* With a width in `bare`, the file is bare samples of that shape. */
struct file_source *file_source_new(const struct codec_env *env, struct file file,
                                    struct shape bare, struct error *err);

/* NULL for NULL, or a source of another kind. */
struct file_source *file_source_of(struct source *source);

/* Likewise, and NULL too once it has its pixels. */
struct file_source *file_source_pending(struct source *source);

/* Has it decoded at `eighths` / 8 of its size. Call it before planning. */
void file_source_shrink(struct file_source *file, int eighths);

/* The scale that it is to be decoded at. */
int file_source_eighths(const struct file_source *file);

/* What decoding at that scale takes of one core. */
double file_source_seconds(const struct file_source *file);

/* How many frames the request wants of it: 1 but for a whole animation. Accepts NULL. */
int file_source_frames(const struct file_source *file);

/* Of a whole animation, it decodes the next frame. */
bool file_source_decode(struct file_source *file, const struct codec_env *env, struct error *err);
