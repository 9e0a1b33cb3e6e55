/* Entity tags, and the conditional requests that name them (RFC 9110, section 13). */
#pragma once

#include "api/parse/form.h"
#include "compute/job/request.h"

#define ETAG_SIZE (REVISION_SIZE + 17)

struct conditions {
    const struct job_target *target;
    const char *if_match, *if_none_match; /* The headers as they were sent, or NULL. */
    /* All that selects a view besides its images. */
    const struct form *query;
    const struct auto_formats *auto_formats;
};

/*
 * Whether the value of If-Match or If-None-Match names `tag`, or is `*`. A tag whose quotes a
 * shell has eaten counts; one marked W/ counts only if `weak`. Every view's tag names its revision.
 */
bool etag_matches(const char *header, const char *tag, bool weak);

/* Without quotes: the image's revision, a dot, and a hash of the query and the other images. */
void conditions_view_etag(const struct conditions *conditions, const struct job_snapshot *snapshot,
                          char etag[ETAG_SIZE]);

/* A job's precondition, whose context is a struct conditions. */
enum precondition conditions_check(const void *context, const struct job_snapshot *snapshot,
                                   struct error *err);
