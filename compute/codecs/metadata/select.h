/* Which of an input's metadata go into an answer, whatever the two formats are. */
#pragma once

#include "compute/codecs/codec.h"

enum metadata_choice { METADATA_NONE, METADATA_COPYRIGHT, METADATA_ALL };

/* What they will travel with. */
struct metadata_target {
    const struct codec *format;
    struct shape shape;
    struct resolution resolution;
    bool is_srgb;
};

/*
 * Fills in `chosen`, which is taken from env->quota; release it even after a failure. A block that
 * is too large for the format is cut down to its credits, or left out, with a warning.
 */
bool metadata_select(const struct codec_env *env, const struct metadata *input,
                     enum metadata_choice choice, const struct metadata_target *target,
                     struct metadata *chosen, struct error *err);
