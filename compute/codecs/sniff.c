#include "compute/codecs/sniff.h"

#include <ctype.h>

#include "compute/base/bytes.h"

#define MOST_BRAND_BYTES KIB
#define MOST_PROLOG_BYTES (64 * KIB)

bool has_brand(struct bytes start, const char brand[static 4])
{
    if (!bytes_match(start, 4, LITERAL("ftyp")))
        return false;
    size_t end = min_size(min_size(load_be32(start.data), start.size), MOST_BRAND_BYTES);
    for (size_t at = 8; at + 4 <= end; at += 4)
        if (memcmp(start.data + at, brand, 4) == 0)
            return true;
    return false;
}

/* Empty if `end` does not come. */
static struct bytes skip_past(struct bytes text, struct bytes end)
{
    const uint8_t *found = memmem(text.data, text.size, end.data, end.size);
    return bytes_from(text, found ? (size_t)(found - text.data) + end.size : text.size);
}

/* Skips one declaration, comment or instruction. Those inside a DOCTYPE count as their own. */
static struct bytes skip_markup(struct bytes text)
{
    if (bytes_match(text, 0, LITERAL("<!--")))
        return skip_past(text, LITERAL("-->"));
    if (bytes_match(text, 0, LITERAL("<?")))
        return skip_past(text, LITERAL("?>"));
    while (text.size && text.data[0] != '>' && text.data[0] != '[') {
        bool is_quote = text.data[0] == '"' || text.data[0] == '\'';
        struct bytes rest = bytes_from(text, 1);
        text = is_quote ? skip_past(rest, (struct bytes){text.data, 1}) : rest;
    }
    return bytes_from(text, min_size(text.size, 1));
}

bool begins_like_svg(struct bytes start)
{
    struct bytes text = {start.data, min_size(start.size, MOST_PROLOG_BYTES)};
    if (bytes_match(text, 0, LITERAL("\xef\xbb\xbf")))
        text = bytes_from(text, 3);
    while (text.size) {
        if (isspace(text.data[0]))
            text = bytes_from(text, 1);
        else if (bytes_match(text, 0, LITERAL("<!")) || bytes_match(text, 0, LITERAL("<?")) ||
                 text.data[0] == ']')
            text = skip_markup(text);
        else
            break;
    }
    return bytes_match(text, 0, LITERAL("<svg")) && text.size > 4 &&
           (isspace(text.data[4]) || text.data[4] == '>' || text.data[4] == ':' ||
            text.data[4] == '/');
}
