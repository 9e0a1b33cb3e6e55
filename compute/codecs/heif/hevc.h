/* What an HEVC stream (ITU-T H.265) says of itself ahead of its pictures. */
#pragma once

#include "compute/base/error.h"
#include "compute/codecs/heif/layout.h"

#define HEVC_MAX_PARAMETER_SETS 16

/* By the numbers of ITU-T H.273. */
struct hevc_color {
    int primaries, transfer, matrix;
    bool is_full_range;
};

struct hevc_sequence {
    struct hevc_format format;
    struct rect window; /* The part of a frame that is shown. */
    struct hevc_color color;
};

/* An hvcC property. */
struct hevc_config {
    struct hevc_sequence sequence;
    int length_bytes; /* Of the field before each NAL unit of an item. */
    struct bytes parameter_sets[HEVC_MAX_PARAMETER_SETS];
    int parameter_set_count;
};

bool hevc_read_config(struct bytes body, struct hevc_config *config, struct error *err);

/* Memory and work are reckoned from the first sequence, so any other must have frames like its. */
bool hevc_check_alike(const struct hevc_sequence *first, const struct hevc_sequence *other,
                      struct error *err);

/* Passes every NAL unit but a sequence parameter set whose frames are unlike those. */
bool hevc_check_unit(const struct hevc_sequence *first, struct bytes unit, struct error *err);
