#include "compute/sandbox/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int give_up(int fd, struct error *err)
{
    set_error(err, ERR_OVERLOADED, "cannot share memory with a worker: %s", strerrordesc_np(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

int memfd_for_output(size_t size, struct error *err)
{
    int fd = memfd_create("rasterd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool ok = fd >= 0 && ftruncate(fd, (off_t)(size + BUFFER_SLACK)) == 0 &&
              fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0;
    return ok ? fd : give_up(fd, err);
}

bool memfd_freeze(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) == 0;
}

static bool append(int fd, struct bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = write(fd, bytes.data + done, bytes.size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

int memfd_of_bytes(struct bytes bytes, struct error *err)
{
    int fd = memfd_for_output(bytes.size, err);
    return fd < 0 || (append(fd, bytes) && memfd_freeze(fd)) ? fd : give_up(fd, err);
}

int memfd_of_image(const struct image *image, const struct bytes *parts, int count,
                   struct error *err)
{
    size_t pixels = shape_bytes(image->shape), size = pixels;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    int fd = memfd_for_output(size, err);
    if (fd < 0)
        return -1;
    size_t run =
        image->stride == shape_row_bytes(image->shape) ? pixels : shape_row_bytes(image->shape);
    bool ok = true;
    for (size_t i = 0; ok && i < pixels / run; i++)
        ok = append(fd, (struct bytes){image->pixels + i * image->stride, run});
    for (int i = 0; ok && i < count; i++)
        ok = append(fd, parts[i]);
    return ok && memfd_freeze(fd) ? fd : give_up(fd, err);
}

struct buffer *memfd_map(struct buffer_pool *pool, int fd, size_t size, bool is_shared,
                         struct error *err)
{
    void *data = mmap(NULL, size + BUFFER_SLACK, PROT_READ | PROT_WRITE,
                      is_shared ? MAP_SHARED : MAP_PRIVATE, fd, 0);
    if (data != MAP_FAILED)
        return buffer_of_mapping(pool, data, size, err);
    (void)fail_no_memory(err);
    return NULL;
}
