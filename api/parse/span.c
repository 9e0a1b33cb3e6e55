#include "api/parse/span.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static bool strip_start(struct span *span, const char *mark)
{
    bool found = span_starts_with(*span, mark);
    if (found)
        *span = span_after(*span, strlen(mark));
    return found;
}

static bool strip_end(struct span *span, const char *mark)
{
    size_t length = strlen(mark);
    bool found = span->length >= length && span_is(span_after(*span, span->length - length), mark);
    if (found)
        span->length -= length;
    return found;
}

struct span span_trim(struct span span)
{
    while (span.length) {
        if (is_space(span.text[0]))
            span = span_after(span, 1);
        else if (is_space(span.text[span.length - 1]))
            span.length--;
        else if (isascii(span.text[0] | span.text[span.length - 1]) ||
                 !(strip_start(&span, "\ufeff") || strip_start(&span, "\u00a0") ||
                   strip_end(&span, "\u00a0")))
            break;
    }
    return span;
}

struct span span_unquote(struct span span)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    span = span_trim(span);
    for (int i = 0; i < COUNT_OF(pairs) && !isalnum(span_first(span)); i++) {
        struct span inner = span;
        if (strip_start(&inner, pairs[i][0]) && strip_end(&inner, pairs[i][1]))
            return span_trim(inner);
    }
    return span;
}

bool span_starts_with(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length && strncasecmp(span.text, prefix, length) == 0;
}

bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && (!a.length || strncasecmp(a.text, b.text, a.length) == 0);
}

bool span_is(struct span span, const char *word)
{
    return span_equal(span, span_of(word));
}

bool span_is_made_of(struct span span, const char *marks)
{
    for (size_t i = 0; i < span.length; i++)
        if (!isalnum((unsigned char)span.text[i]) && !(span.text[i] && strchr(marks, span.text[i])))
            return false;
    return span.length > 0;
}

struct span span_split(struct span *rest, char separator)
{
    struct span piece = *rest;
    const char *end = memchr(piece.text, separator, piece.length);
    if (end)
        piece = span_between(piece.text, end);
    *rest = end ? span_after(*rest, piece.length + 1) : (struct span){0};
    return span_trim(piece);
}

char *span_to_lower(struct span span, struct arena *arena)
{
    char *copy = arena_alloc(arena, span.length + 1);
    for (size_t i = 0; copy && i < span.length; i++)
        copy[i] = (char)tolower((unsigned char)span.text[i]);
    return copy;
}

bool span_is_utf16(struct span span)
{
    return span_starts_with(span, "\xff\xfe") || span_starts_with(span, "\xfe\xff");
}

/* Up to 15 digits and their power of ten are exact doubles, so the one division rounds right. */
static bool read_short_decimal(struct span span, double *number)
{
    bool negative = span_first(span) == '-', after_point = false;
    int64_t digits = 0, scale = 1;
    int count = 0;
    for (size_t i = negative; i < span.length; i++) {
        char c = span.text[i];
        if (c == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (c < '0' || c > '9' || ++count > 15)
            return false;
        digits = digits * 10 + (c - '0');
        scale *= after_point ? 10 : 1;
    }
    *number = (double)(negative ? -digits : digits) / (double)scale;
    return count > 0;
}

bool span_to_number(struct span span, double *number)
{
    if (read_short_decimal(span, number))
        return true;
    char text[400], *end;
    if (!span.length || span.length >= sizeof text)
        return false;
    memcpy(text, span.text, span.length);
    text[span.length] = '\0';
    *number = strtod(text, &end);
    return strspn(text, "0123456789+-.eE") == span.length && !*end && isfinite(*number);
}

bool span_to_bool(struct span span, bool *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on", NULL};
    int index = span_find(span, words);
    *value = index % 2 == 1;
    return index >= 0;
}

int span_find(struct span span, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (span_is(span, words[i]))
            return i;
    return -1;
}

const char *join_words(const char *const *words, char *text, size_t size)
{
    size_t length = 0;
    text[0] = '\0';
    for (int i = 0; words[i] && length < size; i++) {
        const char *before = i == 0 ? "" : words[i + 1] ? ", " : " or ";
        length += (size_t)snprintf(text + length, size - length, "%s%s", before, words[i]);
    }
    return text;
}
