/* Which paths exist, and the methods that each takes. */
#pragma once

#include "api/parse/span.h"
#include "compute/job/request.h"

enum route_id {
    ROUTE_NONE,
    ROUTE_IMGPROXY, /* A setting gives its path, so route_match() never finds it. */
    ROUTE_PAGE,
    ROUTE_WEB_FILE,
    ROUTE_HEALTH,
    ROUTE_READY,
    ROUTE_METRICS,
    ROUTE_OPENAPI,
    ROUTE_PICTURE,
    ROUTE_OPS,
    ROUTE_DEVICES,
    ROUTE_BRUSHES,
    ROUTE_SOURCES,
    ROUTE_PROCESS,
    ROUTE_BATCH,
    ROUTE_GROUP,
    ROUTE_IMAGE,
    ROUTE_OPERATION,
    ROUTE_COUNT
};

struct route {
    enum route_id id;
    bool is_guarded;      /* It lies under /v1, whether or not it exists. */
    struct span parts[2]; /* What stood for each {...} of the pattern, decoded. */
    const struct op *op;  /* For ROUTE_OPERATION; NULL if there is none of that name. */
};

/* `path` is decoded in place, and the route points into it. */
struct route route_match(char *path);

/* Such as "/v1/images/{group}". */
const char *route_pattern(enum route_id id);

/* As the Allow header lists them. */
const char *route_methods(enum route_id id);

/* That the route exists and takes the method. */
bool route_check(const struct route *route, const char *method, const char *path,
                 struct error *err);

/* Copies a group's or a stored image's name, if it is a valid one. */
bool copy_store_name(const char *what, struct span text, char name[NAME_SIZE], struct error *err);
