#include "compute/store/store_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "compute/store/records.h"

#define FILE_NAME "images.db"
#define LOG_NAME FILE_NAME "-wal"
#define NEW_NAME FILE_NAME ".new"

static const char *const file_names[] = {FILE_NAME, LOG_NAME, FILE_NAME "-shm"};

#define fail_system(err, what) fail(err, ERR_INTERNAL, "cannot %s: %s", what, strerror(errno))

/* -1 if there is no such file. */
static off_t size_of(const struct store_dir *dir, const char *name)
{
    struct stat status;
    return fstatat(dir->fd, name, &status, 0) == 0 ? status.st_size : -1;
}

static bool sync_and_close(int fd)
{
    bool ok = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return ok;
}

/* As mkdir -p. Each new folder's entry is synced, since the images will depend on it. */
static bool make_folders(const char *path)
{
    for (size_t end = 0; path[end];) {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        char part[PATH_MAX], parent[PATH_MAX + sizeof "/.."];
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        snprintf(parent, sizeof parent, "%s/..", part);
        if (access(part, F_OK) != 0 &&
            (mkdir(part, 0700) != 0 || !sync_and_close(open(parent, O_RDONLY | O_CLOEXEC))))
            return false;
    }
    return true;
}

static bool open_folder(struct store_dir *dir, const char *path, enum store_dir_use use,
                        struct error *err)
{
    if (use == STORE_DIR_SERVE && !make_folders(path))
        return fail_system(err, "make the folder");
    dir->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir->fd < 0)
        return fail_system(err, "open the folder");
    /* SQLite would take a path that begins with "file:" for a URI. */
    if (asprintf(&dir->file, "%s%s/" FILE_NAME, *path == '/' ? "" : "./", path) < 0) {
        dir->file = NULL;
        return fail_no_memory(err);
    }
    if (use == STORE_DIR_READ || flock(dir->fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return fail_system(err, "lock the folder");
    return fail(err, ERR_OVERLOADED, "the folder is in use by another rasterd; %s",
                use == STORE_DIR_SERVE ? "each daemon needs one of its own"
                                       : "stop that, or send it DELETE /v1/images/{group}");
}

/* It gets its name only once it is whole, so a file of that name is never a new one. */
static bool create_file(const struct store_dir *dir, struct error *err)
{
    int fd = openat(dir->fd, NEW_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_system(err, "write in the folder");
    char path[PATH_MAX + sizeof NEW_NAME];
    snprintf(path, sizeof path, "%s.new", dir->file);
    struct database database;
    bool is_written = database_open(&database, path, err) && records_create(&database, err);
    database_close(&database);
    bool is_synced = sync_and_close(fd);
    return is_written && ((is_synced && renameat(dir->fd, NEW_NAME, dir->fd, FILE_NAME) == 0 &&
                           fsync(dir->fd) == 0) ||
                          fail_system(err, "create the store"));
}

/* SQLite takes an empty file for a new database, and deletes its log. */
static bool find_file(const struct store_dir *dir, enum store_dir_use use, struct error *err)
{
    off_t size = size_of(dir, FILE_NAME);
    if (size < 0 && errno != ENOENT)
        return fail_system(err, "read " FILE_NAME);
    if (size >= 0)
        return size >= STORE_PAGE_BYTES || fail_damaged_store(err, FILE_NAME " is cut short");
    if (size_of(dir, LOG_NAME) > 0)
        return fail_damaged_store(err, FILE_NAME " is missing, though its log is there");
    return use == STORE_DIR_SERVE ? create_file(dir, err)
                                  : fail(err, ERR_NOT_FOUND, "the folder holds no store");
}

static int is_foreign(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return strncmp(name, FILE_NAME, strlen(FILE_NAME)) != 0 && strcmp(name, ".") != 0 &&
           strcmp(name, "..") != 0 && strcmp(name, "lost+found") != 0;
}

/* A folder that serves others too, such as /tmp, keeps its mode. */
static void make_private(const struct store_dir *dir, const char *path)
{
    for (int i = 0; i < COUNT_OF(file_names); i++)
        fchmodat(dir->fd, file_names[i], 0600, 0);
    struct stat status;
    if (fstat(dir->fd, &status) != 0 || !(status.st_mode & 077))
        return;
    struct dirent **entries = NULL;
    int count = scandirat(dir->fd, ".", &entries, is_foreign, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (count != 0 || fchmod(dir->fd, 0700) != 0)
        log_warning("store-dir %s is open to other users; give the store a folder of its own",
                    path);
}

static bool open_file(const struct store_dir *dir, struct database *database, struct error *err)
{
    bool has_log = size_of(dir, LOG_NAME) >= 0;
    if (!database_open(database, dir->file, err))
        return false;
    database_keep_log(database, has_log);
    if (!records_check(database, err))
        return false;
    database_keep_log(database, false);
    return true;
}

bool store_dir_open(struct store_dir *dir, const char *path, enum store_dir_use use,
                    struct database *database, struct error *err)
{
    *dir = (struct store_dir){.fd = -1};
    *database = (struct database){0};
    if (!open_folder(dir, path, use, err) || !find_file(dir, use, err) ||
        !open_file(dir, database, err)) {
        char context[256];
        snprintf(context, sizeof context, "store-dir %s", path);
        error_add_context(err, context);
        return false;
    }
    if (use == STORE_DIR_SERVE)
        make_private(dir, path);
    return true;
}

void store_dir_close(struct store_dir *dir)
{
    if (dir->fd >= 0)
        close(dir->fd);
    free(dir->file);
}

size_t store_dir_bytes(const struct store_dir *dir)
{
    size_t bytes = 0;
    for (int i = 0; i < COUNT_OF(file_names); i++) {
        off_t size = size_of(dir, file_names[i]);
        bytes += size > 0 ? (size_t)size : 0;
    }
    return bytes;
}
