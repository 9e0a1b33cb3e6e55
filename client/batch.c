#include "client/batch.h"

#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "client/progress.h"
#include "client/results.h"
#include "compute/base/clock.h"
#include "compute/base/thread.h"
#include "kernels/geometry.h"

#define DEFAULT_PATIENCE 60
#define TICK_SECONDS 0.05
#define LONGEST_WAIT 5.0
/* A connection may break because of the file, so that is tried only so often. */
#define MAX_BREAKS 3

struct batch_run {
    const struct daemon_address *address;
    const struct batch_flags *flags;
    struct input_list inputs;
    struct result_folder results;
    struct progress progress;

    atomic_int next_input, running;
    atomic_bool has_answered, has_waited;
    _Atomic double moved_at; /* When the daemon last took a file. */
    atomic_bool stopping;
    struct error why_stopped; /* Written by the thread that set `stopping`. */
};

static void stop(struct batch_run *run, const struct error *why)
{
    if (!atomic_exchange(&run->stopping, true))
        run->why_stopped = *why;
}

/* Returns false. */
static bool stop_for_reply(struct batch_run *run, const char *what, const struct reply *reply)
{
    const struct daemon_address *address = run->address;
    struct error why;
    set_error(&why, ERR_BAD_REQUEST, "the daemon at %s %s: %s",
              address->socket ? address->socket : address->url, what, reply->problem);
    stop(run, &why);
    return false;
}

static void wait_for(struct batch_run *run, double seconds)
{
    for (double until = clock_now() + seconds; clock_now() < until && !run->stopping;)
        usleep((useconds_t)(TICK_SECONDS * 1e6));
}

/* Tries again while the daemon is busy or away. False if the whole run stops. */
static bool post(struct batch_run *run, struct connection *connection, const char *path,
                 struct reply *reply)
{
    int patience = run->flags->patience ? run->flags->patience : DEFAULT_PATIENCE;
    double refused_at = INFINITY, pause = 2 * TICK_SECONDS;
    for (int breaks = 0; !run->stopping;) {
        connection_post(connection, path, reply);
        if (reply->status)
            run->has_answered = true;
        if (reply->is_unreachable && !run->has_answered)
            return stop_for_reply(run, "cannot be reached; start it, or name one by --url", reply);
        if (reply->status == 401)
            return stop_for_reply(run, "needs the right --token or --token-file", reply);
        bool is_busy = reply->status == 503 || reply->status == 429 || reply->is_unreachable;
        if (!is_busy && reply->status)
            run->moved_at = clock_now();
        if (!is_busy && (reply->status || ++breaks == MAX_BREAKS))
            return !run->stopping;
        refused_at = fmin(refused_at, clock_now());
        if (clock_now() - fmax(refused_at, run->moved_at) > patience)
            return stop_for_reply(run, "has taken no file for as long as --patience", reply);
        if (is_busy && !atomic_exchange(&run->has_waited, true))
            progress_note(&run->progress, "waiting for the daemon", reply->problem);
        wait_for(run, fmin(fmax(pause, reply->retry_after), LONGEST_WAIT));
        pause *= 2;
    }
    return false;
}

/* A refusal that comes without the picture too is the flags' fault, and would meet every file. */
static void stop_if_flags_are_refused(struct batch_run *run, struct connection *connection,
                                      const struct reply *refusal)
{
    struct reply bare;
    if (!run->progress.written && post(run, connection, NULL, &bare) &&
        strcmp(bare.problem, refusal->problem) == 0)
        stop_for_reply(run, "refuses the request", refusal);
}

