#include "compute/sandbox/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2 * MIB)
/* A huge page takes as long to make and free as this many bytes of small ones. */
#define HUGE_FROM_BYTES (256 * KIB)
#define ADVICE_COLLAPSE 25 /* MADV_COLLAPSE, which glibc 2.36 does not name. */

/* Whole pages, since a mapping also reaches what lies between a file's end and its page's. */
static size_t file_bytes(size_t size)
{
    size_t page = size >= HUGE_FROM_BYTES ? HUGE_PAGE_BYTES : (size_t)getpagesize();
    return round_up(size + BUFFER_SLACK, page);
}

/* At an address that suits huge pages. NULL on failure. */
static uint8_t *map(int fd, size_t bytes, int flags)
{
    uint8_t *start = NULL;
    if (bytes >= HUGE_PAGE_BYTES) {
        uint8_t *room =
            mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (room == MAP_FAILED)
            return NULL;
        start = align_up(room, HUGE_PAGE_BYTES);
        if (start > room)
            munmap(room, (size_t)(start - room));
        munmap(start + bytes, HUGE_PAGE_BYTES - (size_t)(start - room));
    }
    void *data = mmap(start, bytes, PROT_READ | PROT_WRITE, flags | (start ? MAP_FIXED : 0), fd, 0);
    if (data == MAP_FAILED && start)
        munmap(start, bytes);
    return data == MAP_FAILED ? NULL : data;
}

static void give_up(int fd, struct error *err)
{
    set_error(err, ERR_OVERLOADED, "cannot share memory with a worker: %s", strerrordesc_np(errno));
    if (fd >= 0)
        close(fd);
}

static struct buffer *sized(struct buffer *buffer, size_t size)
{
    if (buffer)
        buffer->size = size;
    return buffer;
}

/* Zeros that have no pages yet. */
static struct buffer *create_sparse(struct buffer_pool *pool, size_t size, struct error *err)
{
    size_t bytes = file_bytes(size);
    int fd = memfd_create("rasterd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool ok = fd >= 0 && ftruncate(fd, (off_t)bytes) == 0 &&
              fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0;
    uint8_t *data = ok ? map(fd, bytes, MAP_SHARED) : NULL;
    if (!data) {
        give_up(fd, err);
        return NULL;
    }
    return sized(buffer_of_mapping(pool, data, bytes - BUFFER_SLACK, fd, err), size);
}

/*
 * Small pages cost ten times as much as huge ones, but shared memory gets those only by asking to
 * have it collapsed, which takes Linux 6.1 and a page in each.
 */
static struct buffer *create(struct buffer_pool *pool, size_t size, struct error *err)
{
    struct buffer *buffer = create_sparse(pool, size, err);
    if (buffer && size >= HUGE_FROM_BYTES) {
        for (size_t at = 0; at < file_bytes(size); at += HUGE_PAGE_BYTES)
            buffer->data[at] = 0;
        madvise(buffer->data, file_bytes(size), ADVICE_COLLAPSE);
    }
    return buffer;
}

/*
 * Opening the memfd anew makes an open file with rights of its own. The kernel keeps that file's
 * lock for as long as any descriptor or mapping of it exists, and a worker may not call flock().
 */
int memfd_lend(const struct buffer *buffer, bool is_writable, struct error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", buffer->memfd);
    int fd = open(path, (is_writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0)
        return fd;
    give_up(fd, err);
    return -1;
}

static bool is_lent(const struct buffer *buffer)
{
    return flock(buffer->memfd, LOCK_EX | LOCK_NB) != 0 || flock(buffer->memfd, LOCK_UN) != 0;
}

bool memfd_reclaim(struct buffer *buffer)
{
    bool is_back = !is_lent(buffer);
    buffer_close_surplus_memfd(buffer);
    return is_back;
}

void memfd_discard(struct buffer *buffer)
{
    buffer_close_memfd(buffer);
    buffer_release(buffer);
}

/* Zeros follow the first `written` bytes, which the caller must fill, up to the memfd's end. */
static struct buffer *take(struct buffer_pool *pool, size_t size, size_t written, struct error *err)
{
    for (struct buffer *idle; (idle = buffer_reuse_memfd(pool, file_bytes(size) - BUFFER_SLACK));) {
        if (!is_lent(idle)) {
            memset(idle->data + written, 0, idle->capacity + BUFFER_SLACK - written);
            return sized(idle, size);
        }
        memfd_discard(idle);
    }
    return create(pool, size, err);
}

struct buffer *memfd_for_output(struct buffer_pool *pool, size_t size, struct error *err)
{
    return take(pool, size, 0, err);
}

struct buffer *memfd_for_input(struct buffer_pool *pool, const struct image *image,
                               const struct bytes *parts, int count, struct error *err)
{
    size_t pixels = image ? shape_bytes(image->shape) : 0, size = pixels;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    struct buffer *buffer = take(pool, size, size, err);
    if (!buffer)
        return NULL;
    if (image)
        copy_rows(buffer->data, shape_row_bytes(image->shape), image->pixels, image->stride,
                  shape_row_bytes(image->shape), image->shape.height);
    uint8_t *at = buffer->data + pixels;
    for (int i = 0; i < count; i++)
        at = parts[i].size ? mempcpy(at, parts[i].data, parts[i].size) : at;
    return buffer;
}

struct buffer *memfd_for_ends(struct buffer_pool *pool, struct bytes file, size_t end_bytes,
                              struct error *err)
{
    struct buffer *ends = create_sparse(pool, file.size, err);
    size_t tail = file.size - end_bytes;
    if (!ends ||
        (pwrite(ends->memfd, file.data, end_bytes, 0) == (ssize_t)end_bytes &&
         pwrite(ends->memfd, file.data + tail, end_bytes, (off_t)tail) == (ssize_t)end_bytes))
        return ends;
    give_up(-1, err);
    memfd_discard(ends);
    return NULL;
}

struct buffer *memfd_map(struct buffer_pool *pool, int fd, size_t size, bool is_shared,
                         struct error *err)
{
    uint8_t *data = map(fd, file_bytes(size), is_shared ? MAP_SHARED : MAP_PRIVATE);
    if (!data) {
        (void)fail_no_memory(err);
        return NULL;
    }
    return sized(buffer_of_mapping(pool, data, file_bytes(size) - BUFFER_SLACK, -1, err), size);
}
