#include "api/http/picture.h"

#include <curl/curl.h>
#include <inttypes.h>

#include "api/http/access.h"
#include "api/origin/request.h"
#include "api/parse/accept.h"
#include "compute/base/hash.h"

/* So that parsing, which an HTTP thread does here, takes no time to speak of. */
#define MAX_URL_BYTES (16 * KIB)

static bool check_expiry(const struct picture_exchange *picture, struct error *err)
{
    return !picture->expires || time(NULL) < picture->expires ||
           fail(err, ERR_EXPIRED, "the URL expired at %" PRId64 ", in seconds since 1970",
                picture->expires);
}

static bool read_url(struct picture_exchange *picture, const char *path, struct span query,
                     struct error *err)
{
    const struct api_settings *settings = &picture->api->settings;
    struct arena *arena = picture->parser->arena;
    struct picture_url url = {0};
    bool is_public;
    if (!url_authorize(&settings->origin, path, query, arena, &url, &is_public, err) ||
        (!is_public && !access_check_token(settings, picture->headers, err)) ||
        !url_resolve(&settings->origin, path, arena, &url, err))
        return false;
    picture->is_private = !is_public && settings->token;
    picture->expires = url.expires;
    picture->variant = form_hash(HASH_START, &url.options);
    picture->fetch.location = url.location;
    return check_expiry(picture, err) &&
           picture_request_parse(picture->parser, url.options, url.is_signed, settings->exact,
                                 picture->request, err);
}

/* No token is asked for: where there is one, the daemon starts only with an imgproxy-key. */
static bool read_imgproxy_url(struct picture_exchange *picture, const char *path, struct error *err)
{
    const struct api_settings *settings = &picture->api->settings;
    struct arena *arena = picture->parser->arena;
    struct parsed_request *request = picture->request;
    struct imgproxy_url *url = parser_allocate(picture->parser, sizeof *url, err);
    if (!url || !imgproxy_parse(&settings->imgproxy, span_of(path), arena, url, err))
        return false;
    picture->imgproxy = url;
    picture->expires = url->expires;
    picture->variant = hash_text(HASH_START, url->identity);
    if (url->max_file_size)
        picture->fetch.max_size = min_size(picture->fetch.max_size, url->max_file_size);
    struct form options = {0};
    if (!check_expiry(picture, err) ||
        !locate_url(settings->origin.sources, url->source, arena, &picture->fetch.location, err) ||
        !form_add_query(&options, span_of(url->query), arena, err) ||
        !picture_request_parse(picture->parser, options, url->is_signed, settings->exact, request,
                               err))
        return false;
    /* The client wrote none of these options, so it is not warned of any. */
    request->given = 0;
    request->ignores_accept = !url->negotiates;
    return imgproxy_apply(url, arena, &request->job, err);
}

static void read_conditions(struct picture_exchange *picture)
{
    const struct request_headers *headers = picture->headers;
    struct fetch *fetch = &picture->fetch;
    if (headers->if_none_match)
        etag_find_validator(headers->if_none_match, picture->variant, fetch->known_validator);
    else if (headers->if_modified_since)
        fetch->known_at = curl_getdate(headers->if_modified_since, NULL);
}

bool picture_begin(struct picture_exchange *picture, enum route_id route, const char *path,
                   struct span query, struct error *err)
{
    const struct api_settings *settings = &picture->api->settings;
    struct job_request *job = &picture->request->job;
    if (strlen(path) + query.length > MAX_URL_BYTES)
        return fail(err, ERR_TOO_LARGE, "a picture's URL has at most %zu KiB; use a preset",
                    MAX_URL_BYTES / KIB);
    picture->fetch =
        (struct fetch){.max_size = settings->max_body, .arena = picture->parser->arena};
    if (route == ROUTE_IMGPROXY ? !read_imgproxy_url(picture, path, err)
                                : !read_url(picture, path, query, err))
        return false;
    if (request_negotiates(picture->request))
        job->auto_formats = accept_formats(picture->headers->accept, settings->auto_formats);
    /* As imgproxy does, where the browser takes none of those. */
    job->auto_formats.keeps_input = route == ROUTE_IMGPROXY;
    picture->variant = auto_formats_hash(picture->variant, &job->auto_formats);
    read_conditions(picture);
    return true;
}

static void add_cache_headers(const struct picture_exchange *picture, struct response *response)
{
    const struct fetch *fetch = &picture->fetch;
    char etag[PICTURE_ETAG_SIZE], date[40];
    etag_compose(picture->variant, fetch->validator, etag);
    response_format_header(response, "ETag", "W/\"%s\"", etag);

    int64_t now = time(NULL), seconds = (int64_t)picture->api->settings.origin.max_age;
    if (picture->expires && picture->expires - now < seconds)
        seconds = picture->expires > now ? picture->expires - now : 0;
    response_format_header(response, "Cache-Control", "%s, max-age=%" PRId64,
                           picture->is_private ? "private" : "public", seconds);

    struct tm parts;
    if (fetch->modified && fetch->modified <= now && gmtime_r(&fetch->modified, &parts) &&
        strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &parts))
        response_format_header(response, "Last-Modified", "%s", date);
}

static bool is_unchanged(const struct picture_exchange *picture)
{
    return fetch_is_known(&picture->fetch) ||
           span_is(span_of(picture->headers->if_none_match), "*");
}

bool picture_needs_job(struct picture_exchange *picture, struct response *response)
{
    struct fetch *fetch = &picture->fetch;
    struct bytes bytes = buffer_bytes(fetch->file);
    if (fetch->err.code != ERR_NONE)
        return false;
    if (is_unchanged(picture)) {
        response->status = 304;
        if (request_negotiates(picture->request))
            response_add_header(response, "Vary", "Accept");
        add_cache_headers(picture, response);
        return false;
    }
    /* The job would say so too, but with advice on how to post a file. */
    if (!bytes.size || !codec_sniff(bytes))
        return fail(&fetch->err, ERR_UNSUPPORTED_FORMAT, "the source's file is %s",
                    bytes.size ? "no picture in a format that rasterd reads" : "empty");
    picture->input = (struct job_file){.file = {bytes, fetch->file}};
    picture->request->job.inputs = &picture->input;
    picture->request->job.input_count = 1;
    return true;
}

void picture_end(const struct picture_exchange *picture, const struct job_result *result,
                 struct response *response)
{
    if (response->problem.code != ERR_NONE)
        return;
    const struct codec *format = result->inputs[0].outputs[0].format;
    const char *disposition =
        picture->imgproxy ? imgproxy_disposition(picture->imgproxy, format, picture->parser->arena)
                          : NULL;
    if (disposition)
        response_add_header(response, "Content-Disposition", disposition);
    /* The rest of a cut-off file may be on its way. */
    if (result->inputs[0].warnings & 1U << WARNING_INCOMPLETE)
        response_add_header(response, "Cache-Control", "no-store");
    else
        add_cache_headers(picture, response);
}
