/* NPY files of several images. */
#pragma once

#include "compute/codecs/codec.h"

/* What comes before the bare samples of `count` images, which lie along a new first axis. */
struct buffer *npy_stack_header(struct buffer_pool *pool, struct shape shape, enum axes layout,
                                int count, struct error *err);
