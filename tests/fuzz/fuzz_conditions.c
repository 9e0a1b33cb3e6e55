/* The value of If-Match or If-None-Match. */
#include <stdlib.h>

#include "api/http/conditions.h"

#define REVISION "00ab-7"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *header = strndup(size ? (const char *)data : "", size);
    if (!header)
        return 0;
    bool strong = etag_matches(header, REVISION, false),
         weak = etag_matches(header, REVISION, true);
    if ((strong && !weak) || (weak && !strstr(header, REVISION) && !strchr(header, '*')))
        abort();
    free(header);
    return 0;
}
