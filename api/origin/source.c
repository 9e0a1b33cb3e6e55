#include "api/origin/source.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/parse/form.h"

#define S3_SCHEME "s3://"
#define LOCAL_SCHEME "local://"

/* S3's signatures allow nothing more in a path. */
static bool is_plain_in_path(int c)
{
    return isalnum(c) || strchr("-._~/", c);
}

static bool is_plain_in_url(int c)
{
    return is_plain_in_path(c) || strchr("%?#:@!$&'()*+,;=[]", c);
}

/* Its text is NULL when out of memory. */
static struct span unescape(const char *text, struct arena *arena)
{
    char *copy = arena_text(arena, text, strlen(text));
    return copy ? percent_decode(copy, strlen(text), '+') : (struct span){0};
}

static const char *slash_after(struct span path)
{
    return path.length && path.text[path.length - 1] == '/' ? "" : "/";
}

/* An http or https URL in its normal form. */
struct web_url {
    const char *server;      /* In lower case, with the port. */
    const char *credentials; /* "user:password@", or empty. */
    const char *path, *query;
};

/* Empty if the URL has none. */
static const char *url_part(CURLU *url, CURLUPart part, struct arena *arena)
{
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    return text && arena_adopt(arena, text, curl_free) ? text : "";
}

/* libcurl reads it, so that the host that is checked is the one that it would call. */
static bool parse_web_url(const char *text, struct arena *arena, struct web_url *web)
{
    if (!span_starts_with(span_of(text), "http://") && !span_starts_with(span_of(text), "https://"))
        return false;
    const char *escaped = percent_encode(span_of(text), is_plain_in_url, arena);
    CURLU *url = escaped ? curl_url() : NULL;
    *web = (struct web_url){0};
    if (url && curl_url_set(url, CURLUPART_URL, escaped, 0) == CURLUE_OK) {
        const char *user = url_part(url, CURLUPART_USER, arena);
        const char *server = arena_format(
            arena, "%s://%s:%s", url_part(url, CURLUPART_SCHEME, arena),
            url_part(url, CURLUPART_HOST, arena), url_part(url, CURLUPART_PORT, arena));
        *web = (struct web_url){
            .server = server ? span_to_lower(span_of(server), arena) : NULL,
            .credentials = *user ? arena_format(arena, "%s:%s@", user,
                                                url_part(url, CURLUPART_PASSWORD, arena))
                                 : "",
            .path = url_part(url, CURLUPART_PATH, arena),
            .query = url_part(url, CURLUPART_QUERY, arena),
        };
    }
    curl_url_cleanup(url);
    return web->server && web->credentials && *web->path;
}

static bool define_folder(struct picture_source *source, struct span place, struct arena *arena,
                          struct error *err)
{
    /* No shell expands a tilde in a file of settings. */
    const char *home = span_starts_with(place, "~/") ? getenv("HOME") : NULL;
    place = span_after(place, home ? 1 : 0);
    source->kind = SOURCE_FOLDER;
    source->root = arena_format(arena, "%s%.*s", home ? home : "", (int)place.length, place.text);
    if (!source->root)
        return fail_no_memory(err);
    struct stat status;
    int why = stat(source->root, &status) != 0  ? errno
              : !S_ISDIR(status.st_mode)        ? ENOTDIR
              : access(source->root, X_OK) != 0 ? errno
                                                : 0;
    return !why || fail(err, ERR_BAD_PARAMETER, "cannot use the folder \"%.300s\": %s",
                        source->root, strerror(why));
}

