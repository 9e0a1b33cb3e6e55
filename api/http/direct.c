#include "api/http/direct.h"

#include "api/render/answer.h"
#include "api/render/describe.h"
#include "api/web.h"

#define PAGE_POLICY                                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; " \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static void answer_constant(struct response *response, const char *media_type, struct span text)
{
    if (response_add_piece(response, (struct bytes){(const uint8_t *)text.text, text.length}, NULL))
        response_succeed(response, media_type);
}

static bool answer_web_file(struct span name, struct response *response, struct error *err)
{
    const struct web_file *file = web_files;
    while (file->name && !span_is(name, file->name))
        file++;
    if (!file->name)
        return fail(err, ERR_NOT_FOUND, "the page has no file \"%.*s\"", SHOWN(name));
    response_add_header(response, "Content-Security-Policy", PAGE_POLICY);
    response_add_header(response, "Referrer-Policy", "no-referrer");
    answer_constant(response, file->media_type, (struct span){file->data, *file->size});
    return true;
}

static bool answer_probe(bool passes, struct response *response, struct error *err)
{
    if (passes)
        answer_constant(response, JSON_TYPE, span_of("{\"status\":\"ok\"}\n"));
    else if (problem_kind(err->code)->status != 503)
        err->code = ERR_EXECUTOR_UNAVAILABLE;
    return passes;
}

static bool answer_listing(struct api *api, const char *group, struct response *response,
                           struct error *err)
{
    struct arena arena = {0};
    struct stored_info *images;
    int count;
    bool listed = engine_list_group(api->engine, group, &arena, &images, &count, err);
    if (listed)
        answer_group(response, api->pool, images, count);
    arena_free(&arena);
    return listed;
}

static bool answer_buffer(struct response *response, const char *media_type, struct buffer *body)
{
    response_set(response, 200, media_type, body);
    return true;
}

static bool answer_metrics(struct api *api, struct response *response)
{
    struct error ignored;
    struct daemon_state daemon = {api->engine,
                                  &api->limits,
                                  api->settings.max_connections,
                                  api_is_ready(api, &ignored),
                                  api->fetcher,
                                  api->settings.origin.sources};
    return answer_buffer(response, "text/plain; version=0.0.4; charset=utf-8",
                         metrics_text(api->metrics, &daemon));
}

bool answer_directly(struct api *api, const struct route *route, const char *group,
                     struct response *response, struct error *err)
{
    response_add_header(response, "Cache-Control", "no-cache");
    switch (route->id) {
    case ROUTE_PAGE:
        return answer_web_file(span_of("index.html"), response, err);
    case ROUTE_WEB_FILE:
        return answer_web_file(route->parts[0], response, err);
    case ROUTE_HEALTH:
        return answer_probe(engine_is_healthy(api->engine, err), response, err);
    case ROUTE_READY:
        return answer_probe(api_is_ready(api, err), response, err);
    case ROUTE_METRICS:
        return answer_metrics(api, response);
    case ROUTE_OPENAPI:
        return answer_buffer(response, JSON_TYPE, buffer_retain(api->openapi_json));
    case ROUTE_OPS:
        return answer_buffer(response, JSON_TYPE, buffer_retain(api->ops_json));
    case ROUTE_BRUSHES:
        return answer_buffer(response, JSON_TYPE, buffer_retain(api->brushes_json));
    case ROUTE_SOURCES:
        return answer_buffer(response, JSON_TYPE,
                             describe_sources(&api->settings.origin, api->pool));
    case ROUTE_DEVICES:
        return answer_buffer(response, JSON_TYPE, describe_devices(api->engine, api->pool));
    case ROUTE_GROUP:
        return answer_listing(api, group, response, err);
    default:
        return fail(err, ERR_INTERNAL, "%s needs a job", route_pattern(route->id));
    }
}
