/*
 * The memory that the daemon shares with a worker. Each memfd is new and serves one call, since a
 * pooled buffer still holds other clients' pixels. Each has BUFFER_SLACK bytes after its size.
 */
#pragma once

#include "compute/base/image.h"

/* Zeros that can be written but not resized. Both of these give -1 on failure. */
int memfd_for_output(size_t size, struct error *err);

/* A copy that cannot change: the image's rows without gaps, unless it is NULL, and then the parts.
 */
int memfd_for_input(const struct image *image, const struct bytes *parts, int count,
                    struct error *err);

/* Likewise of a file, but of only so many bytes at each end. Zeros lie between them. */
int memfd_for_ends(struct bytes file, size_t end_bytes, struct error *err);

/* Ends all writing. False if some process still has a mapping that it could write through. */
bool memfd_freeze(int fd);

/* A buffer that outlives the descriptor. Unless it is shared, writes to it stay in this process. */
struct buffer *memfd_map(struct buffer_pool *pool, int fd, size_t size, bool is_shared,
                         struct error *err);
