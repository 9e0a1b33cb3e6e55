#include "worker/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compute/base/util.h"

/*
 * Whatever their arguments. libseccomp leaves out those that the architecture lacks. A call that
 * unlocks a file or keeps hold of its pages, as flock() and splice() do, would defeat memfd.c.
 */
static const int harmless[] = {
    SCMP_SYS(read),
    SCMP_SYS(write),
    SCMP_SYS(recvmsg),
    SCMP_SYS(close),
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(getrandom),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(nanosleep),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
};

static struct scmp_arg_cmp has_bits(unsigned argument, scmp_datum_t mask, scmp_datum_t bits)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, bits};
}

static int add_rules(scmp_filter_ctx filter)
{
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } limited[] = {
        /* No new code, threads but no processes, and signals only to itself, as abort() sends. */
        {SCMP_SYS(mmap), has_bits(2, PROT_EXEC, 0)},
        {SCMP_SYS(mprotect), has_bits(2, PROT_EXEC, 0)},
        {SCMP_SYS(clone), has_bits(0, CLONE_THREAD, CLONE_THREAD)},
        {SCMP_SYS(tgkill), {0, SCMP_CMP_EQ, (scmp_datum_t)getpid()}},
        {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_NAME}},
    };
    /* A filter cannot read the flags of clone3(). Told that there is none, libc uses clone(). */
    int code = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (int i = 0; !code && i < COUNT_OF(harmless); i++)
        code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless[i], 0);
    for (int i = 0; !code && i < COUNT_OF(limited); i++)
        code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, limited[i].call, 1, limited[i].condition);
    return code;
}

/* An emulator or a container's runtime may accept a filter and ignore it. */
static bool is_in_force(void)
{
    return open("/", O_RDONLY) < 0 && errno == EPERM && socket(AF_UNIX, SOCK_STREAM, 0) < 0 &&
           errno == EPERM;
}

/* Other calls fail rather than kill, since libraries look for files that they can do without. */
int confine(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return ENOMEM;
    int code = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (!code)
        code = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    if (!code)
        code = add_rules(filter);
    if (!code)
        code = seccomp_load(filter);
    seccomp_release(filter);
    return code ? -code : is_in_force() ? 0 : ENOTSUP;
}
