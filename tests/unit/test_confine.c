/* What a process can still do under the worker's filter. Each attempt is made in a new child. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/confine.h"

#include <cmocka.h>

#define NO_SECCOMP 255

enum attempt {
    OPEN_FILE,
    STAT_FILE,
    MAKE_SOCKET,
    MAKE_MEMFD,
    UNLOCK_FILE,
    START_PROCESS,
    START_PROGRAM,
    SIGNAL_PARENT,
    SET_LIMIT,
    MAP_CODE,
    ATTEMPTS
};

/* Each succeeds in a process that is not confined. */
static bool succeeds(enum attempt attempt, pid_t parent)
{
    switch (attempt) {
    case OPEN_FILE:
        return open("/dev/null", O_RDONLY) >= 0;
    case STAT_FILE:
        return stat("/dev/null", &(struct stat){0}) == 0;
    case MAKE_SOCKET:
        return socket(AF_INET, SOCK_STREAM, 0) >= 0;
    case MAKE_MEMFD:
        return memfd_create("test", 0) >= 0;
    case UNLOCK_FILE:
        return flock(STDERR_FILENO, LOCK_UN) == 0;
    case START_PROCESS:
        return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) >= 0;
    case START_PROGRAM:
        return execl("/bin/true", "true", NULL) == 0;
    case SIGNAL_PARENT:
        return kill(parent, 0) == 0 || tgkill(parent, parent, 0) == 0;
    case SET_LIMIT:
        return setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0;
    default:
        return mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
    }
}

/* The attempt's errno, or 0. */
static int outcome(enum attempt attempt, bool is_confined)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        int status = is_confined && confine() ? NO_SECCOMP : succeeds(attempt, parent) ? 0 : errno;
        syscall(SYS_exit_group, status);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void nothing_reaches_outside(void **state)
{
    if (outcome(OPEN_FILE, true) == NO_SECCOMP)
        skip();
    for (enum attempt attempt = 0; attempt < ATTEMPTS; attempt++) {
        assert_int_equal(outcome(attempt, false), 0);
        assert_int_equal(outcome(attempt, true), EPERM);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_reaches_outside)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
