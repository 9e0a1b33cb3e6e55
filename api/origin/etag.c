#include "api/origin/etag.h"

#include <inttypes.h>
#include <stdio.h>

void etag_compose(uint64_t variant, const char *validator, char etag[PICTURE_ETAG_SIZE])
{
    int length = snprintf(etag, PICTURE_ETAG_SIZE, "%016" PRIx64 "-", variant);
    base64url_encode(span_of(validator), etag + length);
}

void etag_find_validator(const char *header, uint64_t variant, char validator[VALIDATOR_SIZE])
{
    char start[PICTURE_ETAG_SIZE], decoded[PICTURE_ETAG_SIZE];
    etag_compose(variant, "", start);
    validator[0] = '\0';
    const char *found = strstr(header, start);
    if (!found)
        return;
    found += strlen(start);
    struct span code = {found, strcspn(found, "\", \t")};
    struct span text =
        code.length < sizeof decoded ? base64url_decode(code, decoded) : (struct span){0};
    /* The client wrote it, and it goes into a header. */
    for (size_t i = 0; i < text.length; i++)
        if (text.text[i] < ' ' || text.text[i] > '~')
            return;
    if (text.length && text.length < VALIDATOR_SIZE)
        snprintf(validator, VALIDATOR_SIZE, "%.*s", (int)text.length, text.text);
}
