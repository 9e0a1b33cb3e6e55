#include "api/parse/json_reader.h"

#include <ctype.h>
#include <jansson.h>

/* Eight layer groups take three levels each, and a brush's curves six more. */
#define MAX_NESTING 48
#define LONGEST_ESCAPE 6 /* Characters that stand for one byte. */

struct checker {
    const char *at, *end;
    const char *expected; /* Set on failure. */
};

static int peek(const struct checker *checker)
{
    return checker->at < checker->end ? (unsigned char)*checker->at : -1;
}

static bool take(struct checker *checker, int c)
{
    bool found = peek(checker) == c;
    checker->at += found;
    return found;
}

static void skip_spaces(struct checker *checker)
{
    while (is_space(peek(checker)))
        checker->at++;
}

static bool expect(struct checker *checker, const char *what)
{
    checker->expected = what;
    return false;
}

static bool check_digits(struct checker *checker)
{
    const char *start = checker->at;
    while (peek(checker) >= '0' && peek(checker) <= '9')
        checker->at++;
    return checker->at > start || expect(checker, "a digit");
}

static bool check_number(struct checker *checker)
{
    take(checker, '-');
    if (!check_digits(checker) || (take(checker, '.') && !check_digits(checker)))
        return false;
    if (!take(checker, 'e') && !take(checker, 'E'))
        return true;
    if (!take(checker, '+'))
        take(checker, '-');
    return check_digits(checker);
}

/* What follows a backslash is left to json_unescape(). */
static bool check_string(struct checker *checker)
{
    if (!take(checker, '"'))
        return expect(checker, "a name in double quotes");
    while (!take(checker, '"')) {
        take(checker, '\\');
        if (peek(checker) < ' ')
            return expect(checker, "the closing double quote");
        checker->at++;
    }
    return true;
}

static bool check_word(struct checker *checker)
{
    static const char *const words[] = {"true", "false", "null"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (span_starts_with(span_between(checker->at, checker->end), words[i])) {
            checker->at += strlen(words[i]);
            return true;
        }
    return expect(checker, "a value");
}

static bool check_value(struct checker *checker, int depth);

static bool check_key(struct checker *checker)
{
    skip_spaces(checker);
    if (!check_string(checker))
        return false;
    skip_spaces(checker);
    return take(checker, ':') || expect(checker, "':'");
}

static bool check_container(struct checker *checker, int depth)
{
    if (depth == MAX_NESTING)
        return expect(checker, "less deeply nested lists and objects");
    bool is_object = *checker->at++ == '{';
    int closer = is_object ? '}' : ']';
    skip_spaces(checker);
    if (take(checker, closer))
        return true;
    do {
        if ((is_object && !check_key(checker)) || !check_value(checker, depth + 1))
            return false;
    } while (take(checker, ','));
    return take(checker, closer) || expect(checker, is_object ? "',' or '}'" : "',' or ']'");
}

static bool check_value(struct checker *checker, int depth)
{
    skip_spaces(checker);
    int c = peek(checker);
    bool valid = c == '[' || c == '{'     ? check_container(checker, depth)
                 : c == '"'               ? check_string(checker)
                 : c == '-' || isdigit(c) ? check_number(checker)
                                          : check_word(checker);
    if (valid)
        skip_spaces(checker);
    return valid;
}

static const char *likely_cause(struct span text, const char *at)
{
    struct span rest = span_between(at, text.text + text.length);
    struct span before = span_trim(span_between(text.text, at));
    int c = span_first(rest);
    if (!rest.length)
        return " (the text ends too soon)";
    if (c == '\'' || span_starts_with(rest, "\u201c") || span_starts_with(rest, "\u2018"))
        return " (JSON takes straight double quotes, not single or curly ones)";
    if (c == '/' || c == '#')
        return " (JSON has no comments)";
    if (span_starts_with(rest, "\u00a0"))
        return " (that is a no-break space)";
    if ((c == ']' || c == '}') && before.length && before.text[before.length - 1] == ',')
        return " (JSON allows no trailing comma)";
    return "";
}

bool json_check(struct span text, struct error *err)
{
    struct checker checker = {text.text, text.text + text.length};
    if (check_value(&checker, 0) &&
        (checker.at == checker.end || expect(&checker, "the end of the text")))
        return true;
    int line = 1, column = 1;
    for (const char *at = text.text; at < checker.at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    struct span found = {checker.at, min_size((size_t)(checker.end - checker.at), 20)};
    return fail(err, ERR_BAD_REQUEST,
                "bad JSON at line %d, column %d: expected %s, found \"%.*s\"%s", line, column,
                checker.expected, SHOWN(found), likely_cause(text, checker.at));
}

const char *json_skip(struct span text)
{
    const char *at = text.text, *end = at + text.length;
    int depth = 0;
    while (at < end) {
        char c = *at++;
        if (c == '"') {
            while (at < end && *at != '"')
                at += *at == '\\' && at + 1 < end ? 2 : 1;
            at += at < end;
        }
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth <= 0)
            break;
    }
    return at;
}

struct json_walk json_walk(struct span container)
{
    return (struct json_walk){.rest = {container.text + 1, container.length - 2},
                              .in_object = container.text[0] == '{'};
}

static bool is_separator(int c)
{
    return c == ',' || c == ':' || is_space(c);
}

static struct span take_value(struct span *rest)
{
    while (is_separator(span_first(*rest)))
        *rest = span_after(*rest, 1);
    struct span value = {rest->text, 0};
    if (is_json_container(*rest) || span_first(*rest) == '"')
        value = span_between(rest->text, json_skip(*rest));
    else
        while (value.length < rest->length && !is_separator(value.text[value.length]))
            value.length++;
    *rest = span_after(*rest, value.length);
    return value;
}

static struct span inside_quotes(struct span string)
{
    return (struct span){string.text + 1, string.length - 2};
}

/* One that is too long or has a bad escape stays as written, and so equals no name. */
static void read_key(struct json_walk *walk, struct span string)
{
    walk->key = inside_quotes(string);
    if (!memchr(walk->key.text, '\\', walk->key.length) ||
        walk->key.length > LONGEST_ESCAPE * sizeof walk->key_text)
        return;
    json_t *decoded = json_loadb(string.text, string.length, JSON_DECODE_ANY, NULL);
    size_t length = json_string_length(decoded);
    if (decoded && length <= sizeof walk->key_text)
        walk->key =
            (struct span){memcpy(walk->key_text, json_string_value(decoded), length), length};
    json_decref(decoded);
}

bool json_next(struct json_walk *walk)
{
    walk->value = take_value(&walk->rest);
    if (walk->in_object && walk->value.length) {
        read_key(walk, walk->value);
        walk->value = take_value(&walk->rest);
    }
    return walk->value.length > 0;
}

int json_count(struct span container)
{
    int count = 0;
    for (struct json_walk walk = json_walk(container); json_next(&walk);)
        count++;
    return count;
}

bool json_unescape(struct span string, struct arena *arena, struct span *text, struct error *err)
{
    *text = inside_quotes(string);
    if (!memchr(text->text, '\\', text->length))
        return true;
    json_error_t why;
    json_t *decoded = json_loadb(string.text, string.length, JSON_DECODE_ANY, &why);
    if (!decoded)
        return fail(err, ERR_BAD_REQUEST, "bad JSON string %.*s: %s", SHOWN(string), why.text);
    text->length = json_string_length(decoded);
    text->text = arena_text(arena, json_string_value(decoded), text->length);
    json_decref(decoded);
    return text->text || fail_no_memory(err);
}
