/* Borrowed text that need not end in a NUL, and the words and numbers that people write in it. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "compute/base/arena.h"
#include "compute/base/util.h"

struct span {
    const char *text;
    size_t length;
};

/* The arguments for "%.*s", cut so that an error's detail keeps room for its own words. */
#define SHOWN(span) (int)min_size((span).length, 60), (span).text

static inline struct span span_of(const char *text)
{
    return (struct span){text ? text : "", text ? strlen(text) : 0};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline struct span span_of_bytes(struct bytes bytes)
{
    return bytes.size ? (struct span){(const char *)bytes.data, bytes.size} : span_of("");
}

static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){span.text + count, span.length - count};
}

/* NUL if there is none. */
static inline int span_first(struct span span)
{
    return span.length ? (unsigned char)span.text[0] : 0;
}

/* 0 to 15, or -1. */
static inline int hex_digit(int c)
{
    int letter = c | 0x20;
    return c >= '0' && c <= '9' ? c - '0' : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static inline bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Without white space, no-break spaces and byte-order marks at its ends. */
struct span span_trim(struct span span);

/* Trimmed, and without one pair of straight or curly quotes around it. */
struct span span_unquote(struct span span);

static inline bool span_is_exactly(struct span span, const char *word)
{
    return span.length == strlen(word) && memcmp(span.text, word, span.length) == 0;
}

/* These three ignore letter case. */
bool span_equal(struct span a, struct span b);
bool span_is(struct span span, const char *word);
bool span_starts_with(struct span span, const char *prefix);

/*
 * Takes what lies before the next separator, trimmed, off `rest`. After the last piece `rest->text`
 * is NULL: `for (struct span rest = list; rest.text;) use(span_split(&rest, ','));`
 */
struct span span_split(struct span *rest, char separator);

/* Whether it is not empty, and holds only ASCII letters, digits and those `marks`. */
bool span_is_made_of(struct span span, const char *marks);

/* A copy in `arena`, ended by a NUL. NULL when out of memory. */
char *span_to_lower(struct span span, struct arena *arena);

bool span_is_utf16(struct span span);

/* A finite decimal number, and nothing else. */
bool span_to_number(struct span span, double *number);

/* true, yes, on or 1; false, no, off or 0. */
bool span_to_bool(struct span span, bool *value);

/* The index in a list that NULL ends, or -1. */
int span_find(struct span span, const char *const *words);

/* "a, b or c", from a list that NULL ends. Returns `text`. */
const char *join_words(const char *const *words, char *text, size_t size);
