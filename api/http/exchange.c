#include "api/http/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/http/access.h"
#include "api/http/body.h"
#include "api/http/conditions.h"
#include "api/http/direct.h"
#include "api/http/picture.h"
#include "api/parse/accept.h"
#include "api/parse/prepare.h"
#include "api/render/answer.h"
#include "compute/base/log.h"

#define MAX_REQUEST_ID 128

struct exchange {
    struct api *api;
    atomic_int references;
    double started;

    /* While the job is out, only its `prepare` allocates here. */
    struct arena arena;
    char method[16], client[64], own_id[17];
    const char *id, *path;
    struct span query;
    struct request_headers headers;
    struct error header_error;
    struct route route;
    size_t received;

    /* From exchange_submit() on, the job owns these. */
    struct body body;
    struct submission submission;
    struct parser parser;
    struct conditions conditions;
    struct parsed_request request;
    struct picture_exchange picture;
    bool is_submitted;
    struct job job;

    void (*wake)(void *context);
    void *wake_context;
    struct response response;
    char device[16];
    size_t answer_charge;
    bool is_recorded;
};

/* A proxy's client sends "http://host/path". */
static const char *skip_authority(const char *target)
{
    struct span text = span_of(target);
    if (!span_starts_with(text, "http://") && !span_starts_with(text, "https://"))
        return target;
    const char *host = strstr(target, "//") + 2;
    return host + strcspn(host, "/?");
}

struct exchange *exchange_new(struct api *api, const char *target, const char *client)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    char *path = arena_text(&exchange->arena, target, strlen(target));
    if (!path) {
        free(exchange);
        return NULL;
    }
    char *query = strchr(path, '?');
    if (query)
        *query++ = '\0';
    exchange->path = skip_authority(path);
    exchange->query = span_of(query);
    exchange->api = api;
    exchange->started = clock_now();
    atomic_init(&exchange->references, 1);
    snprintf(exchange->client, sizeof exchange->client, "%s", client);
    snprintf(exchange->own_id, sizeof exchange->own_id, "%016" PRIx64,
             atomic_fetch_add(&api->next_request_id, 1));
    exchange->id = exchange->own_id;
    atomic_fetch_add(&api->metrics->in_flight, 1);
    return exchange;
}

struct exchange *exchange_retain(struct exchange *exchange)
{
    atomic_fetch_add(&exchange->references, 1);
    return exchange;
}

void exchange_release(struct exchange *exchange)
{
    if (atomic_fetch_sub(&exchange->references, 1) > 1)
        return;
    response_free(&exchange->response);
    if (exchange->answer_charge)
        engine_return_answer(exchange->api->engine, exchange->answer_charge);
    arena_free(&exchange->arena);
    free(exchange);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    if (exchange->header_error.code == ERR_NONE)
        request_headers_add(&exchange->headers, name, value, &exchange->arena,
                            &exchange->header_error);
}

void exchange_refuse(struct exchange *exchange, const struct error *err)
{
    if (exchange->response.status)
        return;
    if (!exchange->is_submitted)
        body_free(&exchange->body, exchange->api);
    if (err->code == ERR_METHOD_NOT_ALLOWED)
        response_add_header(&exchange->response, "Allow", route_methods(exchange->route.id));
    response_set_problem(&exchange->response, exchange->api->pool, err);
}

static bool is_method(const struct exchange *exchange, const char *method)
{
    return strcmp(exchange->method, method) == 0;
}

static bool is_picture(const struct exchange *exchange)
{
    return exchange->route.id == ROUTE_PICTURE || exchange->route.id == ROUTE_IMGPROXY;
}

static bool has_layers(const struct exchange *exchange)
{
    return exchange->route.id == ROUTE_GROUP &&
           (is_method(exchange, "PUT") || is_method(exchange, "POST"));
}

static bool needs_job(const struct exchange *exchange)
{
    enum route_id id = exchange->route.id;
    return id == ROUTE_PROCESS || id == ROUTE_BATCH || id == ROUTE_OPERATION || id == ROUTE_IMAGE ||
           is_picture(exchange) || has_layers(exchange) || exchange->job.target.kind == JOB_LIST ||
           (id == ROUTE_GROUP && is_method(exchange, "DELETE"));
}

