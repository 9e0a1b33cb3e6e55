/* Reading the header of a VP8 key frame: RFC 6386, sections 9 and 19. */
#pragma once

#include "compute/codecs/vp8/bool_reader.h"
#include "kernels/maths/vp8_decode.h"
#include "kernels/maths/vp8_tokens.h"

#define VP8_MOST_PARTITIONS 8

/* It points into the file. */
struct vp8_header {
    struct vp8_read_frame frame;
    struct vp8_probabilities probabilities;
    struct bool_reader modes, tokens[VP8_MOST_PARTITIONS];
    int partition_count;
};

/* False unless it is a regular key frame of that shape. */
bool vp8_read_header(struct bytes data, struct shape shape, struct vp8_header *header);
