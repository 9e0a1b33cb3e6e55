/* An operation that no client names: it makes one of the pictures in an OpenRaster file. */
#pragma once

#include "compute/plan/op.h"

/* The current picture, on which the stack is laid, gives way to `source` as RGBA in its profile. */
struct layer_file {
    struct image_ref source;
    enum layer_file_kind {
        LAYER_FILE_WHOLE,
        LAYER_FILE_IF_PAINTED, /* No picture for a blank canvas of the current one's size. */
        LAYER_FILE_THUMBNAIL,
    } kind;
};

extern const struct op op_layer_file;