static bool convert(struct batch_run *run, struct connection *connection,
                    const struct input_file *file, struct error *err)
{
    struct reply reply;
    if (!file->size || access(file->path, R_OK) != 0)
        return fail(err, ERR_BAD_REQUEST, "%s", file->size ? strerror(errno) : "the file is empty");
    if (!post(run, connection, file->path, &reply))
        return fail(err, ERR_CANCELLED, "stopped");
    if (reply.status == 400 || reply.status == 404 || reply.status == 405)
        stop_if_flags_are_refused(run, connection, &reply);
    if (reply.status != 200)
        return fail(err, ERR_BAD_REQUEST, "%s", reply.problem);
    if (reply.warnings) {
        char text[200];
        snprintf(text, sizeof text, "warning: %s", reply.warnings);
        progress_note(&run->progress, file->path, text);
    }
    return result_write(&run->results, file, reply.media_type, reply.body, err);
}

static void take_file(struct batch_run *run, struct connection *connection,
                      const struct input_file *file)
{
    struct error err;
    if (!run->flags->force && result_is_finished(&run->results, file)) {
        run->progress.skipped++;
    } else if (convert(run, connection, file, &err)) {
        run->progress.written++;
    } else if (err.code == ERR_STORE_FULL) {
        stop(run, &err);
    } else if (!run->stopping) {
        progress_note(&run->progress, file->path, err.detail);
        run->progress.failed++;
    }
}

static void *take_files(void *argument)
{
    struct batch_run *run = argument;
    struct error err;
    struct connection *connection = connection_open(run->address, run->flags, &run->stopping, &err);
    if (!connection)
        stop(run, &err);
    for (int index; !run->stopping && (index = run->next_input++) < run->inputs.count;)
        take_file(run, connection, &run->inputs.files[index]);
    connection_close(connection);
    run->running--;
    return NULL;
}

/* Returns the signal that stopped the threads, or 0. */
static int run_threads(struct batch_run *run, int count)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < COUNT_OF(stops); i++) {
        /* One that is ignored, as under nohup, would still be caught once it is blocked. */
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stops[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    pthread_t threads[MAX_PARALLEL];
    struct error err;
    int started = 0, caught = 0;
    while (started < count && thread_start(&threads[started], "batch", take_files, run, &err))
        started++;
    if (started < count)
        stop(run, &err);
    run->running += started;
    do {
        progress_draw(&run->progress);
        int number =
            sigtimedwait(&signals, NULL, &(struct timespec){0, (long)(TICK_SECONDS * 1e9)});
        if (number > 0) {
            caught = number;
            stop(run, &(struct error){ERR_CANCELLED, "interrupted"});
        }
    } while (run->running > 0);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return caught;
}

static bool run_inputs(struct batch_run *run, int cores, struct error *err)
{
    /* While half of them send or write, the other half keep a daemon on this machine busy. */
    int jobs = run->flags->jobs ? run->flags->jobs : min_int(max_int(2 * cores, 4), MAX_PARALLEL);
    progress_begin(&run->progress, run->inputs.count + run->inputs.unreadable);
    run->progress.failed = run->inputs.unreadable;
    int caught = run_threads(run, min_int(jobs, run->inputs.count));
    progress_end(&run->progress, run->inputs.ignored);
    /* A shell stops its loop or its script only for a child that died of the signal. */
    if (caught)
        raise(caught);
    if (run->stopping)
        *err = run->why_stopped;
    return !run->stopping &&
           (!run->progress.failed || fail(err, ERR_BAD_REQUEST, "%d of %d pictures failed",
                                          run->progress.failed, run->progress.total));
}

bool run_batch(const char *in, const char *out, const struct daemon_address *address,
               const struct batch_flags *flags, int cores, struct error *err)
{
    if (batch_flags_option(flags, "outputs") && !batch_flags_option(flags, "archive"))
        return fail(err, ERR_BAD_PARAMETER,
                    "a picture has one result, so --outputs needs --archive zip");
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(err, ERR_INTERNAL, "libcurl cannot start");
    signal(SIGPIPE, SIG_IGN);
    struct batch_run run = {address, flags};
    bool ok = result_folder_open(&run.results, out, in, flags, err) &&
              input_list_find(&run.inputs, in, &run.results.status, err) &&
              run_inputs(&run, cores, err);
    input_list_free(&run.inputs);
    curl_global_cleanup();
    return ok;
}
