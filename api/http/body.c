#include "api/http/body.h"

#include "compute/base/uncached_copy.h"

#define FIRST_ROOM (32 * KIB)

static bool take_credit(struct body *body, struct api *api)
{
    size_t left = atomic_load(&api->body_credit);
    while (left >= body->length) {
        if (atomic_compare_exchange_weak(&api->body_credit, &left, left - body->length)) {
            body->credit = body->length;
            return true;
        }
    }
    return false;
}

bool body_reserve(struct body *body, struct api *api, size_t bytes, struct error *err)
{
    if (!engine_reserve_body(api->engine, bytes, err))
        return false;
    body->reserved += bytes;
    return true;
}

bool body_expect(struct body *body, struct api *api, size_t length, struct error *err)
{
    body->length = length;
    if (length == UNKNOWN_LENGTH || length == 0)
        return true;
    if (length > api->settings.max_body)
        return fail(err, ERR_TOO_LARGE, "the body is %zu bytes, and the limit is %zu (max-body)",
                    length, api->settings.max_body);
    if (take_credit(body, api)) {
        body->room = length;
        return body_reserve(body, api, length, err);
    }
    /* Only a question: would it fit now? */
    if (!engine_reserve_body(api->engine, length, err))
        return false;
    engine_return_body(api->engine, length);
    return true;
}

/* Asks for the whole anew, so that the engine can tell a body that could never fit. */
static bool reserve_room(struct body *body, struct api *api, size_t room, struct error *err)
{
    engine_return_body(api->engine, body->reserved);
    body->reserved = 0;
    body->room = room;
    return body_reserve(body, api, room, err);
}

static bool grow(struct body *body, struct api *api, size_t size, struct error *err)
{
    size_t most = min_size(body->length, api->settings.max_body);
    if (size > most)
        return fail(err, ERR_TOO_LARGE, "the body passes the limit of %zu bytes (max-body)", most);
    return (reserve_room(body, api, min_size(max_size(2 * size, FIRST_ROOM), most), err) ||
            reserve_room(body, api, min_size(size + size / 8, most), err)) &&
           (!body->buffer || buffer_reserve(&body->buffer, body->room, err));
}

bool body_append(struct body *body, struct api *api, struct bytes bytes, struct error *err)
{
    size_t had = buffer_bytes(body->buffer).size, size = had + bytes.size;
    if (size > body->room && !grow(body, api, size, err))
        return false;
    if (!body->buffer)
        body->buffer = buffer_new(api->pool, body->room, err);
    if (!body->buffer)
        return false;
    copy_uncached(body->buffer->data + had, bytes);
    body->buffer->size = size;
    return true;
}

void body_complete(struct body *body, struct api *api)
{
    if (body->credit)
        atomic_fetch_add(&api->body_credit, body->credit);
    body->credit = 0;
}

void body_free(struct body *body, struct api *api)
{
    body_complete(body, api);
    buffer_release(body->buffer);
    if (body->reserved)
        engine_return_body(api->engine, body->reserved);
    *body = (struct body){0};
}
