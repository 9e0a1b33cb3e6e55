#include "compute/store/etag.h"

#include <string.h>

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
    return length && length == strlen(tag) && memcmp(item, tag, length) == 0;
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
