#include "compute/sandbox/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MILLISECONDS 5 /* Between two looks at the deadline. */
#define TEAMS 3             /* OpenMP's, and a library's own for colour and for alpha. */

/* A sanitizer maps memory of its own as it goes, and holds back what has been freed. */
#ifdef RASTERD_SANITIZED
#define SANITIZER_BYTES (2 * GIB)
#else
#define SANITIZER_BYTES 0
#endif

/* The rest of the daemon's environment may hold tokens and keys. */
static const char *const passed_on[] = {
    "FONTCONFIG_FILE=",  "FONTCONFIG_PATH=", "HOME=",         "LD_LIBRARY_PATH=", "XDG_CACHE_HOME=",
    "XDG_DATA_DIRS=",    "XDG_DATA_HOME=",   "ASAN_OPTIONS=", "TSAN_OPTIONS=",    "UBSAN_OPTIONS=",
    "OMP_THREAD_LIMIT=",
};

/* Returns an errno, or 0. */
static int spawn(const char *program, int socket, pid_t *pid)
{
    char *arguments[] = {(char *)program, NULL};
    /* A worker returns its heap after each job, and takes it back far faster in huge pages. */
    char *variables[COUNT_OF(passed_on) + 3] = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
                                                "OMP_WAIT_POLICY=passive"};
    int count = 2;
    for (char **variable = environ; *variable; variable++)
        for (int i = 0; i < COUNT_OF(passed_on) && count < COUNT_OF(variables) - 1; i++)
            if (strncmp(*variable, passed_on[i], strlen(passed_on[i])) == 0)
                variables[count++] = *variable;

    /* In a process group of its own, it outlasts a Ctrl-C while the daemon finishes its jobs. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    /* It would otherwise ignore what the daemon does, such as SIGQUIT under a shell's `&`. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    if (!code)
        code = posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_SOCKET + 1);
    if (!code)
        code = posix_spawn(pid, program, &actions, &attributes, arguments, variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

struct child *child_start(const char *program, struct error *err)
{
    struct child *child = calloc(1, sizeof *child);
    int ends[2], code;
    if (child && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        child->socket = ends[0];
        code = spawn(program, ends[1], &child->pid);
        close(ends[1]);
        if (!code)
            return child;
        close(ends[0]);
    } else {
        code = errno;
    }
    free(child);
    set_error(err, ERR_OVERLOADED, "cannot start " WORKER_PROGRAM ": %s", strerrordesc_np(code));
    return NULL;
}

bool child_await_greeting(struct child *child, const struct deadline *deadline, struct error *err)
{
    if (child->greeting.protocol)
        return true;
    if (!child_receive(child, &child->greeting, sizeof child->greeting, deadline, err))
        return false;
    return child->greeting.protocol == WORKER_PROTOCOL ||
           fail(err, ERR_OVERLOADED, WORKER_PROGRAM " is from another build than the daemon");
}

bool child_is_sound(const struct child *child)
{
    struct pollfd event = {child->socket, child->greeting.protocol ? POLLIN : 0};
    return poll(&event, 1, 0) == 0;
}

static bool fail_gone(struct child *child, struct error *err)
{
    child->is_gone = true;
    return fail(err, ERR_OVERLOADED, WORKER_PROGRAM " has ended");
}

bool child_limit_memory(struct child *child, size_t bytes, int threads, struct error *err)
{
    child->most_threads = max_int(child->most_threads, threads);
    size_t stacks = TEAMS * (size_t)child->most_threads * WORKER_STACK_BYTES;
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = min_size(limit.rlim_max, child->greeting.address_space + stacks + bytes +
                                                  WORKER_SPARE_BYTES + SANITIZER_BYTES);
    return prlimit(child->pid, RLIMIT_AS, &limit, NULL) == 0 ||
           fail(err, ERR_OVERLOADED, "cannot limit the memory of " WORKER_PROGRAM ": %s",
                strerrordesc_np(errno));
}

bool child_send(struct child *child, const void *data, size_t size, const int *fds, int fd_count,
                struct error *err)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {0};
    size_t fd_bytes = (size_t)fd_count * sizeof(int);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size}, .msg_iovlen = 1};
    if (fd_count) {
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(fd_bytes);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), fds, fd_bytes);
    }
    return sendmsg(child->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size ||
           fail_gone(child, err);
}

static _Thread_local const struct child *awaited;

bool child_is_awaited(void)
{
    return awaited;
}

void child_pause_awaited(bool pauses)
{
    if (awaited)
        kill(awaited->pid, pauses ? SIGSTOP : SIGCONT);
}

static bool check_deadline_awaiting(const struct child *child, const struct deadline *deadline,
                                    struct error *err)
{
    awaited = child;
    bool ok = deadline_check(deadline, err);
    awaited = NULL;
    return ok;
}

bool child_receive(struct child *child, void *data, size_t size, const struct deadline *deadline,
                   struct error *err)
{
    for (size_t done = 0; done < size;) {
        bool is_ready = poll(&(struct pollfd){child->socket, POLLIN}, 1, POLL_MILLISECONDS) > 0;
        if (!(is_ready ? deadline_check(deadline, err)
                       : check_deadline_awaiting(child, deadline, err)))
            return false;
        if (!is_ready)
            continue;
        ssize_t count = recv(child->socket, (char *)data + done, size - done, MSG_DONTWAIT);
        if (count <= 0)
            return fail_gone(child, err);
        done += (size_t)count;
    }
    return true;
}

int child_end(struct child *child)
{
    int status = 0;
    kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(child->socket);
    free(child);
    return status;
}
