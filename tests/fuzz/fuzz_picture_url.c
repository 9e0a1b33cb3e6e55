/* Any text as a picture's URL, a redirect, a tag and a setting. None may lead outside a source. */
#include <stdlib.h>

#include "api/origin/etag.h"
#include "api/origin/request.h"

#define MAX_OPS 16

/* Nothing is fetched here. */
static const struct origin_settings written = {
    .sources_text = "local=/, shop=http://127.0.0.1:9/media/, old=s3://bucket/prefix/",
    .presets_text = "thumb=w=20&h=20&fit=cover",
    .s3.endpoint = "http://127.0.0.1:9",
};

/* As the origin would read it. */
static void check_inside(struct location location, struct arena *arena)
{
    bool is_folder = location.source->kind == SOURCE_FOLDER;
    if (!is_folder && !span_is_made_of(span_of(location.path), "-._~/%?:@!$&'()*+,;=[]"))
        abort();
    char *path = arena_format(arena, "/%s", location.path);
    size_t length = is_folder ? strlen(path) : percent_decode(path, strcspn(path, "?"), '+').length;
    path[length] = '\0';
    if (strlen(path) != length || strstr(path, "/.") || strstr(path, "\\.") || strstr(path, "//") ||
        path[length - 1] == '/')
        abort();
}

static void try_target(struct origin_settings settings, const char *text, struct arena *arena)
{
    const char *path = arena_format(arena, "/img/%.*s", (int)strcspn(text, "?"), text);
    struct span query = span_of(strchr(text, '?') ? strchr(text, '?') + 1 : NULL);
    struct parser parser = {arena, .max_ops = MAX_OPS};
    struct parsed_request request = {0};
    struct picture_url url = {0}, forged = {0};
    struct error err = {0};
    bool is_public;
    if (url_authorize(&settings, path, query, arena, &url, &is_public, &err) &&
        url_resolve(&settings, path, arena, &url, &err) &&
        picture_request_parse(&parser, url.options, url.is_signed, false, &request, &err)) {
        check_inside(url.location, arena);
        const struct job_request *job = &request.job;
        if (is_public || job->executor || job->input_shape.width || request.archive ||
            job->output_count != 1 || job->outputs[0].metadata == METADATA_ALL)
            abort();
    } else if (err.code == ERR_NONE || err.code == ERR_INTERNAL || !err.detail[0]) {
        abort();
    }
    settings.keys = (const char *const[]){"key", NULL};
    if (url_authorize(&settings, path, query, arena, &forged, &is_public, &err))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct origin_settings settings = written;
    struct location location;
    struct error err;
    const char *text = arena_text(&arena, (const char *)data, size);
    if (!text || !origin_settings_parse(&settings, &arena, &err))
        abort();
    try_target(settings, text, &arena);
    if (locate_url(settings.sources, text, &arena, &location, &err))
        check_inside(location, &arena);

    char validator[VALIDATOR_SIZE];
    etag_find_validator(text, 0, validator);
    if (strpbrk(validator, "\r\n"))
        abort();

    struct origin_settings lists[] = {
        {.sources_text = text, .s3 = written.s3}, {.presets_text = text}, {.keys_text = text}};
    for (int i = 0; i < COUNT_OF(lists); i++)
        origin_settings_parse(&lists[i], &arena, &err);
    arena_free(&arena);
    return 0;
}
