#include "api/parse/form.h"

#include <stdio.h>

#include "compute/base/hash.h"

/* RFC 2046 allows 70. */
#define MAX_BOUNDARY 200
#define MAX_PART_HEADERS (8 * KIB)

struct span percent_decode(char *text, size_t length, char plus)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        char c = text[i] == '+' ? plus : text[i];
        if (c == '%' && i + 2 < length && hex_digit(text[i + 1]) >= 0 &&
            hex_digit(text[i + 2]) >= 0) {
            c = (char)(hex_digit(text[i + 1]) * 16 + hex_digit(text[i + 2]));
            i += 2;
        }
        text[kept++] = c;
    }
    return (struct span){text, kept};
}

char *percent_encode(struct span text, bool (*is_kept)(int c), struct arena *arena)
{
    char *copy = arena_alloc(arena, 3 * text.length + 1), *to = copy;
    for (size_t i = 0; copy && i < text.length; i++) {
        int c = (unsigned char)text.text[i];
        to += snprintf(to, 4, c && is_kept(c) ? "%c" : "%%%02X", c);
    }
    return copy;
}

bool form_add(struct form *form, struct field field, struct arena *arena, struct error *err)
{
    if (form->count++ == MAX_FIELDS)
        return fail(err, ERR_TOO_LARGE,
                    "a request has at most %d parameters and parts; write a list with commas",
                    MAX_FIELDS);
    if (span_is(field.name, "_"))
        return true;
    struct field *copy = arena_copy(arena, &field, sizeof field);
    if (!copy)
        return fail_no_memory(err);
    *(form->last ? &form->last->next : &form->first) = copy;
    form->last = copy;
    return true;
}

bool form_add_query(struct form *form, struct span query, struct arena *arena, struct error *err)
{
    char *at = arena_text(arena, query.text, query.length);
    if (!at)
        return fail_no_memory(err);
    while (*at) {
        size_t length = strcspn(at, "&"), name_length = strcspn(at, "=&");
        size_t value_start = min_size(name_length + 1, length);
        struct field field = {
            .name = span_trim(percent_decode(at, name_length, ' ')),
            .value = percent_decode(at + value_start, length - value_start, ' '),
        };
        if (memchr(field.name.text, '\0', field.name.length) ||
            memchr(field.value.text, '\0', field.value.length))
            return fail(err, ERR_BAD_PARAMETER, "the query holds a NUL byte (%%00)");
        if (length && !form_add(form, field, arena, err))
            return false;
        at += length + (at[length] == '&');
    }
    return true;
}

const struct field *form_find(const struct form *form, const char *name)
{
    const struct field *field = form->first;
    while (field && !span_is(field->name, name))
        field = field->next;
    return field;
}

bool form_take(struct form *form, const char *name, struct span *value, struct error *err)
{
    *value = (struct span){0};
    form->last = NULL;
    for (struct field **link = &form->first; *link;) {
        if (!span_is((*link)->name, name)) {
            form->last = *link;
            link = &form->last->next;
        } else if (value->text) {
            return fail(err, ERR_BAD_PARAMETER, "%s is given more than once", name);
        } else {
            *value = (*link)->value;
            *link = (*link)->next;
        }
    }
    return true;
}

/* The length keeps apart forms that would otherwise read the same. */
static uint64_t hash_span(uint64_t hash, struct span span)
{
    return hash_bytes(hash_number(hash, span.length), span.text, span.length);
}

uint64_t form_hash(uint64_t hash, const struct form *form)
{
    for (const struct field *field = form->first; field; field = field->next)
        hash = hash_span(hash_span(hash, field->name), field->value);
    return hash;
}

/* Like span_split() at ';', but not inside double quotes. */
static struct span take_attribute(struct span *rest)
{
    size_t length = 0;
    for (bool quoted = false; length < rest->length; length++) {
        char c = rest->text[length];
        if (c == ';' && !quoted)
            break;
        quoted ^= c == '"';
        length += quoted && c == '\\' && length + 1 < rest->length;
    }
    struct span attribute = {rest->text, length};
    *rest = span_after(*rest, min_size(length + 1, rest->length));
    return attribute;
}

