/* The value of Accept. */
#include <stdlib.h>
#include <string.h>

#include "api/parse/accept.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *header = strndup(size ? (const char *)data : "", size);
    if (!header)
        return 0;
    struct auto_formats formats = accept_formats(header, (const char *[]){"webp", "png", NULL});
    for (int i = 0; i < formats.count; i++)
        if (!strcasestr(header, formats.items[i]->media_type))
            abort();
    free(header);
    return 0;
}
