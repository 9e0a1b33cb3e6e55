#include "compute/sandbox/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2 * MIB)
/* A huge page takes as long to make and free as this many bytes of small ones. */
#define HUGE_FROM_BYTES (256 * KIB)
#define ADVICE_COLLAPSE 25 /* MADV_COLLAPSE, which glibc 2.36 does not name. */

static size_t file_bytes(size_t size)
{
    return round_up(size + BUFFER_SLACK, size >= HUGE_FROM_BYTES ? HUGE_PAGE_BYTES : 1);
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

static int give_up(int fd, struct error *err)
{
    set_error(err, ERR_OVERLOADED, "cannot share memory with a worker: %s", strerrordesc_np(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static int create_sparse(size_t bytes, struct error *err)
{
    int fd = memfd_create("rasterd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)bytes) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return give_up(fd, err);
    return fd;
}

/*
 * Makes a memfd of zeros and maps it. Small pages cost ten times as much as huge ones, but shared
 * memory gets those only by asking to have it collapsed, which takes Linux 6.1 and a page in each.
 */
static int create(size_t bytes, uint8_t **data, struct error *err)
{
    int fd = create_sparse(bytes, err);
    if (fd < 0)
        return -1;
    *data = map(fd, bytes, MAP_SHARED);
    if (!*data)
        return give_up(fd, err);
    if (bytes >= HUGE_PAGE_BYTES) {
        for (size_t at = 0; at < bytes; at += HUGE_PAGE_BYTES)
            (*data)[at] = 0;
        madvise(*data, bytes, ADVICE_COLLAPSE);
    }
    return fd;
}

int memfd_for_output(size_t size, struct error *err)
{
    uint8_t *data;
    int fd = create(file_bytes(size), &data, err);
    if (fd >= 0)
        munmap(data, file_bytes(size));
    return fd;
}

int memfd_for_input(const struct image *image, const struct bytes *parts, int count,
                    struct error *err)
{
    size_t pixels = image ? shape_bytes(image->shape) : 0, size = pixels;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    uint8_t *data;
    int fd = create(file_bytes(size), &data, err);
    if (fd < 0)
        return -1;
    if (image)
        copy_rows(data, shape_row_bytes(image->shape), image->pixels, image->stride,
                  shape_row_bytes(image->shape), image->shape.height);
    uint8_t *at = data + pixels;
    for (int i = 0; i < count; i++)
        at = parts[i].size ? mempcpy(at, parts[i].data, parts[i].size) : at;
    munmap(data, file_bytes(size));
    return memfd_freeze(fd) ? fd : give_up(fd, err);
}

int memfd_for_ends(struct bytes file, size_t end_bytes, struct error *err)
{
    int fd = create_sparse(file_bytes(file.size), err);
    if (fd < 0)
        return -1;
    size_t tail = file.size - end_bytes;
    bool ok = pwrite(fd, file.data, end_bytes, 0) == (ssize_t)end_bytes &&
              pwrite(fd, file.data + tail, end_bytes, (off_t)tail) == (ssize_t)end_bytes;
    return ok && memfd_freeze(fd) ? fd : give_up(fd, err);
}

bool memfd_freeze(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) == 0;
}

struct buffer *memfd_map(struct buffer_pool *pool, int fd, size_t size, bool is_shared,
                         struct error *err)
{
    uint8_t *data = map(fd, file_bytes(size), is_shared ? MAP_SHARED : MAP_PRIVATE);
    if (!data) {
        (void)fail_no_memory(err);
        return NULL;
    }
    struct buffer *buffer = buffer_of_mapping(pool, data, file_bytes(size) - BUFFER_SLACK, err);
    if (buffer)
        buffer->size = size;
    return buffer;
}