static bool address_job(struct exchange *exchange, struct error *err)
{
    const struct route *route = &exchange->route;
    struct job *job = &exchange->job;
    if (route->id != ROUTE_GROUP && route->id != ROUTE_IMAGE)
        return true;
    job->target.kind = is_method(exchange, "DELETE") ? JOB_DELETE
                       : is_method(exchange, "PUT")  ? JOB_PUT
                       : has_layers(exchange)        ? JOB_PROCESS
                       : is_method(exchange, "POST") ? JOB_EDIT
                                                     : JOB_VIEW;
    /* A group's list may have to come from the disk, for which no HTTP thread waits. */
    if (route->id == ROUTE_GROUP && (is_method(exchange, "GET") || is_method(exchange, "HEAD")) &&
        exchange->api->limits.store_dir)
        job->target.kind = JOB_LIST;
    return copy_store_name("a group's name", route->parts[0], job->target.group, err) &&
           (route->id == ROUTE_GROUP ||
            copy_store_name("an image's name", route->parts[1], job->target.name, err));
}

/* Refuses all that can be refused before the body comes. */
static bool admit_job(struct exchange *exchange, size_t length, struct error *err)
{
    struct api *api = exchange->api;
    struct job *job = &exchange->job;
    const char *encoding = exchange->headers.content_encoding;
    if (length && (job->target.kind == JOB_VIEW || job->target.kind == JOB_DELETE) &&
        length != UNKNOWN_LENGTH)
        return fail(err, ERR_BAD_REQUEST, "%s takes no body", exchange->method);
    if (encoding && *encoding && !span_is(span_of(encoding), "identity"))
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the body has Content-Encoding \"%.40s\"; send the file as it is", encoding);
    struct form *form = &exchange->submission.form;
    if (!form_add_query(form, exchange->query, &exchange->arena, err))
        return false;
    const struct field *priority = form_find(form, "priority");
    job->high_priority = priority && span_is(span_unquote(priority->value), "high");
    return body_expect(&exchange->body, api, length, err) &&
           engine_has_room(api->engine, job->high_priority, err);
}

static bool admit_picture(struct exchange *exchange, size_t length, struct error *err)
{
    struct api *api = exchange->api;
    if (length)
        return fail(err, ERR_BAD_REQUEST, "%s takes no body", exchange->method);
    exchange->parser = (struct parser){&exchange->arena, api->settings.max_ops, &api->brushes};
    exchange->picture =
        (struct picture_exchange){api, &exchange->headers, &exchange->parser, &exchange->request};
    return picture_begin(&exchange->picture, exchange->route.id, exchange->path, exchange->query,
                         err) &&
           engine_has_room(api->engine, false, err);
}

static bool begin(struct exchange *exchange, const struct error *busy, struct upload *upload,
                  struct error *err)
{
    struct api *api = exchange->api;
    const struct request_headers *headers = &exchange->headers;
    char *path = arena_text(&exchange->arena, exchange->path, strlen(exchange->path));
    if (!path)
        return fail_no_memory(err);
    exchange->route = route_match(path);
    if (exchange->route.id == ROUTE_NONE && !exchange->route.is_guarded &&
        imgproxy_takes(&api->settings.imgproxy, span_of(exchange->path)))
        exchange->route.id = ROUTE_IMGPROXY;
    struct error refused_origin;
    bool origin_passes =
        access_check_origin(&api->settings, headers, &exchange->response, &refused_origin);
    if (exchange->header_error.code != ERR_NONE) {
        *err = exchange->header_error;
        return false;
    }
    if (!request_headers_body_length(headers, &upload->length, err))
        return false;
    if (!origin_passes) {
        *err = refused_origin;
        return false;
    }
    if (is_method(exchange, "OPTIONS")) {
        access_answer_preflight(headers, route_methods(exchange->route.id), &exchange->response);
        return true;
    }
    if ((exchange->route.is_guarded && !access_check_token(&api->settings, headers, err)) ||
        !route_check(&exchange->route, exchange->method, exchange->path, err) ||
        !address_job(exchange, err))
        return false;
    if (!needs_job(exchange))
        return answer_directly(api, &exchange->route, exchange->job.target.group,
                               &exchange->response, err);
    if (busy) {
        *err = *busy;
        return false;
    }
    return is_picture(exchange) ? admit_picture(exchange, upload->length, err)
                                : admit_job(exchange, upload->length, err);
}

