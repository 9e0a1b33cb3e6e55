#include "api/render/problem.h"

#include "api/render/document.h"

static const struct problem_kind kinds[ERR_COUNT] = {
    [ERR_BAD_REQUEST] = {400, "bad_request", "Bad request"},
    [ERR_BAD_PARAMETER] = {400, "bad_parameter", "Bad parameter"},
    [ERR_UNKNOWN_OPERATION] = {400, "unknown_operation", "Unknown operation"},
    [ERR_UNAUTHORIZED] = {401, "unauthorized", "A valid token is needed"},
    [ERR_ORIGIN_NOT_ALLOWED] = {403, "origin_not_allowed", "Origin not allowed"},
    [ERR_BAD_SIGNATURE] = {403, "bad_signature", "The URL is not rightly signed"},
    [ERR_EXPIRED] = {403, "expired", "The URL has expired"},
    [ERR_NOT_FOUND] = {404, "not_found", "Not found"},
    [ERR_METHOD_NOT_ALLOWED] = {405, "method_not_allowed", "Method not allowed"},
    [ERR_STROKE_CONFLICT] = {409, "stroke_conflict", "The piece does not continue the open stroke"},
    [ERR_REVISION_MISMATCH] = {412, "revision_mismatch", "The image has another revision"},
    [ERR_TOO_LARGE] = {413, "too_large", "Too large"},
    [ERR_UNSUPPORTED_FORMAT] = {415, "unsupported_format", "Unsupported format"},
    [ERR_DAMAGED_IMAGE] = {422, "damaged_image", "Damaged image"},
    [ERR_ORIGIN_FAILED] = {502, "origin_failed", "The source failed"},
    [ERR_OVERLOADED] = {503, "overloaded", "Overloaded"},
    [ERR_DRAINING] = {503, "draining", "Shutting down"},
    [ERR_EXECUTOR_UNAVAILABLE] = {503, "executor_unavailable", "Executor unavailable"},
    [ERR_TIMEOUT] = {504, "timeout", "Timed out"},
    [ERR_STORE_FULL] = {507, "store_full", "The store is full"},
    /* Only the log and the metrics see this one. */
    [ERR_CANCELLED] = {499, "client_gone", "The client has gone"},
    [ERR_INTERNAL] = {500, "internal_error", "Internal error"},
};

const struct problem_kind *problem_kind(enum error_code code)
{
    if (code == ERR_DEVICE || code == ERR_DEVICE_LOST || code == ERR_DEVICE_MEMORY)
        code = ERR_EXECUTOR_UNAVAILABLE;
    return &kinds[kinds[code].status ? code : ERR_INTERNAL];
}

struct buffer *problem_json(const struct error *err, struct buffer_pool *pool)
{
    const struct problem_kind *kind = problem_kind(err->code);
    return document_dump(json_pack("{si ss ss so}", "status", kind->status, "code", kind->code,
                                   "title", kind->title, "detail", document_text(err->detail)),
                         pool);
}
