#include "client/sign.h"

#include <stdio.h>

#include "api/parse/form.h"
#include "api/parse/signature.h"

/* A browser escapes the others before it sends a URL, which would change the signed bytes. */
static bool is_sent_as_it_is(int c)
{
    return c > ' ' && c <= '~' && !strchr("\"'<>\\^`{|}", c);
}

/* Without an earlier signature, or an empty query. */
static struct span without_signature(struct span target)
{
    const char *query = memchr(target.text, '?', target.length);
    if (!query)
        return target;
    const char *end = target.text + target.length,
               *last = memrchr(query, '&', (size_t)(end - query));
    last = last ? last : query;
    bool is_dropped = last + 1 == end || strncmp(last + 1, "s=", 2) == 0;
    return is_dropped ? span_between(target.text, last) : target;
}

bool print_signed_url(const char *url, const char *key, struct error *err)
{
    if (!key)
        return fail(err, ERR_BAD_PARAMETER, "sign needs the setting url-key or url-key-file");
    /* Past any scheme and host. */
    const char *path = url + strcspn(url, "/");
    if (strncmp(path, "//", 2) == 0)
        path += 2 + strcspn(path + 2, "/");
    if (!span_starts_with(span_of(path), "/img/"))
        return fail(err, ERR_BAD_PARAMETER,
                    "expected a URL whose path is /img/SOURCE/FILE, not \"%.200s\"", url);
    const char *fragment = path + strcspn(path, "#");
    struct arena arena = {0};
    const char *target =
        percent_encode(without_signature(span_between(path, fragment)), is_sent_as_it_is, &arena);
    char signature[SIGNATURE_SIZE];
    bool is_signed = target && signature_make(span_of(key), span_of(target), signature);
    if (is_signed)
        printf("%.*s%s%cs=%s%s\n", (int)(path - url), url, target, strchr(target, '?') ? '&' : '?',
               signature, fragment);
    arena_free(&arena);
    return is_signed || fail_no_memory(err);
}
