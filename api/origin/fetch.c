#include "api/origin/fetch.h"

bool fetch_begin(struct fetch *fetch, struct source_account *account, struct error *err)
{
    pthread_mutex_lock(&account->lock);
    bool has_room = account->status.pending < account->max_pending;
    if (has_room)
        account->status.pending++;
    else
        account->status.results[FETCH_OVERLOADED]++;
    pthread_mutex_unlock(&account->lock);
    fetch->account = account;
    fetch->started = clock_now();
    fetch->due = fetch->started + account->timeout;
    return has_room || fail(err, ERR_OVERLOADED,
                            "%d requests wait for the source \"%s\", which is its share of "
                            "max-connections",
                            account->max_pending, fetch->location.source->name);
}

bool fetch_may_go_on(struct fetch *fetch, double now)
{
    if (atomic_load(fetch->cancelled))
        return fail(&fetch->err, ERR_CANCELLED, "the client has gone");
    if (now < fetch->due)
        return true;
    /* If it was waiting for memory, the source is not at fault. */
    return fetch->err.code != ERR_OVERLOADED &&
           fail(&fetch->err, ERR_TIMEOUT,
                "the source \"%s\" did not give the file within %g s (fetch-timeout)",
                fetch->location.source->name, fetch->account->timeout);
}

bool fetch_check_size(struct fetch *fetch, size_t size)
{
    return size <= fetch->max_size ||
           fail(&fetch->err, ERR_TOO_LARGE,
                "the source's file passes the limit of %zu bytes (max-body)", fetch->max_size);
}

/* A source that holds nothing else may take a file of any size that the budget allows. */
static bool reserve(struct fetch *fetch, size_t capacity)
{
    struct source_account *account = fetch->account;
    size_t more = capacity - fetch->reserved;
    pthread_mutex_lock(&account->lock);
    bool reserved =
        (account->status.held_bytes - fetch->reserved < account->share ||
         fail(&fetch->err, ERR_OVERLOADED,
              "the files of the source \"%s\" fill its share of memory (setting: memory)",
              fetch->location.source->name)) &&
        engine_reserve_body(account->engine, more, &fetch->err);
    if (reserved) {
        account->status.held_bytes += more;
        fetch->reserved = capacity;
    }
    pthread_mutex_unlock(&account->lock);
    return reserved;
}

bool fetch_make_room(struct fetch *fetch, size_t capacity)
{
    fetch->err.code = ERR_NONE;
    if (capacity > fetch->reserved && !reserve(fetch, capacity))
        return false;
    if (fetch->file)
        return buffer_reserve(&fetch->file, capacity, &fetch->err);
    fetch->file = buffer_new(engine_pool(fetch->account->engine), capacity, &fetch->err);
    if (fetch->file)
        fetch->file->size = 0;
    return fetch->file != NULL;
}

bool fetch_is_known(const struct fetch *fetch)
{
    if (fetch->known_validator[0])
        return strcmp(fetch->known_validator, fetch->validator) == 0;
    return fetch->known_at && fetch->modified && fetch->modified <= fetch->known_at;
}

static enum fetch_result result_of(const struct fetch *fetch)
{
    switch (fetch->err.code) {
    case ERR_NONE:
        return fetch_is_known(fetch) ? FETCH_UNCHANGED : FETCH_OK;
    case ERR_NOT_FOUND:
        return FETCH_NOT_FOUND;
    case ERR_TIMEOUT:
        return FETCH_TIMEOUT;
    case ERR_TOO_LARGE:
        return FETCH_TOO_LARGE;
    case ERR_OVERLOADED:
        return FETCH_OVERLOADED;
    case ERR_CANCELLED:
        return FETCH_CANCELLED;
    default:
        return FETCH_FAILED;
    }
}

void fetch_finish(struct fetch *fetch)
{
    struct source_account *account = fetch->account;
    double seconds = clock_now() - fetch->started;
    pthread_mutex_lock(&account->lock);
    account->status.pending--;
    account->status.results[result_of(fetch)]++;
    account->status.bytes += buffer_bytes(fetch->file).size;
    account->status.connections += (uint64_t)fetch->connections;
    histogram_add(&account->status.seconds, seconds);
    pthread_mutex_unlock(&account->lock);
    fetch->done(fetch);
}

void fetch_release(struct fetch *fetch)
{
    struct source_account *account = fetch->account;
    buffer_release(fetch->file);
    fetch->file = NULL;
    if (!fetch->reserved)
        return;
    engine_return_body(account->engine, fetch->reserved);
    pthread_mutex_lock(&account->lock);
    account->status.held_bytes -= fetch->reserved;
    pthread_mutex_unlock(&account->lock);
    fetch->reserved = 0;
}
