#include "api/http/conditions.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/parse/accept.h"

#define SEPARATORS ", \t"

static bool item_matches(const char *item, size_t length, const char *tag, bool weak)
{
    if (length == 1 && *item == '*')
        return true;
    if (weak && strncmp(item, "W/", 2) == 0) {
        item += 2;
        length -= 2;
    }
    if (length >= 2 && item[0] == '"' && item[length - 1] == '"') {
        item++;
        length -= 2;
    }
    size_t wanted = strlen(tag);
    return wanted && length >= wanted && memcmp(item, tag, wanted) == 0 &&
           (length == wanted || (item[wanted] == '.' && !strchr(tag, '.')));
}

bool etag_matches(const char *header, const char *tag, bool weak)
{
    for (size_t length; *(header += strspn(header, SEPARATORS)); header += length) {
        length = strcspn(header, SEPARATORS);
        if (item_matches(header, length, tag, weak))
            return true;
    }
    return false;
}

void conditions_view_etag(const struct conditions *conditions, const struct job_snapshot *snapshot,
                          char etag[ETAG_SIZE])
{
    uint64_t hash = auto_formats_hash(snapshot->revisions, conditions->auto_formats);
    hash = form_hash(hash, conditions->query);
    snprintf(etag, ETAG_SIZE, "%s.%016" PRIx64, snapshot->target.revision, hash);
}

static bool check_if_match(const struct conditions *conditions, const char *revision,
                           struct error *err)
{
    const char *wanted = conditions->if_match;
    if (!wanted || (*revision && etag_matches(wanted, revision, false)))
        return true;
    if (*revision)
        return fail(err, ERR_REVISION_MISMATCH, "If-Match is %s, but the revision is \"%s\"",
                    wanted, revision);
    return fail(err, ERR_REVISION_MISMATCH, "If-Match is %s, but %s", wanted,
                *conditions->target->name ? "there is no such image" : "a group has no revision");
}

enum precondition conditions_check(const void *context, const struct job_snapshot *snapshot,
                                   struct error *err)
{
    const struct conditions *conditions = context;
    const char *revision = snapshot->target.revision, *unwanted = conditions->if_none_match;
    if (!check_if_match(conditions, revision, err))
        return PRECONDITION_FAILS;
    if (unwanted && conditions->target->kind == JOB_PUT && !*conditions->target->name) {
        set_error(err, ERR_REVISION_MISMATCH, "If-None-Match is %s, but a group has no revision",
                  unwanted);
        return PRECONDITION_FAILS;
    }
    if (!unwanted || !*revision)
        return PRECONDITION_HOLDS;
    if (conditions->target->kind == JOB_VIEW) {
        char etag[ETAG_SIZE];
        conditions_view_etag(conditions, snapshot, etag);
        return etag_matches(unwanted, etag, true) ? PRECONDITION_SKIPS : PRECONDITION_HOLDS;
    }
    if (!etag_matches(unwanted, revision, true))
        return PRECONDITION_HOLDS;
    set_error(err, ERR_REVISION_MISMATCH,
              "If-None-Match is %s, but the image exists, at revision \"%s\"", unwanted, revision);
    return PRECONDITION_FAILS;
}
