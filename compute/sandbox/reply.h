/* Checking what a worker sends back. A file may have taken the worker over, so nothing is believed.
 */
#pragma once

#include "compute/sandbox/protocol.h"

/* What holds for any reply. Its parts may have `most_bytes` together. */
bool reply_check(const struct worker_reply *reply, const struct codec *codec, size_t most_bytes,
                 struct error *err);

/* The error of a checked reply that failed. */
void reply_explain(const struct worker_reply *reply, const struct codec *codec, struct error *err);

/* Fills in a header whose `codec` is set, with references of its own to the parts. */
bool reply_to_header(const struct codec_env *env, const struct worker_reply *reply,
                     struct buffer *const parts[WORKER_PARTS], size_t file_bytes,
                     struct image_header *header, struct error *err);

#define fail_nonsense(err, codec)                                                                  \
    fail(err, ERR_DAMAGED_IMAGE, "the %s codec gave an answer that makes no sense for this image", \
         (codec)->name)