bool exchange_begin(struct exchange *exchange, const char *method, const struct error *busy,
                    struct upload *upload)
{
    const struct request_headers *headers = &exchange->headers;
    struct span id = span_of(headers->request_id);
    if (id.length <= MAX_REQUEST_ID && span_is_made_of(id, "-_.:=+/@"))
        exchange->id = headers->request_id;
    snprintf(exchange->method, sizeof exchange->method, "%s", method);
    *upload = (struct upload){UNKNOWN_LENGTH, span_is(span_of(headers->expect), "100-continue")};
    struct error err;
    if (!begin(exchange, busy, upload, &err))
        exchange_refuse(exchange, &err);
    return !exchange->response.status;
}

bool exchange_receive(struct exchange *exchange, struct bytes bytes)
{
    struct error err;
    exchange->received += bytes.size;
    if (body_append(&exchange->body, exchange->api, bytes, &err))
        return true;
    exchange_refuse(exchange, &err);
    return false;
}

static bool reserve_for_parser(struct parser *parser, size_t bytes, struct error *err)
{
    struct exchange *exchange = CONTAINER_OF(parser, struct exchange, parser);
    return body_reserve(&exchange->body, exchange->api, bytes, err);
}

static bool prepare(struct job *job, struct job_request *request, struct error *err)
{
    struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
    struct api *api = exchange->api;
    exchange->parser = (struct parser){.arena = &exchange->arena,
                                       .max_ops = api->settings.max_ops,
                                       .brushes = &api->brushes,
                                       .reserve = reserve_for_parser};
    exchange->submission.op = exchange->route.op;
    exchange->submission.is_batch = exchange->route.id == ROUTE_BATCH;
    exchange->submission.has_layers = has_layers(exchange);
    exchange->submission.content_type = exchange->headers.content_type;
    exchange->submission.body = exchange->body.buffer;
    exchange->submission.exact = api->settings.exact;
    exchange->conditions =
        (struct conditions){&job->target, exchange->headers.if_match,
                            exchange->headers.if_none_match, &exchange->submission.form};
    if (!prepare_request(&exchange->parser, &exchange->submission, job, &exchange->request, err))
        return false;
    if (request_negotiates(&exchange->request))
        exchange->request.job.auto_formats =
            accept_formats(exchange->headers.accept, api->settings.auto_formats);
    exchange->conditions.auto_formats = &exchange->request.job.auto_formats;
    *request = exchange->request.job;
    if (job->target.kind != JOB_PROCESS) {
        request->precondition = conditions_check;
        request->precondition_context = &exchange->conditions;
    }
    return true;
}

/* Its URL was parsed before its file was fetched. */
static bool prepare_picture(struct job *job, struct job_request *request, struct error *err)
{
    *request = CONTAINER_OF(job, struct exchange, job)->request.job;
    return true;
}

static void answer(struct job *job, const struct job_result *result)
{
    struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
    struct api *api = exchange->api;
    /* After a failure, `prepare` may still be running, so what it writes is not read. */
    if (result->err.code == ERR_NONE && job->target.kind == JOB_VIEW) {
        char etag[ETAG_SIZE];
        conditions_view_etag(&exchange->conditions, &result->inputs[0].snapshot, etag);
        response_format_header(&exchange->response, "ETag", "\"%s\"", etag);
        response_add_header(&exchange->response, "Cache-Control", "no-cache");
    }
    answer_job(&exchange->response, api->pool, job->target.kind, &exchange->request, result);
    if (is_picture(exchange))
        picture_end(&exchange->picture, result, &exchange->response);
    if (result->device)
        snprintf(exchange->device, sizeof exchange->device, "%s", result->device);
    exchange->answer_charge = response_size(&exchange->response);
    engine_charge_answer(api->engine, result, exchange->answer_charge);
    exchange->wake(exchange->wake_context);
}

static bool prepare_listing(struct job *job, struct job_request *request, struct error *err)
{
    return true;
}

static void answer_listed(struct job *job, const struct job_result *result)
{
    struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
    struct error err = result->err;
    if (err.code || !answer_directly(exchange->api, &exchange->route, job->target.group,
                                     &exchange->response, &err))
        exchange_refuse(exchange, &err);
    engine_charge_answer(exchange->api->engine, result, 0);
    exchange->wake(exchange->wake_context);
}

