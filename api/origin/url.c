#include "api/origin/url.h"

#include <math.h>

#include "api/parse/signature.h"

/* 9999-12-31. A later time is one in milliseconds, which would never come. */
#define LAST_SECOND 253402300799.0

/* Takes a last parameter `s` off the query. Its text is NULL if there is none. */
static struct span take_signature(struct span *query)
{
    const char *mark = memrchr(query->text, '&', query->length);
    struct span last = span_between(mark ? mark + 1 : query->text, query->text + query->length);
    if (last.length < 2 || memcmp(last.text, "s=", 2) != 0)
        return (struct span){0};
    *query = mark ? span_between(query->text, mark) : (struct span){0};
    return span_after(last, 2);
}

/* The text of `query` is NULL if the signature stood right after the question mark. */
static bool check_signature(const char *const *keys, const char *path, struct span query,
                            struct span signature, struct arena *arena, struct error *err)
{
    const char *target =
        query.text ? arena_format(arena, "%s?%.*s", path, (int)query.length, query.text) : path;
    if (!target)
        return fail_no_memory(err);
    for (; *keys; keys++)
        if (signature_matches(span_of(*keys), span_of(target), signature))
            return true;
    return fail(err, ERR_BAD_SIGNATURE,
                "the signature does not fit the URL; it covers the path and the query exactly as "
                "they are sent, escapes included, up to &s= or ?s=");
}

static bool is_public_preset(const struct origin_settings *settings, const struct form *form)
{
    const struct field *only = form->count == 1 ? form_find(form, "preset") : NULL;
    const struct preset *preset = only ? preset_find(settings, only->value) : NULL;
    return preset && preset->is_public;
}

bool url_authorize(const struct origin_settings *settings, const char *path, struct span query,
                   struct arena *arena, struct picture_url *url, bool *is_public, struct error *err)
{
    struct span signature = take_signature(&query);
    url->is_signed = settings->keys && signature.text;
    if (url->is_signed && !check_signature(settings->keys, path, query, signature, arena, err))
        return false;
    bool is_read = form_add_query(&url->options, query, arena, err);
    *is_public = url->is_signed || (is_read && is_public_preset(settings, &url->options));
    if (settings->keys && !*is_public)
        return fail(err, ERR_BAD_SIGNATURE,
                    "the URL must end in its signature, the parameter s, as rasterd sign adds it");
    return is_read;
}

bool url_add_default(struct form *options, struct span name, struct span value, struct arena *arena,
                     struct error *err)
{
    for (const struct field *field = options->first; field; field = field->next)
        if (span_equal(field->name, name))
            return true;
    return form_add(options, (struct field){.name = name, .value = value}, arena, err);
}

static bool read_expiry(struct picture_url *url, struct error *err)
{
    struct span text;
    double seconds;
    if (!form_take(&url->options, "expires", &text, err))
        return false;
    if (!text.text)
        return true;
    if (!span_to_number(text, &seconds) || seconds < 1 || seconds > LAST_SECOND)
        return fail(err, ERR_BAD_PARAMETER,
                    "expires must be a time in seconds since 1970, not \"%.*s\"", SHOWN(text));
    url->expires = (int64_t)floor(seconds);
    return true;
}

/* The URL's own parameters win. */
static bool apply_preset(const struct origin_settings *settings, struct form *options,
                         struct arena *arena, struct error *err)
{
    struct span name;
    if (!form_take(options, "preset", &name, err))
        return false;
    if (!name.text)
        return true;
    const struct preset *preset = preset_find(settings, name);
    if (!preset)
        return fail(err, ERR_BAD_PARAMETER, "there is no preset \"%.*s\" (setting: presets)",
                    SHOWN(name));
    struct form named = {0};
    if (!form_add_query(&named, span_of(preset->query), arena, err))
        return false;
    for (const struct field *field = named.first; field; field = field->next)
        if (!url_add_default(options, field->name, field->value, arena, err))
            return false;
    return true;
}

static bool locate(const struct origin_settings *settings, const char *path, struct arena *arena,
                   struct location *location, struct error *err)
{
    char *name = arena_text(arena, path, strlen(path));
    if (!name)
        return fail_no_memory(err);
    name += 1 + strcspn(name + 1, "/");
    name += *name == '/';
    size_t length = strcspn(name, "/");
    char *file = name + length + (name[length] == '/');
    return locate_path(settings->sources, percent_decode(name, length, '+'),
                       percent_decode(file, strlen(file), '+'), arena, location, err);
}

bool url_resolve(const struct origin_settings *settings, const char *path, struct arena *arena,
                 struct picture_url *url, struct error *err)
{
    return read_expiry(url, err) && apply_preset(settings, &url->options, arena, err) &&
           locate(settings, path, arena, &url->location, err);
}
