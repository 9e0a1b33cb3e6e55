#include "compute/sandbox/sandbox.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "compute/sandbox/child.h"

#define START_SECONDS 60.0 /* The first start may have to index the fonts. */
#define IDLE_SECONDS 30.0
/* A worker that a file has taken over sees the files after it, but not for ever. */
#define MOST_CALLS 1000

struct sandbox {
    /* Constant once it is open. */
    char program[PATH_MAX];
    unsigned listed, built, in_workers;
    struct error trouble; /* Why there is no confined worker, if there is none. */

    pthread_mutex_t lock;
    struct link idle; /* The last to be used comes first. */
    struct sandbox_status status;
};

/* Beside the daemon in a build folder, or where `cmake --install` puts it. */
static bool find_program(char path[static PATH_MAX], struct error *err)
{
    static const char *const places[] = {"", "../libexec/rasterd/"};
    char self[PATH_MAX];
    bool is_known = realpath("/proc/self/exe", self);
    for (int i = 0; is_known && i < COUNT_OF(places); i++) {
        int folder = (int)(strrchr(self, '/') - self);
        if (snprintf(path, PATH_MAX, "%.*s/%s" WORKER_PROGRAM, folder, self, places[i]) <
                PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    }
    return fail(err, ERR_INTERNAL,
                "there is no " WORKER_PROGRAM " beside the daemon or in ../libexec/rasterd");
}

/* The lock is held for these two. */
static void add_idle(struct sandbox *sandbox, struct child *child, bool comes_first)
{
    child->idle_since = clock_now();
    list_insert_after(comes_first ? &sandbox->idle : sandbox->idle.previous, &child->link);
    sandbox->status.idle++;
}

static struct child *make_busy(struct sandbox *sandbox, struct link *link)
{
    list_remove(link);
    sandbox->status.idle--;
    sandbox->status.busy++;
    return CONTAINER_OF(link, struct child, link);
}

static bool start_one(struct sandbox *sandbox, struct error *err)
{
    struct child *child = child_start(sandbox->program, err);
    if (!child)
        return false;
    pthread_mutex_lock(&sandbox->lock);
    add_idle(sandbox, child, false);
    pthread_mutex_unlock(&sandbox->lock);
    return true;
}

/* So that the next caller finds a worker that has loaded. If none starts, that caller is told. */
static void keep_a_spare(struct sandbox *sandbox)
{
    struct error ignored;
    if (!sandbox_status(sandbox).idle)
        (void)start_one(sandbox, &ignored);
}

static struct child *take_idle(struct sandbox *sandbox)
{
    pthread_mutex_lock(&sandbox->lock);
    struct child *child = sandbox->status.idle ? make_busy(sandbox, sandbox->idle.next) : NULL;
    pthread_mutex_unlock(&sandbox->lock);
    return child;
}

static struct child *take_greeted(struct sandbox *sandbox, const struct deadline *deadline,
                                  struct error *err)
{
    /* Workers may die while they wait. But if one dies that was just started, so will the next. */
    for (bool has_started = false;;) {
        struct child *child = take_idle(sandbox);
        if (!child) {
            has_started = true;
            if (!start_one(sandbox, err))
                return NULL;
            continue;
        }
        bool has_greeted = child_await_greeting(child, deadline, err);
        if (has_greeted && child_is_sound(child))
            return child;
        if (!has_greeted && !child->greeting.protocol && !child->is_gone) {
            sandbox_put_back(sandbox, child);
            return NULL;
        }
        sandbox_discard(sandbox, child, SANDBOX_CRASHED);
        if (has_started && !has_greeted)
            return NULL;
    }
}

struct child *sandbox_take(struct sandbox *sandbox, const struct deadline *deadline,
                           struct error *err)
{
    struct child *child = take_greeted(sandbox, deadline, err);
    if (!child)
        return NULL;
    if (child->greeting.confinement_errno && !sandbox->trouble.code) {
        sandbox_discard(sandbox, child, SANDBOX_CRASHED);
        set_error(err, ERR_OVERLOADED, WORKER_PROGRAM " could not confine itself");
        return NULL;
    }
    child->calls++;
    pthread_mutex_lock(&sandbox->lock);
    sandbox->status.calls++;
    pthread_mutex_unlock(&sandbox->lock);
    keep_a_spare(sandbox);
    return child;
}

void sandbox_put_back(struct sandbox *sandbox, struct child *child)
{
    if (child->calls >= MOST_CALLS) {
        sandbox_discard(sandbox, child, SANDBOX_RETIRED);
        return;
    }
    pthread_mutex_lock(&sandbox->lock);
    sandbox->status.busy--;
    add_idle(sandbox, child, true);
    pthread_mutex_unlock(&sandbox->lock);
}

int sandbox_discard(struct sandbox *sandbox, struct child *child, enum sandbox_end why)
{
    int status = child_end(child);
    pthread_mutex_lock(&sandbox->lock);
    sandbox->status.busy--;
    sandbox->status.ended[why]++;
    pthread_mutex_unlock(&sandbox->lock);
    return status;
}

/* An idle worker that has died, or that has long not been needed and is not the only one. */
static struct child *take_surplus(struct sandbox *sandbox, enum sandbox_end *why)
{
    struct child *surplus = NULL;
    pthread_mutex_lock(&sandbox->lock);
    for (struct link *at = sandbox->idle.previous; at != &sandbox->idle; at = at->previous) {
        const struct child *child = CONTAINER_OF(at, struct child, link);
        *why = child_is_sound(child) ? SANDBOX_RETIRED : SANDBOX_CRASHED;
        if (*why == SANDBOX_CRASHED ||
            (sandbox->status.idle > 1 && clock_now() > child->idle_since + IDLE_SECONDS)) {
            surplus = make_busy(sandbox, at);
            break;
        }
    }
    pthread_mutex_unlock(&sandbox->lock);
    return surplus;
}

void sandbox_tend(struct sandbox *sandbox)
{
    enum sandbox_end why;
    for (struct child *child; (child = take_surplus(sandbox, &why));)
        sandbox_discard(sandbox, child, why);
    if (sandbox->in_workers)
        keep_a_spare(sandbox);
}

struct sandbox_status sandbox_status(struct sandbox *sandbox)
{
    pthread_mutex_lock(&sandbox->lock);
    struct sandbox_status status = sandbox->status;
    pthread_mutex_unlock(&sandbox->lock);
    return status;
}

/* Learns from the first worker what all will be like. */
static void probe(struct sandbox *sandbox)
{
    struct deadline deadline = {clock_now() + START_SECONDS};
    struct error *trouble = &sandbox->trouble;
    struct child *child =
        find_program(sandbox->program, trouble) ? take_greeted(sandbox, &deadline, trouble) : NULL;
    if (!child)
        return;
    sandbox->built = child->greeting.formats;
    if (child->greeting.confinement_errno)
        set_error(trouble, ERR_INTERNAL, "seccomp cannot confine " WORKER_PROGRAM " (%s)",
                  strerrordesc_np(child->greeting.confinement_errno));
    sandbox->status.is_confined = !trouble->code;
    sandbox_put_back(sandbox, child);
}

static void end_idle(struct sandbox *sandbox)
{
    for (struct child *child; (child = take_idle(sandbox));)
        sandbox_discard(sandbox, child, SANDBOX_RETIRED);
}

static void warn_of_trouble(const struct sandbox *sandbox)
{
    char off[128] = "";
    struct error ignored;
    for (int i = 0; codecs[i]; i++)
        if (codecs[i]->sniff && !sandbox_check_reading(sandbox, codecs[i], &ignored))
            snprintf(off + strlen(off), sizeof off - strlen(off), "%s%s", *off ? ", " : "",
                     codecs[i]->name);
    if (*off)
        log_warning("%s, so these formats are off: %s", sandbox->trouble.detail, off);
}

struct sandbox *sandbox_open(struct sandbox_settings settings, struct error *err)
{
    struct sandbox *sandbox = calloc(1, sizeof *sandbox);
    if (!sandbox) {
        (void)fail_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&sandbox->lock, NULL);
    list_init(&sandbox->idle);
    probe(sandbox);

    bool is_confined = sandbox->status.is_confined;
    for (int i = 0; codecs[i]; i++) {
        /* Bare samples have nothing to parse. */
        bool is_listed = settings.formats >> i & 1 && codecs[i]->sniff;
        if (is_listed && !is_confined && settings.is_default && !codecs[i]->needs_worker) {
            log_warning("%s, so %s is decoded in the daemon", sandbox->trouble.detail,
                        codecs[i]->name);
            is_listed = false;
        }
        sandbox->listed |= is_listed ? 1u << i : 0;
        if (is_listed ? is_confined : codecs[i]->needs_worker)
            sandbox->in_workers |= sandbox->built & 1u << i;
    }
    if (!is_confined)
        warn_of_trouble(sandbox);
    if (!sandbox->in_workers)
        end_idle(sandbox);
    return sandbox;
}

void sandbox_close(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    end_idle(sandbox);
    pthread_mutex_destroy(&sandbox->lock);
    free(sandbox);
}

bool sandbox_reads(const struct sandbox *sandbox, const struct codec *codec)
{
    return sandbox && sandbox->in_workers >> codec_index(codec) & 1;
}

/* Why a format that needs a worker has none. */
static const char *why_off(const struct sandbox *sandbox, const struct codec *codec)
{
    if (!sandbox)
        return "there is no " WORKER_PROGRAM;
    return sandbox->built && !(sandbox->built >> codec_index(codec) & 1)
               ? "its library was left out of this build"
               : sandbox->trouble.detail;
}

bool sandbox_check_reading(const struct sandbox *sandbox, const struct codec *codec,
                           struct error *err)
{
    bool is_listed = sandbox && sandbox->listed >> codec_index(codec) & 1;
    return !(is_listed || codec->needs_worker) || sandbox_reads(sandbox, codec) ||
           fail(err, ERR_UNSUPPORTED_FORMAT, "the image is %s, which is off on this server: %s",
                codec->name, why_off(sandbox, codec));
}

bool sandbox_check_writing(const struct sandbox *sandbox, const struct codec *codec,
                           struct error *err)
{
    return !codec->needs_worker || sandbox_reads(sandbox, codec) ||
           fail(err, ERR_BAD_PARAMETER, "the format %s is off on this server: %s", codec->name,
                why_off(sandbox, codec));
}
