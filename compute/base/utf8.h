/* Telling text from other bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The length of the valid UTF-8 sequence that starts the `size` (1 or more) bytes, or 0. */
static inline size_t utf8_sequence_length(const char *text, size_t size)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned lead = (unsigned char)text[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || length > size)
        return 0;
    unsigned code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        return 0;
    return length;
}

/* Of one valid sequence. XML cannot write most control characters, nor U+FFFE and U+FFFF. */
static inline bool utf8_fits_xml(const char *sequence, size_t length)
{
    unsigned char lead = (unsigned char)*sequence;
    if (length == 1)
        return lead >= ' ' || lead == '\t' || lead == '\n' || lead == '\r';
    return memcmp(sequence, "\xef\xbf", 2) != 0 || (unsigned char)sequence[2] < 0xbe;
}
