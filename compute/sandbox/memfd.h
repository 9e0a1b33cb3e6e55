/*
 * The memory that the daemon shares with a worker. New pages cost more than the rest of a call, so
 * memfds are reused. They have held other clients' pictures, so one is given out only once no
 * worker can reach it any more, and with every byte overwritten. Any thread may call.
 */
#pragma once

#include "compute/base/image.h"

/* Zeros. */
struct buffer *memfd_for_output(struct buffer_pool *pool, size_t size, struct error *err);

/* A copy: the image's rows without gaps, unless it is NULL, and then the parts. */
struct buffer *memfd_for_input(struct buffer_pool *pool, const struct image *image,
                               const struct bytes *parts, int count, struct error *err);

/* Only so many bytes at each end of a file. No pages lie between, so discard it after use. */
struct buffer *memfd_for_ends(struct buffer_pool *pool, struct bytes file, size_t end_bytes,
                              struct error *err);

/* Releases it, and keeps it from being reused. */
void memfd_discard(struct buffer *buffer);

/* A descriptor to send to a worker and then close, or -1. No holder can resize the memfd. */
int memfd_lend(const struct buffer *buffer, bool is_writable, struct error *err);

/*
 * Whether every lent descriptor and every mapping of one is gone, in all processes. If so, only
 * the daemon can change the buffer. It cannot be lent again before it has been released.
 */
bool memfd_reclaim(struct buffer *buffer);

/* For the worker. It outlives the descriptor. Unless it is shared, writes stay in this process. */
struct buffer *memfd_map(struct buffer_pool *pool, int fd, size_t size, bool is_shared,
                         struct error *err);
