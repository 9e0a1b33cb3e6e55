#include "api/origin/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compute/base/thread.h"
#include "compute/base/uncached_copy.h"

#define MAX_READERS 16
#define BLOCK_BYTES (128 * KIB)
#define MEMORY_RETRY_MICROSECONDS 2000
#define LINK_SIZE 32

struct folder {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct link waiting;
    int unfinished; /* Fetches that wait or are being read. */
    bool is_closing;
    pthread_t readers[MAX_READERS];
    int reader_count;
};

static bool fail_to_read(struct fetch *fetch, const char *why)
{
    return fail(&fetch->err, ERR_ORIGIN_FAILED, "the source \"%s\" cannot be read: %s",
                fetch->location.source->name, why);
}

static const char *link_to(int fd, char link[LINK_SIZE])
{
    snprintf(link, LINK_SIZE, "/proc/self/fd/%d", fd);
    return link;
}

/*
 * Asks the kernel where the two descriptors lead, so no link can be changed after the check.
 * openat2() would refuse absolute links that stay inside, and service managers and sandboxes
 * turn it off.
 */
static bool lies_under(int file, int folder)
{
    char link[LINK_SIZE], inner[PATH_MAX], outer[PATH_MAX];
    ssize_t inner_length = readlink(link_to(file, link), inner, sizeof inner);
    ssize_t length = readlink(link_to(folder, link), outer, sizeof outer);
    bool is_root = length == 1;
    return length > 0 && inner_length > length && memcmp(inner, outer, (size_t)length) == 0 &&
           (is_root || inner[length] == '/');
}

/*
 * A descriptor that only names the file: a device or a pipe is never opened. The folder is looked
 * up each time, since a deployment may replace it. -1 after an error.
 */
static int find_file(struct fetch *fetch, struct stat *status)
{
    const struct picture_source *source = fetch->location.source;
    int folder = open(source->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        fail_to_read(fetch, strerror(errno));
        return -1;
    }
    int file = openat(folder, fetch->location.path, O_PATH | O_CLOEXEC), why = errno;
    if (file < 0 && why != ENOENT && why != ENOTDIR && why != ELOOP && why != ENAMETOOLONG) {
        fail_to_read(fetch, strerror(why));
    } else if (file < 0) {
        fail_no_such_file(source, &fetch->err);
    } else if (fstat(file, status) != 0 || !S_ISREG(status->st_mode) || !lies_under(file, folder)) {
        fail_no_such_file(source, &fetch->err);
        close(file);
        file = -1;
    }
    close(folder);
    return file;
}

/* A browser does not ask again after a 503, so a burst of large files waits for memory. */
static bool await_room(struct fetch *fetch, size_t size)
{
    while (!fetch_make_room(fetch, size)) {
        if (fetch->err.code != ERR_OVERLOADED || !fetch_may_go_on(fetch, clock_now()))
            return false;
        usleep(MEMORY_RETRY_MICROSECONDS);
    }
    return true;
}

/* Through a block that stays in the cache, this takes 30% less time than reading in place. */
static bool read_all(struct fetch *fetch, int fd, size_t size)
{
    _Alignas(64) uint8_t block[BLOCK_BYTES];
    for (struct buffer *file = fetch->file; file->size < size;) {
        ssize_t count = read(fd, block, min_size(size - file->size, sizeof block));
        if (count <= 0)
            return fail_to_read(fetch, count ? strerror(errno) : "the file was cut meanwhile");
        copy_uncached(file->data + file->size, (struct bytes){block, (size_t)count});
        file->size += (size_t)count;
        if (file->size < size && !fetch_may_go_on(fetch, clock_now()))
            return false;
    }
    return true;
}

static void read_found(struct fetch *fetch, int found, size_t size)
{
    char link[LINK_SIZE];
    int fd = open(link_to(found, link), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail_to_read(fetch, strerror(errno));
        return;
    }
    if (await_room(fetch, size))
        read_all(fetch, fd, size);
    close(fd);
}

static void read_file(struct fetch *fetch)
{
    struct stat status;
    int found = fetch_may_go_on(fetch, clock_now()) ? find_file(fetch, &status) : -1;
    if (found < 0)
        return;
    /* No inode number, so that copies of the folder agree. */
    size_t size = (size_t)status.st_size;
    snprintf(fetch->validator, VALIDATOR_SIZE, "%c%zx.%lx.%lx", VALIDATOR_STATUS, size,
             (unsigned long)status.st_mtim.tv_sec, (unsigned long)status.st_mtim.tv_nsec);
    fetch->modified = status.st_mtim.tv_sec;
    if (!fetch_is_known(fetch) && size && fetch_check_size(fetch, size))
        read_found(fetch, found, size);
    close(found);
}

static void *run_reader(void *argument)
{
    struct folder *folder = argument;
    pthread_mutex_lock(&folder->lock);
    while (!folder->is_closing || !list_is_empty(&folder->waiting)) {
        if (list_is_empty(&folder->waiting)) {
            pthread_cond_wait(&folder->has_work, &folder->lock);
            continue;
        }
        struct fetch *fetch = CONTAINER_OF(folder->waiting.next, struct fetch, link);
        list_remove(&fetch->link);
        pthread_mutex_unlock(&folder->lock);
        read_file(fetch);
        fetch_finish(fetch);
        pthread_mutex_lock(&folder->lock);
        folder->unfinished--;
    }
    pthread_mutex_unlock(&folder->lock);
    return NULL;
}

struct folder *folder_open(void)
{
    struct folder *folder = malloc(sizeof *folder);
    if (folder) {
        *folder = (struct folder){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
        list_init(&folder->waiting);
    }
    return folder;
}

void folder_read(struct folder *folder, struct fetch *fetch)
{
    struct error err = {ERR_NONE};
    pthread_mutex_lock(&folder->lock);
    if (folder->unfinished >= folder->reader_count && folder->reader_count < MAX_READERS &&
        thread_start(&folder->readers[folder->reader_count], "folder", run_reader, folder, &err))
        folder->reader_count++;
    bool has_reader = folder->reader_count > 0;
    if (has_reader) {
        folder->unfinished++;
        list_append(&folder->waiting, &fetch->link);
    }
    pthread_mutex_unlock(&folder->lock);
    if (has_reader) {
        pthread_cond_signal(&folder->has_work);
    } else {
        fetch->err = err;
        fetch_finish(fetch);
    }
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    pthread_mutex_lock(&folder->lock);
    folder->is_closing = true;
    pthread_cond_broadcast(&folder->has_work);
    pthread_mutex_unlock(&folder->lock);
    for (int i = 0; i < folder->reader_count; i++)
        pthread_join(folder->readers[i], NULL);
    free(folder);
}
