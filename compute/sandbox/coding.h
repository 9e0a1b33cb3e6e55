/*
 * The calls of struct codec, made in a worker of env->sandbox or in this process, as the format
 * requires. Jobs call these, and never a codec's own. A worker that crashes, overruns its memory or
 * outlasts the deadline is killed, and only that call fails. Any thread may call.
 */
#pragma once

#include "compute/sandbox/sandbox.h"

/*
 * As codec_read_header(). A large file that a worker is to decode stays in `*copy`, which must be
 * NULL, and is taken from the quota. `working_bytes` includes all else that the worker will take.
 */
bool sandbox_read_header(const struct codec_env *env, struct file file, struct buffer **copy,
                         struct image_header *header, struct error *err);

/* This and the next use up the copy, so only one of them may be called for each header. */
bool sandbox_decode(const struct codec_env *env, struct file file, struct buffer **copy,
                    const struct image_header *header, int eighths, struct image *image,
                    struct error *err);

/* The reader keeps its worker until it is closed. */
struct frame_reader *sandbox_open_frames(const struct codec_env *env, struct file file,
                                         struct buffer **copy, const struct image_header *header,
                                         struct error *err);

bool sandbox_encode(const struct codec_env *env, const struct codec *codec,
                    const struct image *image, const struct encode_options *options,
                    struct file *file, struct error *err);