static bool define_http(struct picture_source *source, const char *place, struct arena *arena,
                        struct error *err)
{
    struct web_url url;
    if (strchr(place, ' ') || !parse_web_url(place, arena, &url) || *url.query)
        return fail(err, ERR_BAD_PARAMETER,
                    "expected a folder, s3://bucket/prefix/, or a URL without a space or a query, "
                    "such as https://shop.example/media/");
    const char *slash = slash_after(span_of(url.path)), *host = strstr(url.server, "//") + 2;
    struct span prefix = unescape(url.path, arena);
    source->kind = SOURCE_HTTP;
    source->server = url.server;
    source->prefix =
        prefix.text ? arena_format(arena, "%.*s%s", (int)prefix.length, prefix.text, slash) : NULL;
    source->root = arena_format(arena, "%.*s%s%s%s%s", (int)(host - url.server), url.server,
                                url.credentials, host, url.path, slash);
    return (source->prefix && source->root) || fail_no_memory(err);
}

/* A certificate for *.s3.REGION.amazonaws.com does not cover a bucket with a dot in its name. */
static const char *bucket_url(struct span bucket, const struct s3_account *s3, struct arena *arena)
{
    int length = (int)bucket.length;
    if (s3->endpoint)
        return arena_format(arena, "%s%s%.*s", s3->endpoint, slash_after(span_of(s3->endpoint)),
                            length, bucket.text);
    if (memchr(bucket.text, '.', bucket.length))
        return arena_format(arena, "https://s3.%s.amazonaws.com/%.*s", s3->region, length,
                            bucket.text);
    return arena_format(arena, "https://%.*s.s3.%s.amazonaws.com", length, bucket.text, s3->region);
}

static bool define_s3(struct picture_source *source, const char *place, const struct s3_account *s3,
                      struct arena *arena, struct error *err)
{
    const char *name = place + strlen(S3_SCHEME), *prefix = name + strcspn(name, "/");
    struct span bucket = span_between(name, prefix);
    struct web_url endpoint;
    if (!span_is_made_of(bucket, "-._"))
        return fail(err, ERR_BAD_PARAMETER, "expected s3://bucket or s3://bucket/prefix/");
    if (s3->endpoint && (!parse_web_url(s3->endpoint, arena, &endpoint) || *endpoint.query))
        return fail(err, ERR_BAD_PARAMETER,
                    "s3-endpoint must be a URL such as https://minio.example:9000");
    if (!span_is_made_of(span_of(s3->region), "-_"))
        return fail(err, ERR_BAD_PARAMETER,
                    "s3-region must be a name such as eu-west-1, not \"%.60s\"", s3->region);
    source->kind = SOURCE_S3;
    source->server = arena_text(arena, place, (size_t)(prefix - place));
    source->prefix = arena_format(arena, "%s%s", prefix, slash_after(span_of(prefix)));
    const char *url = bucket_url(bucket, s3, arena);
    const char *escaped = percent_encode(span_of(source->prefix), is_plain_in_path, arena);
    source->root = url && escaped ? arena_format(arena, "%s%s", url, escaped) : NULL;
    return (source->server && source->prefix && source->root) || fail_no_memory(err);
}

bool source_define(struct picture_source *source, struct span place, const struct s3_account *s3,
                   struct arena *arena, struct error *err)
{
    const char *text = arena_text(arena, place.text, place.length);
    if (!text)
        return fail_no_memory(err);
    if (span_starts_with(place, S3_SCHEME))
        return define_s3(source, text, s3, arena, err);
    return strstr(text, "://") ? define_http(source, text, arena, err)
                               : define_folder(source, place, arena, err);
}

const char *source_kind_name(enum source_kind kind)
{
    return kind == SOURCE_FOLDER ? "folder" : kind == SOURCE_HTTP ? "http" : "s3";
}

const struct picture_source *source_find(struct source_list sources, struct span name)
{
    for (int i = 0; i < sources.count; i++)
        if (span_is(name, sources.items[i].name))
            return &sources.items[i];
    return NULL;
}

bool fail_no_such_file(const struct picture_source *source, struct error *err)
{
    return fail(err, ERR_NOT_FOUND, "the source \"%s\" has no such file", source->name);
}

/*
 * No name is empty or begins with a dot, which rules out "..". Some servers take a backslash for a
 * slash, so it ends a name too.
 */
