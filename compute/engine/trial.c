#include "compute/engine/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compute/base/hash.h"
#include "compute/base/log.h"
#include "compute/engine/opening.h"
#include "compute/engine/report.h"

/* Not 0 or 1, with which a driver may end the process itself. */
#define EXIT_SURVIVED 73
#define CRASH_ADVICE " while it built and tried the kernels; a newer driver may work"

/* False if the user has no cache folder. */
static bool find_record(const struct device_info *info, char path[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache;
    if (!has_cache && !home)
        return false;
    uint64_t key = hash_number(hash_text(HASH_START, gpu_opencl_source), info->is_gpu);
    key = hash_text(hash_text(hash_text(key, info->platform), info->name), info->driver);
    return snprintf(path, PATH_MAX, "%s%s/rasterd/opencl-%016" PRIx64, has_cache ? cache : home,
                    has_cache ? "" : "/.cache", key) < PATH_MAX;
}

bool trial_is_due(const struct gpu_device *device)
{
    char path[PATH_MAX];
    return device->backend == &opencl_backend &&
           !(find_record(&device->info, path) && access(path, F_OK) == 0);
}

void trial_record_success(const struct gpu_device *device)
{
    char path[PATH_MAX];
    if (!find_record(&device->info, path))
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0)
        close(file);
}

pid_t trial_start(const char *program, const struct gpu_device *device)
{
    char *arguments[] = {"rasterd", TRIAL_COMMAND, (char *)device->info.id, NULL};
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (!code)
        code = posix_spawn(&child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!code)
        return child;
    log_warning("%s opens without a trial, since no process can be started: %s", device->info.id,
                strerrordesc_np(code));
    return 0;
}

bool trial_has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

bool trial_finish(pid_t child, struct error *err)
{
    int status = 0;
    kill(child, SIGKILL);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return fail(err, ERR_DEVICE, "its driver crashed (%s)" CRASH_ADVICE,
                    sigdescr_np(WTERMSIG(status)));
    return WEXITSTATUS(status) == EXIT_SURVIVED ||
           fail(err, ERR_DEVICE, "its driver exited (status %d)" CRASH_ADVICE, WEXITSTATUS(status));
}

/* Some drivers compile a kernel only when it is first started. Nothing is freed. */
static void try_device(struct gpu_device *device)
{
    struct error err;
    struct gpu_lane *lane;
    struct gpu_coders coders = {0};
    struct opening opening = {buffer_pool_new(0), &lane, 1, &coders};
    if (opening.pool)
        open_and_test(device, opening, &err);
}

void trial_main(const char *device_id)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* The daemon will meet any error itself, and report it. */
    log_configure(LOG_FORMAT_TEXT, LOG_LEVEL_NOTICE);
    struct gpu_device *devices[MAX_DEVICES];
    struct error err;
    int count = opencl_backend.discover(devices, MAX_DEVICES, &err);
    for (int i = 0; i < count; i++)
        if (strcmp(devices[i]->info.id, device_id) == 0)
            try_device(devices[i]);
    _exit(EXIT_SURVIVED);
}