/* The value in `type; name="value"`. Its text is NULL if there is none. */
static struct span find_attribute(struct span header, const char *name)
{
    while (header.length) {
        struct span value = take_attribute(&header);
        if (span_is(span_split(&value, '='), name) && value.text)
            return span_unquote(value);
    }
    return (struct span){0};
}

bool is_multipart(const char *content_type)
{
    struct span rest = span_of(content_type);
    return span_is(span_split(&rest, ';'), "multipart/form-data");
}

static void read_part_header(struct span line, struct field *field, bool *has_empty_filename)
{
    struct span name = span_split(&line, ':');
    if (!line.text)
        return;
    if (span_is(name, "Content-Disposition")) {
        struct span filename = find_attribute(line, "filename");
        field->name = find_attribute(line, "name");
        field->filename = filename;
        field->is_file |= filename.text || find_attribute(line, "filename*").text;
        *has_empty_filename = filename.text && !filename.length;
    } else if (span_is(name, "Content-Type")) {
        line = span_trim(line);
        field->is_file |=
            span_starts_with(line, "image/") || span_starts_with(line, "application/octet-stream");
    }
}

static bool add_part(struct form *form, struct span part, struct arena *arena, struct error *err)
{
    struct field field = {.value = part, .is_part = true};
    bool has_empty_filename = false;
    for (struct span line; field.value.text && (line = span_split(&field.value, '\n')).length;) {
        if ((size_t)(line.text - part.text) + line.length > MAX_PART_HEADERS)
            return fail(err, ERR_BAD_REQUEST, "a multipart part's headers pass %zu KiB",
                        MAX_PART_HEADERS / KIB);
        read_part_header(line, &field, &has_empty_filename);
    }
    if (!field.value.text)
        field.value = span_after(part, part.length);
    if (!field.name.length || memchr(field.name.text, '\0', field.name.length))
        return fail(err, ERR_BAD_REQUEST,
                    "a multipart part has no name in its Content-Disposition");
    /* That is how a browser sends a file field that was left empty. */
    return (has_empty_filename && !field.value.length) || form_add(form, field, arena, err);
}

/* Whether a boundary ends here, and is not just the start of some longer line. */
static bool ends_boundary(struct span rest)
{
    return !rest.length || is_space(rest.text[0]) || span_starts_with(rest, "--");
}

/* Takes what lies before the next delimiter off `rest`, and the delimiter too. */
static bool take_until(struct span *rest, struct span delimiter, struct span *before)
{
    const char *start = rest->text, *end = start + rest->length;
    do {
        const char *found = memmem(rest->text, rest->length, delimiter.text, delimiter.length);
        if (!found)
            return false;
        *before = span_between(start, found);
        *rest = span_between(found + delimiter.length, end);
    } while (!ends_boundary(*rest));
    return true;
}

bool form_add_multipart(struct form *form, const char *content_type, struct span body,
                        struct arena *arena, struct error *err)
{
    struct span boundary = find_attribute(span_of(content_type), "boundary"), part;
    if (!boundary.length || boundary.length > MAX_BOUNDARY)
        return fail(
            err, ERR_BAD_REQUEST,
            "the Content-Type is multipart/form-data but has no usable boundary; leave that "
            "header to your HTTP client");
    char text[MAX_BOUNDARY + 5];
    snprintf(text, sizeof text, "\r\n--%.*s", (int)boundary.length, boundary.text);
    if (!take_until(&body, span_of(text + 2), &part))
        return fail(err, ERR_BAD_REQUEST, "the body does not hold the multipart boundary \"%.*s\"",
                    SHOWN(boundary));
    /* A body written by hand may have bare line feeds; then a CR before one is data. */
    struct span delimiter = span_of(span_first(body) == '\n' ? text + 1 : text);
    while (!span_starts_with(body, "--")) {
        span_split(&body, '\n');
        if (!body.text || !take_until(&body, delimiter, &part))
            return fail(err, ERR_BAD_REQUEST,
                        "the multipart body is cut off: its closing boundary is missing");
        if (!add_part(form, part, arena, err))
            return false;
    }
    return true;
}