static bool is_plain_path(struct span path)
{
    bool begins_name = true;
    for (size_t i = 0; i < path.length; i++) {
        unsigned char c = (unsigned char)path.text[i];
        bool ends_name = c == '/' || c == '\\';
        if (iscntrl(c) || (begins_name && (c == '.' || ends_name)))
            return false;
        begins_name = ends_name;
    }
    return !begins_name;
}

static bool locate_in(const struct picture_source *source, struct span path, struct arena *arena,
                      struct location *location, struct error *err)
{
    if (!is_plain_path(path))
        return fail_no_such_file(source, err);
    location->source = source;
    location->path = source->kind == SOURCE_FOLDER ? arena_text(arena, path.text, path.length)
                                                   : percent_encode(path, is_plain_in_path, arena);
    return location->path || fail_no_memory(err);
}

bool locate_path(struct source_list sources, struct span name, struct span path,
                 struct arena *arena, struct location *location, struct error *err)
{
    const struct picture_source *source = source_find(sources, name);
    if (!source)
        return fail(err, ERR_NOT_FOUND, "there is no source \"%.*s\" (setting: sources)",
                    SHOWN(name));
    return locate_in(source, path, arena, location, err);
}

/* Of nested sources the innermost, since it may have credentials of its own. */
static const struct picture_source *find_enclosing(struct source_list sources, struct span server,
                                                   struct span path)
{
    const struct picture_source *found = NULL;
    for (const struct picture_source *s = sources.items; s < sources.items + sources.count; s++) {
        size_t length = s->prefix ? strlen(s->prefix) : 0;
        if (length && span_is(server, s->server) && path.length >= length &&
            memcmp(path.text, s->prefix, length) == 0 && (!found || length > strlen(found->prefix)))
            found = s;
    }
    return found;
}

static bool fail_outside(struct error *err)
{
    return fail(err, ERR_NOT_FOUND, "the URL lies under no configured source (setting: sources)");
}

static bool locate_in_bucket(struct source_list sources, const char *url, struct arena *arena,
                             struct location *location, struct error *err)
{
    const char *bucket = url + strlen(S3_SCHEME);
    const char *path = bucket + strcspn(bucket, "/");
    struct span key = unescape(path, arena);
    const struct picture_source *source = find_enclosing(sources, span_between(url, path), key);
    return source ? locate_in(source, span_after(key, strlen(source->prefix)), arena, location, err)
                  : fail_outside(err);
}

/* Passes the escaped form of `count` bytes. */
static const char *skip_escaped(const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text += text[0] == '%' && hex_digit(text[1]) >= 0 && hex_digit(text[2]) >= 0 ? 3 : 1;
    return text;
}

/*
 * The rest of the path and the query keep their spelling, which an origin may have signed. All
 * before them, credentials included, is replaced by the source's own.
 */
static bool locate_on_web(struct source_list sources, const char *text, struct arena *arena,
                          struct location *location, struct error *err)
{
    struct web_url url;
    if (!parse_web_url(text, arena, &url))
        return fail_outside(err);
    struct span path = unescape(url.path, arena);
    const struct picture_source *source = find_enclosing(sources, span_of(url.server), path);
    if (!source)
        return fail_outside(err);
    size_t shared = strlen(source->prefix);
    if (!is_plain_path(span_after(path, shared)))
        return fail_no_such_file(source, err);
    location->source = source;
    location->path = arena_format(arena, "%s%s%s", skip_escaped(url.path, shared),
                                  *url.query ? "?" : "", url.query);
    return location->path || fail_no_memory(err);
}

bool locate_url(struct source_list sources, const char *url, struct arena *arena,
                struct location *location, struct error *err)
{
    if (span_starts_with(span_of(url), LOCAL_SCHEME "/"))
        return locate_path(sources, span_of("local"),
                           unescape(url + strlen(LOCAL_SCHEME "/"), arena), arena, location, err);
    return span_starts_with(span_of(url), S3_SCHEME)
               ? locate_in_bucket(sources, url, arena, location, err)
               : locate_on_web(sources, url, arena, location, err);
}
