#include "api/origin/settings.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_NAME 64
#define NAME_RULE "a name of up to 64 of A-Z, a-z, 0-9, _ and -"

static bool is_name(struct span text)
{
    return text.length <= MAX_NAME && span_is_made_of(text, "_-");
}

/* The first that is set and not empty. */
static const char *variable(const char *name, const char *other_name)
{
    const char *value = getenv(name);
    if (!(value && *value) && other_name)
        value = getenv(other_name);
    return value && *value ? value : NULL;
}

static void read_environment(struct origin_settings *settings)
{
    struct s3_account *s3 = &settings->s3;
    if (!s3->endpoint)
        s3->endpoint = variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    if (!s3->region)
        s3->region = variable("AWS_REGION", "AWS_DEFAULT_REGION");
    if (!s3->region)
        s3->region = "us-east-1";
    s3->key_id = variable("AWS_ACCESS_KEY_ID", NULL);
    s3->secret = variable("AWS_SECRET_ACCESS_KEY", NULL);
    s3->session_token = variable("AWS_SESSION_TOKEN", NULL);
    settings->ca_file = variable("SSL_CERT_FILE", NULL);
}

/* The most items that a text can hold, and one more. */
static size_t most_items(const char *text)
{
    return span_of(text).length / 2 + 2;
}

/*
 * Takes the next item that is not empty off `rest`; its length is 0 after the last. A line's end
 * parts items too. If `is_named`, the separator counts only before "name=" or the end, since a
 * folder's name may hold one.
 */
static struct span next_item(const char **rest, char separator, bool is_named)
{
    const char ends[] = {separator, '\r', '\n', '\0'};
    struct span item = {0};
    while (*rest && **rest && !item.length) {
        const char *end = *rest + strcspn(*rest, ends);
        while (is_named && *end == separator) {
            struct span word = span_trim((struct span){end + 1, strcspn(end + 1, "=\r\n")});
            if (!word.length || (strchr(end, '=') && is_name(span_unquote(word))))
                break;
            end += 1 + strcspn(end + 1, ends);
        }
        item = span_unquote(span_between(*rest, end));
        *rest = end + (*end != '\0');
    }
    return item;
}

static bool add_source(struct origin_settings *settings, struct picture_source *source,
                       struct span item, struct arena *arena, struct error *err)
{
    struct span name = span_unquote(span_split(&item, '='));
    if (!item.text || !is_name(name))
        return fail(
            err, ERR_BAD_PARAMETER,
            "sources: item %d must be NAME=PLACE, such as photos=/srv/photos, with " NAME_RULE,
            settings->sources.count + 1);
    if (source_find(settings->sources, name))
        return fail(err, ERR_BAD_PARAMETER, "sources names \"%.*s\" more than once", SHOWN(name));
    source->name = arena_text(arena, name.text, name.length);
    if (!source->name)
        return fail_no_memory(err);
    if (!source_define(source, span_unquote(item), &settings->s3, arena, err)) {
        error_add_context(err, source->name);
        error_add_context(err, "sources");
        return false;
    }
    if (source->kind == SOURCE_S3 && !settings->s3.key_id != !settings->s3.secret)
        return fail(err, ERR_BAD_PARAMETER,
                    "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither for a public "
                    "bucket");
    settings->sources.count++;
    return true;
}

/* --check-config prints the text. */
static bool hide_passwords(struct origin_settings *settings, struct arena *arena, struct error *err)
{
    char *text = arena_text(arena, settings->sources_text, strlen(settings->sources_text));
    if (!text)
        return fail_no_memory(err);
    for (char *at = strstr(text, "://"); at; at = strstr(at, "://")) {
        at += strlen("://");
        char *end = memrchr(at, '@', strcspn(at, "/"));
        if (end)
            memset(at, '*', (size_t)(end - at));
    }
    settings->sources_text = text;
    return true;
}

static bool parse_sources(struct origin_settings *settings, struct arena *arena, struct error *err)
{
    const char *rest = settings->sources_text;
    struct picture_source *sources = arena_alloc(arena, most_items(rest) * sizeof *sources);
    if (!sources)
        return fail_no_memory(err);
    settings->sources = (struct source_list){sources};
    for (struct span item; (item = next_item(&rest, ',', true)).length;)
        if (!add_source(settings, &sources[settings->sources.count], item, arena, err))
            return false;
    return !settings->sources_text || hide_passwords(settings, arena, err);
}

/* Were spaces to part keys, a phrase would become several keys that are easy to guess. */
static bool parse_keys(struct origin_settings *settings, struct arena *arena, struct error *err)
{
    const char **keys = arena_alloc(arena, most_items(settings->keys_text) * sizeof *keys);
    if (!keys)
        return fail_no_memory(err);
    settings->keys = keys;
    const char *rest = settings->keys_text;
    for (struct span key; (key = next_item(&rest, ',', false)).length; keys++) {
        for (size_t i = 0; i < key.length; i++)
            if (key.text[i] <= ' ' || key.text[i] > '~')
                return fail(err, ERR_BAD_PARAMETER,
                            "url-key: a key is printable ASCII without spaces, and a comma or a "
                            "line's end comes between two");
        *keys = arena_text(arena, key.text, key.length);
        if (!*keys)
            return fail_no_memory(err);
    }
    return settings->keys[0] || fail(err, ERR_BAD_PARAMETER, "url-key holds no key");
}

static bool add_preset(struct origin_settings *settings, struct preset *preset, struct span item,
                       struct arena *arena, struct error *err)
{
    struct span query = item, name = span_unquote(span_split(&query, '='));
    if (!query.text || !is_name(name) || !memchr(query.text, '=', query.length))
        return fail(err, ERR_BAD_PARAMETER,
                    "presets: expected NAME=QUERY, such as thumb=w=200&h=200, with " NAME_RULE
                    ", not \"%.*s\"",
                    SHOWN(item));
    if (preset_find(settings, name))
        return fail(err, ERR_BAD_PARAMETER, "presets names \"%.*s\" more than once", SHOWN(name));
    query = span_unquote(query);
    query = span_after(query, span_first(query) == '?');
    *preset = (struct preset){
        .name = arena_text(arena, name.text, name.length),
        .query = arena_text(arena, query.text, query.length),
        .is_public = settings->public_presets && span_find(name, settings->public_presets) >= 0,
    };
    settings->preset_count++;
    return (preset->name && preset->query) || fail_no_memory(err);
}

static bool parse_presets(struct origin_settings *settings, struct arena *arena, struct error *err)
{
    const char *rest = settings->presets_text;
    struct preset *presets = arena_alloc(arena, most_items(rest) * sizeof *presets);
    if (!presets)
        return fail_no_memory(err);
    settings->presets = presets;
    for (struct span item; (item = next_item(&rest, ';', false)).length;)
        if (!add_preset(settings, &presets[settings->preset_count], item, arena, err))
            return false;
    for (const char *const *name = settings->public_presets; name && *name; name++)
        if (!preset_find(settings, span_of(*name)))
            return fail(err, ERR_BAD_PARAMETER,
                        "public-presets names \"%s\", which presets does not define", *name);
    return true;
}

bool origin_settings_parse(struct origin_settings *settings, struct arena *arena, struct error *err)
{
    read_environment(settings);
    return parse_sources(settings, arena, err) &&
           (!settings->keys_text || parse_keys(settings, arena, err)) &&
           parse_presets(settings, arena, err);
}

const struct preset *preset_find(const struct origin_settings *settings, struct span name)
{
    for (int i = 0; i < settings->preset_count; i++)
        if (span_is(name, settings->presets[i].name))
            return &settings->presets[i];
    return NULL;
}
