#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "compute/engine/trial.h"
#include "server/commands.h"
#include "server/config.h"
#include "server/serve.h"

#define EXIT_BAD_SETTING 2

/* NULL if the loader was run by name, since the link then leads to that. */
static const char *own_program(void)
{
    return getauxval(AT_BASE) ? "/proc/self/exe" : NULL;
}

/*
 * Idle OpenMP teams spin unless told to sleep, and libgomp reads its variables before main() runs.
 * So the program sets one and starts again. If it cannot, it only wastes some CPU time.
 */
static void restart_with_sleeping_teams(char **argv)
{
    if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT") || !own_program())
        return;
    char *program = realpath(own_program(), NULL);
    if (program && setenv("OMP_WAIT_POLICY", "passive", 0) == 0)
        execv(program, argv);
    free(program);
}

/*
 * Left alone, each thread's heap keeps up to 64 MiB of what the codecs' libraries have freed. That
 * saves a tenth of a progressive JPEG's time, so it is only cut to a sixteenth of the budget.
 */
static void limit_heaps(const struct engine_settings *settings)
{
    size_t each = max_size(settings->memory / 16 / (size_t)settings->threads, MIB);
    if (each >= 64 * MIB)
        return;
    mallopt(M_MMAP_THRESHOLD, (int)min_size(each, 32 * MIB));
    mallopt(M_TRIM_THRESHOLD, (int)each);
}

static bool run(struct settings *settings, const struct invocation *invocation, struct error *err)
{
    settings->engine.trial_program = own_program();
    switch (invocation->command) {
    case COMMAND_SERVE:
        limit_heaps(&settings->engine);
        return serve(settings, err);
    case COMMAND_DEVICES:
        return print_devices(settings, invocation->json, err);
    case COMMAND_HEALTH:
        return check_health(settings, err);
    case COMMAND_SIGN:
        return sign_url(settings, invocation->operands[0], err);
    case COMMAND_BATCH:
        return process_folder(settings, invocation->operands[0], invocation->operands[1],
                              &invocation->batch, err);
    case COMMAND_STORE:
        return manage_store(settings, invocation->operands, err);
    case COMMAND_CHECK:
        settings_print(settings, stdout);
        break;
    case COMMAND_HELP:
        print_help();
        break;
    case COMMAND_VERSION:
        puts("rasterd " RASTERD_VERSION);
        break;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_FAILURE;
    restart_with_sleeping_teams(argv);
    /* PoCL would otherwise hide every division by zero in the process. */
    setenv("POCL_SIGFPE_HANDLER", "0", 0);
    /* If a launcher has left it ignored, nobody could learn how a child process ended. */
    signal(SIGCHLD, SIG_DFL);
    if (argc == 3 && strcmp(argv[1], TRIAL_COMMAND) == 0)
        trial_main(argv[2]);

    struct settings settings;
    struct invocation invocation;
    struct error err;
    int status = !config_load(argv, &settings, &invocation, &err) ? EXIT_BAD_SETTING
                 : !run(&settings, &invocation, &err)             ? EXIT_FAILURE
                                                                  : EXIT_SUCCESS;
    if (status == EXIT_FAILURE && invocation.command == COMMAND_SERVE)
        log_error("%s", err.detail);
    else if (status != EXIT_SUCCESS)
        fprintf(stderr, "rasterd: %s\n", err.detail);
    settings_free(&settings);
    return status;
}
