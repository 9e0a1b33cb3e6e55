/*
 * Gives the store's files a bad disk. DISK_SHIM names a folder, whose file "rules" is read at every
 * call: the numbers of struct rules, in order. While a call is held, the file "held" is there.
 * After each sync of a file, "synced/" has a copy of it: what a power cut would leave.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define STORE_FILE "images.db"
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

struct rules {
    long seed;
    long kill_at;                       /* The write or sync, from 1, that ends the process. */
    long failing_writes, failing_syncs; /* In a thousand. */
    long capacity;                      /* For the file and its log together; 0 for any. */
    long holds_syncs, holds_reads;
};

struct call {
    struct rules rules;
    char path[PATH_MAX];
};

static atomic_long calls;

static const char *in_folder(const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", getenv("DISK_SHIM"), name);
    return path;
}

static struct rules read_rules(void)
{
    char path[PATH_MAX], text[256] = "", *at = text;
    int fd = open(in_folder("rules", path), O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, text, sizeof text - 1);
        close(fd);
    }
    long numbers[7];
    for (int i = 0; i < 7; i++)
        numbers[i] = strtol(at, &at, 10);
    return (struct rules){numbers[0], numbers[1], numbers[2], numbers[3],
                          numbers[4], numbers[5], numbers[6]};
}

/* False unless it is the database or its log. */
static bool begin(int fd, struct call *call)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    memset(call->path, 0, sizeof call->path);
    const char *name = readlink(link, call->path, sizeof call->path - 1) > 0
                           ? strstr(call->path, "/" STORE_FILE)
                           : NULL;
    if (!name || (strcmp(name + 1, STORE_FILE) != 0 && strcmp(name + 1, STORE_FILE "-wal") != 0))
        return false;
    int before = errno;
    call->rules = read_rules();
    errno = before;
    return true;
}

static void hold(bool is_sync)
{
    char path[PATH_MAX];
    close(open(in_folder("held", path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    while (is_sync ? read_rules().holds_syncs : read_rules().holds_reads)
        usleep(2000);
    unlink(path);
}

static unsigned long draw(const struct rules *rules, long number)
{
    unsigned long mixed = (unsigned long)(rules->seed * 7919 + number) * 0x9e3779b97f4a7c15UL;
    return ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9UL) >> 33;
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static bool lacks_room(const struct call *call, off_t end)
{
    char other[PATH_MAX + 4];
    const char *suffix = strstr(call->path, STORE_FILE "-wal") ? "" : "-wal";
    int length = (int)(strstr(call->path, "/" STORE_FILE) - call->path);
    snprintf(other, sizeof other, "%.*s/" STORE_FILE "%s", length, call->path, suffix);
    return call->rules.capacity && end > size_of(call->path) &&
           end + size_of(other) > call->rules.capacity;
}

/* A write that fails or is killed has done a part of its work. */
ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    struct call call;
    if (!begin(fd, &call))
        return REAL(pwrite64)(fd, buf, n, offset);
    if (lacks_room(&call, offset + (off_t)n)) {
        errno = ENOSPC;
        return -1;
    }
    long number = call.rules.seed ? ++calls : -1;
    unsigned long dice = draw(&call.rules, number);
    if (number != call.rules.kill_at && (long)(dice % 1000) >= call.rules.failing_writes)
        return REAL(pwrite64)(fd, buf, n, offset);
    REAL(pwrite64)(fd, buf, dice / 1000 % n, offset);
    if (number == call.rules.kill_at)
        kill(getpid(), SIGKILL);
    errno = dice / 1000 % 2 ? EIO : ENOSPC;
    return -1;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    struct call call;
    if (begin(fd, &call) && call.rules.holds_reads)
        hold(false);
    return REAL(pread64)(fd, buf, nbytes, offset);
}

int posix_fallocate64(int fd, off64_t offset, off64_t len)
{
    struct call call;
    return begin(fd, &call) && lacks_room(&call, offset + len)
               ? ENOSPC
               : REAL(posix_fallocate64)(fd, offset, len);
}

/* Through the caller's descriptor, since closing another would drop SQLite's locks. */
static void keep_copy(int fd, const char *path)
{
    char draft[PATH_MAX], name[64], copy[PATH_MAX];
    int to = open(in_folder("synced/draft", draft), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (to < 0)
        return;
    for (off_t offset = 0; sendfile(to, fd, &offset, INT_MAX) > 0;)
        continue;
    close(to);
    snprintf(name, sizeof name, "synced%s", strrchr(path, '/'));
    rename(draft, in_folder(name, copy));
}

/* The real call is left out: no test cuts the real power. */
int fdatasync(int fildes)
{
    struct call call;
    if (!begin(fildes, &call))
        return REAL(fdatasync)(fildes);
    if (call.rules.holds_syncs)
        hold(true);
    long number = call.rules.seed ? ++calls : -1;
    if (number == call.rules.kill_at)
        kill(getpid(), SIGKILL);
    if ((long)(draw(&call.rules, number) % 1000) < call.rules.failing_syncs) {
        errno = EIO;
        return -1;
    }
    keep_copy(fildes, call.path);
    return 0;
}

int fsync(int fd)
{
    struct call call;
    return begin(fd, &call) ? fdatasync(fd) : REAL(fsync)(fd);
}
