/* rasterd-worker: the process in which the daemon has untrusted files parsed. */
#include <fcntl.h>
#include <malloc.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/codec_list.h"
#include "worker/confine.h"
#include "worker/requests.h"

#ifdef __SANITIZE_THREAD__
/* Pango's threads meet under GLib's locks, which are bare futexes that the sanitizer cannot see. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "report_bugs=0";
}
#endif

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (file) {
        fputs(text, file);
        fclose(file);
    }
}

/* Its limit is on address space, so it must not reserve much more than it uses. */
static void economise(void)
{
    mallopt(M_ARENA_MAX, 1);
    /*
     * By its own thresholds, glibc soon takes frames from the heap, where one small block pins
     * them. A worker would then be spent after every second 12 MP AVIF.
     */
    mallopt(M_MMAP_THRESHOLD, WORKER_SPARE_BYTES / 4);
    mallopt(M_TRIM_THRESHOLD, 2 * WORKER_SPARE_BYTES);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

/* It dies with the daemon, before the daemon if memory runs out, and leaves no picture in a core.
 */
static void arrange_death(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    write_text("/proc/self/oom_score_adj", "1000");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

/* Otherwise a file could write to the daemon's log. A sanitizer's report has to get there. */
static void silence(void)
{
    close(STDIN_FILENO);
    int null = open("/dev/null", O_RDWR);
    dup2(null, STDOUT_FILENO);
#ifdef RASTERD_SANITIZED
    /* This opens the file for its reports, while that is still possible. */
    (void)__sanitizer_get_report_path();
#else
    dup2(null, STDERR_FILENO);
#endif
}

static size_t address_space(void)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (file) {
        if (!fgets(pages, sizeof pages, file))
            *pages = '\0';
        fclose(file);
    }
    return strtoull(pages, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

int main(void)
{
    struct stat status;
    if (fstat(WORKER_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        fputs(WORKER_PROGRAM " is started by rasterd, and is of no use alone\n", stderr);
        return EXIT_FAILURE;
    }
    arrange_death();
    economise();
    struct buffer_pool *pool = buffer_pool_new(WORKER_SPARE_BYTES / 4);
    if (!pool)
        return EXIT_FAILURE;
    worker_codecs_load();
    silence();

    struct worker_greeting greeting = {WORKER_PROTOCOL, .address_space = address_space()};
    for (int i = 0; codecs[i]; i++)
        greeting.formats |= (unsigned)(worker_codec(codecs[i]) != NULL) << i;
    greeting.confinement_errno = confine();
    send_to_daemon(&greeting, sizeof greeting);
    serve_requests(pool);
    /* Exit handlers would want files. */
    _exit(EXIT_SUCCESS);
}
