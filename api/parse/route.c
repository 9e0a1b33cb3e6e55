#include "api/parse/route.h"

#include "api/parse/chain.h"
#include "api/parse/form.h"

#define MAX_SEGMENTS 4
#define READ_ONLY "GET, HEAD, OPTIONS"

/* The first that fits wins. */
static const struct {
    const char *pattern, *methods;
} routes[ROUTE_COUNT] = {
    [ROUTE_NONE] = {"other", "GET, HEAD, POST, PUT, DELETE, OPTIONS"},
    [ROUTE_IMGPROXY] = {"imgproxy", READ_ONLY},
    [ROUTE_PAGE] = {"/", READ_ONLY},
    [ROUTE_WEB_FILE] = {"/web/{file}", READ_ONLY},
    [ROUTE_HEALTH] = {"/health", READ_ONLY},
    [ROUTE_READY] = {"/ready", READ_ONLY},
    [ROUTE_METRICS] = {"/metrics", READ_ONLY},
    [ROUTE_OPENAPI] = {"/openapi.json", READ_ONLY},
    [ROUTE_PICTURE] = {"/img/{source}/{path}", READ_ONLY},
    [ROUTE_OPS] = {"/v1/ops", READ_ONLY},
    [ROUTE_DEVICES] = {"/v1/devices", READ_ONLY},
    [ROUTE_BRUSHES] = {"/v1/brushes", READ_ONLY},
    [ROUTE_SOURCES] = {"/v1/sources", READ_ONLY},
    [ROUTE_PROCESS] = {"/v1/process", "POST, OPTIONS"},
    [ROUTE_BATCH] = {"/v1/batch", "POST, OPTIONS"},
    [ROUTE_GROUP] = {"/v1/images/{group}", "GET, HEAD, POST, PUT, DELETE, OPTIONS"},
    [ROUTE_IMAGE] = {"/v1/images/{group}/{name}", "GET, HEAD, POST, PUT, DELETE, OPTIONS"},
    [ROUTE_OPERATION] = {"/v1/{op}", "POST, OPTIONS"},
};

const char *route_pattern(enum route_id id)
{
    return routes[id].pattern;
}

const char *route_methods(enum route_id id)
{
    return routes[id].methods;
}

static bool fits(const char *pattern, const struct span *segments, int count, struct span *parts)
{
    struct span rest = pattern[1] ? span_of(pattern + 1) : (struct span){0};
    for (int i = 0; i < count; i++) {
        if (!rest.text)
            return false;
        struct span wanted = span_split(&rest, '/');
        if (span_is(wanted, "{path}")) /* It stands for any number of segments. */
            return true;
        if (span_first(wanted) == '{')
            *parts++ = segments[i];
        else if (!span_equal(segments[i], wanted))
            return false;
    }
    return !rest.text;
}

struct route route_match(char *path)
{
    struct route route = {ROUTE_NONE};
    if (*path != '/')
        return route;
    struct span segments[MAX_SEGMENTS + 1];
    int count = 0;
    for (char *at = path + 1; *at && count <= MAX_SEGMENTS; at += *at == '/') {
        size_t length = strcspn(at, "/");
        segments[count++] = percent_decode(at, length, '+');
        at += length;
    }
    route.is_guarded = count > 0 && span_is(segments[0], "v1");
    for (int id = ROUTE_PAGE; id < ROUTE_COUNT && route.id == ROUTE_NONE; id++)
        if (fits(routes[id].pattern, segments, count, route.parts))
            route.id = id;
    struct error ignored;
    if (route.id == ROUTE_OPERATION)
        route.op = op_find(route.parts[0], &ignored);
    return route;
}

static bool takes_method(enum route_id id, const char *method)
{
    for (struct span rest = span_of(routes[id].methods); rest.text;) {
        struct span taken = span_split(&rest, ',');
        if (taken.length == strlen(method) && memcmp(taken.text, method, taken.length) == 0)
            return true;
    }
    return false;
}

bool route_check(const struct route *route, const char *method, const char *path, struct error *err)
{
    bool is_unknown_op = route->id == ROUTE_OPERATION && !route->op;
    if (is_unknown_op && strcmp(method, "POST") == 0)
        return op_find(route->parts[0], err) != NULL;
    if (route->id == ROUTE_NONE || is_unknown_op)
        return fail(err, ERR_NOT_FOUND,
                    "there is nothing at %.200s; /openapi.json lists the routes", path);
    if (!takes_method(route->id, method))
        return fail(err, ERR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", path,
                    routes[route->id].methods, method);
    return true;
}

bool copy_store_name(const char *what, struct span text, char name[NAME_SIZE], struct error *err)
{
    if (text.length >= NAME_SIZE || !span_is_made_of(text, "_-"))
        return fail(err, ERR_BAD_PARAMETER,
                    "%s must be 1 to %d of A-Z, a-z, 0-9, _ and -, not \"%.*s\"", what,
                    NAME_SIZE - 1, SHOWN(text));
    memcpy(name, text.text, text.length);
    name[text.length] = '\0';
    return true;
}
