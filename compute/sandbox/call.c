#include "compute/sandbox/call.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "compute/sandbox/child.h"
#include "compute/sandbox/memfd.h"
#include "compute/sandbox/reply.h"
#include "compute/sandbox/sandbox.h"

void call_prepare(const struct sandbox_call *call, const struct codec_env *env,
                  enum worker_task task, struct worker_request *request)
{
    memset(request, 0, sizeof *request);
    request->task = task;
    request->format = codec_index(call->codec);
    request->threads = env->threads;
    request->max_pixels = env->max_pixels;
    request->read = env->read;
}

static int discard(struct sandbox_call *call, enum sandbox_end why)
{
    struct child *child = call->child;
    call->child = NULL;
    return sandbox_discard(call->sandbox, child, why);
}

bool call_reject(struct sandbox_call *call, struct error *err)
{
    log_warning("worker %d broke the protocol on a %s image", call->child->pid, call->codec->name);
    discard(call, SANDBOX_CRASHED);
    return fail_nonsense(err, call->codec);
}

/* Ends a worker in the middle of a request. `err` already says why, unless the worker has died. */
static bool abandon(struct sandbox_call *call, struct error *err)
{
    if (!call->child->is_gone) {
        discard(call, SANDBOX_CANCELLED);
        return false;
    }
    pid_t pid = call->child->pid;
    int status = discard(call, SANDBOX_CRASHED);
    const char *how = WIFSIGNALED(status) ? sigdescr_np(WTERMSIG(status)) : NULL;
    how = how ? how : "Exited";
    log_warning("worker %d ended on a %s image: %s", pid, call->codec->name, how);
    return fail(err, ERR_DAMAGED_IMAGE,
                "the %s codec crashed, ran out of memory or was killed on this image (%s)",
                call->codec->name, how);
}

/* A header has no estimate, so the worker asks for memory as it goes, and the job's quota grants
 * it. */
static bool grant(struct sandbox_call *call, const struct codec_env *env,
                  const struct worker_request *request, struct error *err)
{
    call->memory = max_size(call->memory, request->input_bytes + call->reply.wanted_bytes);
    return quota_check(env->quota, call->memory, err) &&
           child_limit_memory(call->child, call->memory, env->threads, err) &&
           child_send(call->child, "", 1, NULL, 0, err);
}

static bool receive_parts(struct sandbox_call *call, const struct codec_env *env, struct error *err)
{
    for (int i = 0; i < WORKER_PARTS; i++) {
        size_t size = call->reply.part_bytes[i];
        buffer_release(call->parts[i]);
        call->parts[i] = NULL;
        if (!size)
            continue;
        if (!quota_take(env->quota, size, err))
            return false;
        call->parts[i] = buffer_new(env->pool, size, err);
        if (!call->parts[i] ||
            !child_receive(call->child, call->parts[i]->data, size, env->deadline, err))
            return false;
    }
    return true;
}

static bool send_request(struct child *child, struct worker_request *request,
                         const struct buffer *input, const struct buffer *output, struct error *err)
{
    request->input_bytes = buffer_bytes(input).size;
    request->output_bytes = buffer_bytes(output).size;
    int fds[2], count = 0;
    bool ok = (!input || (fds[count++] = memfd_lend(input, false, err)) >= 0) &&
              (!output || (fds[count++] = memfd_lend(output, true, err)) >= 0) &&
              child_send(child, request, sizeof *request, fds, count, err);
    for (int i = 0; i < count && fds[i] >= 0; i++)
        close(fds[i]);
    return ok;
}

bool call_exchange(struct sandbox_call *call, const struct codec_env *env,
                   struct worker_request *request, const struct buffer *input,
                   const struct buffer *output, struct error *err)
{
    if (!call->child)
        call->child = sandbox_take(call->sandbox, env->deadline, err);
    if (!call->child)
        return false;
    struct worker_reply *reply = &call->reply;
    if (!child_limit_memory(call->child, call->memory, env->threads, err) ||
        !send_request(call->child, request, input, output, err))
        return abandon(call, err);
    do {
        if (!child_receive(call->child, reply, sizeof *reply, env->deadline, err))
            return abandon(call, err);
        bool asks = reply->status == WORKER_WANTS_MEMORY;
        if (!reply_check(reply, call->codec, call->memory + WORKER_SPARE_BYTES, err) ||
            (asks && request->task != WORKER_READ_HEADER))
            return call_reject(call, err);
        if (!(asks ? grant(call, env, request, err) : receive_parts(call, env, err)))
            return abandon(call, err);
    } while (reply->status == WORKER_WANTS_MEMORY);

    if (reply->status == WORKER_FAILED)
        reply_explain(reply, call->codec, err);
    else if (env->warnings)
        atomic_fetch_or(env->warnings, reply->warnings);
    return reply->status == WORKER_DONE;
}

void call_finish(struct sandbox_call *call)
{
    for (int i = 0; i < WORKER_PARTS; i++)
        buffer_release(call->parts[i]);
    if (call->child && (call->reply.is_spent || call->holds_output))
        discard(call, SANDBOX_RETIRED);
    else if (call->child)
        sandbox_put_back(call->sandbox, call->child);
}
