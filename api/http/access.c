#include "api/http/access.h"

#define EXPOSED_HEADERS                                                                           \
    "Rasterd-Width, Rasterd-Height, Rasterd-Channels, Rasterd-Type, Rasterd-Executor, "           \
    "Rasterd-Device, Rasterd-Revision, Rasterd-X, Rasterd-Y, X-Request-Id, Server-Timing, ETag, " \
    "Retry-After, Rasterd-Warning, Rasterd-Transform"
#define USUAL_HEADERS "Authorization, Content-Type, If-Match, If-None-Match, X-Request-Id"

static struct span without_port(struct span host, const char *port)
{
    size_t length = strlen(port);
    if (host.length > length && span_is(span_after(host, host.length - length), port))
        host.length -= length;
    return host;
}

/* The scheme is not compared: behind a proxy that ends TLS, the daemon's own origin is https. */
static bool is_own_origin(struct span origin, struct span host)
{
    bool secure = span_starts_with(origin, "https://");
    if (!secure && !span_starts_with(origin, "http://"))
        return false;
    const char *port = secure ? ":443" : ":80";
    origin = span_after(origin, strlen(secure ? "https://" : "http://"));
    return host.length && span_equal(without_port(origin, port), without_port(host, port));
}

bool access_check_origin(const struct api_settings *settings, const struct request_headers *headers,
                         struct response *response, struct error *err)
{
    const char *const *listed = settings->cors_origins;
    if (listed)
        response_add_header(response, "Vary", "Origin");
    if (!headers->origin)
        return true;
    struct span origin = span_of(headers->origin);
    const char *allowed = !listed                                ? NULL
                          : span_find(origin, listed) >= 0       ? headers->origin
                          : span_find(span_of("*"), listed) >= 0 ? "*"
                                                                 : NULL;
    if (allowed) {
        response_add_header(response, "Access-Control-Allow-Origin", allowed);
        response_add_header(response, "Timing-Allow-Origin", allowed);
        response_add_header(response, "Access-Control-Expose-Headers", EXPOSED_HEADERS);
    }
    return allowed || is_own_origin(origin, span_of(headers->host)) ||
           fail(err, ERR_ORIGIN_NOT_ALLOWED,
                "the origin \"%.100s\" is neither this daemon's own nor in cors-origins",
                headers->origin);
}

void access_answer_preflight(const struct request_headers *headers, const char *methods,
                             struct response *response)
{
    response->status = 204;
    response_add_header(response, "Allow", methods);
    if (!headers->origin || !headers->preflight_method)
        return;
    /* Tracing libraries add headers of their own, and none can do harm here. */
    bool echo = span_is_made_of(span_of(headers->preflight_headers), "-_., ");
    response_add_header(response, "Access-Control-Allow-Methods", methods);
    response_add_header(response, "Access-Control-Allow-Headers",
                        echo ? headers->preflight_headers : USUAL_HEADERS);
    response_add_header(response, "Access-Control-Max-Age", "7200");
}

/* Its time depends on the guess's length alone. */
static bool is_secret(struct span guess, struct span secret)
{
    volatile size_t difference = guess.length ^ secret.length;
    for (size_t i = 0; i < guess.length; i++)
        difference |= (unsigned char)(guess.text[i] ^ secret.text[i % secret.length]);
    return difference == 0;
}

bool access_check_token(const struct api_settings *settings, const struct request_headers *headers,
                        struct error *err)
{
    if (!settings->token)
        return true;
    struct span guess = span_of(headers->authorization);
    if (!span_is(span_split(&guess, ' '), "Bearer") || !guess.text)
        return fail(err, ERR_UNAUTHORIZED, "send the header \"Authorization: Bearer TOKEN\"");
    return is_secret(span_trim(guess), span_of(settings->token)) ||
           fail(err, ERR_UNAUTHORIZED, "the bearer token is wrong");
}