static void release(struct job *job)
{
    struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
    body_free(&exchange->body, exchange->api);
    fetch_release(&exchange->picture.fetch);
    exchange_release(exchange);
}

/* Ends what exchange_submit() began, where no job will. A response that is made already stands. */
static void end_without_job(struct exchange *exchange, const struct error *err)
{
    exchange_refuse(exchange, err);
    exchange->wake(exchange->wake_context);
    release(&exchange->job);
}

static void submit_fetched(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, picture.fetch);
    if (!picture_needs_job(&exchange->picture, &exchange->response) ||
        !engine_submit(exchange->api->engine, &exchange->job, &fetch->err))
        end_without_job(exchange, &fetch->err);
}

void exchange_submit(struct exchange *exchange, void (*wake)(void *context), void *context)
{
    struct job *job = &exchange->job;
    body_complete(&exchange->body, exchange->api);
    exchange->wake = wake;
    exchange->wake_context = context;
    exchange->is_submitted = true;
    bool lists = job->target.kind == JOB_LIST;
    job->prepare = lists ? prepare_listing : is_picture(exchange) ? prepare_picture : prepare;
    job->answer = lists ? answer_listed : answer;
    job->release = release;
    struct fetch *fetch = &exchange->picture.fetch;
    fetch->cancelled = &job->deadline.cancelled;
    fetch->done = submit_fetched;
    struct error err;
    exchange_retain(exchange);
    if (is_picture(exchange) ? !fetcher_start(exchange->api->fetcher, fetch, &err)
                             : !engine_submit(exchange->api->engine, job, &err))
        end_without_job(exchange, &err);
}

void exchange_cancel(struct exchange *exchange)
{
    atomic_store(&exchange->job.deadline.cancelled, true);
}

static void log_request(const struct exchange *exchange, double seconds)
{
    const struct response *response = &exchange->response;
    enum log_level level = response->status == 500 ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO;
    if (!log_is_on(level))
        return;
    char status[12], received[24], sent[24], millis[24];
    snprintf(status, sizeof status, "%d", response->status);
    snprintf(received, sizeof received, "%zu", exchange->received);
    snprintf(sent, sizeof sent, "%zu", response_size(response));
    snprintf(millis, sizeof millis, "%.3f", seconds * 1000);
    bool failed = response->problem.code != ERR_NONE;
    struct log_field fields[] = {
        {"id", exchange->id},
        {"client", exchange->client},
        {"method", exchange->method},
        {"path", exchange->path},
        {"status", status, .is_number = true},
        {"received", received, .is_number = true},
        {"sent", sent, .is_number = true},
        {"ms", millis, .is_number = true},
        {"device", exchange->device[0] ? exchange->device : NULL},
        {"warning", response->warnings[0] ? response->warnings : NULL},
        {"code", failed ? problem_kind(response->problem.code)->code : NULL},
        {"detail", failed ? response->problem.detail : NULL},
    };
    log_fields(level, "request", fields, COUNT_OF(fields));
}

const struct response *exchange_respond(struct exchange *exchange)
{
    struct response *response = &exchange->response;
    if (exchange->is_recorded)
        return response;
    exchange->is_recorded = true;
    if (is_picture(exchange) && response->problem.code != ERR_NONE)
        response_add_header(response, "Cache-Control", "no-store");
    response_add_header(response, "X-Request-Id", exchange->id);
    response_add_header(response, "X-Content-Type-Options", "nosniff");
    struct metrics *metrics = exchange->api->metrics;
    double seconds = clock_now() - exchange->started;
    atomic_fetch_sub(&metrics->in_flight, 1);
    metrics_count_request(metrics, &exchange->route, response, exchange->received, seconds);
    log_request(exchange, seconds);
    return response;
}

void exchange_end(struct exchange *exchange)
{
    struct response *response = &exchange->response;
    if (!exchange->is_submitted)
        body_free(&exchange->body, exchange->api);
    if (!exchange->is_recorded && response->problem.code == ERR_NONE) {
        set_error(&response->problem, ERR_CANCELLED, "the connection ended before the answer");
        response->status = problem_kind(ERR_CANCELLED)->status;
        response_free(response);
    }
    exchange_respond(exchange);
    exchange_release(exchange);
}
