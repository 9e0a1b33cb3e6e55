#include "api/parse/imgproxy.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>

#include "api/parse/form.h"
#include "api/parse/imgproxy_chain.h"
#include "api/parse/signature.h"
#include "compute/base/hash.h"

#define PLAIN "plain/"
#define SHAPE "/SIGNATURE/OPTION:ARGUMENT/.../plain/SOURCE, or with the source in base64"
#define MAX_FILENAME 200

static bool is_hex(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (hex_digit(text.text[i]) < 0)
            return false;
    return text.length && text.length % 2 == 0;
}

/* -1 if an item is not in hex. */
static int count_hex_items(const char *list)
{
    int count = 0;
    for (struct span rest = {list, span_of(list).length}; rest.text; count++)
        if (!is_hex(span_split(&rest, ',')))
            return -1;
    return count;
}

bool imgproxy_settings_check(const struct imgproxy_settings *settings, bool is_guarded,
                             struct error *err)
{
    int keys = count_hex_items(settings->keys), salts = count_hex_items(settings->salts);
    if (keys < 0 || salts < 0)
        return fail(err, ERR_BAD_PARAMETER,
                    "imgproxy-%s must be in hex, with commas between several",
                    keys < 0 ? "key" : "salt");
    if (keys != salts)
        return fail(err, ERR_BAD_PARAMETER,
                    "each imgproxy-key needs an imgproxy-salt, but there are %d and %d", keys,
                    salts);
    if (settings->prefix && is_guarded && !keys)
        return fail(err, ERR_BAD_PARAMETER,
                    "imgproxy-prefix needs imgproxy-key, or its URLs would open the sources that "
                    "the token or url-key guards");
    if (imgproxy_presets_check(settings->presets, err))
        return true;
    error_add_context(err, "imgproxy-presets");
    return false;
}

static size_t prefix_length(const struct imgproxy_settings *settings)
{
    size_t length = strlen(settings->prefix);
    return length - (settings->prefix[length - 1] == '/');
}

bool imgproxy_takes(const struct imgproxy_settings *settings, struct span path)
{
    if (!settings->prefix)
        return false;
    size_t length = prefix_length(settings);
    return path.length > length && memcmp(path.text, settings->prefix, length) == 0 &&
           path.text[length] == '/';
}

/*
 * Undoes what proxies do to a path after it was signed: they escape the colons of the options, and
 * merge the slashes after a plain source's scheme. NULL when out of memory.
 */
static char *repair(struct span path, struct arena *arena)
{
    char *copy = arena_alloc(arena, path.length + 3), *to = copy;
    if (!copy)
        return NULL;
    while (path.length && !span_starts_with(path, "/" PLAIN)) {
        bool is_colon = path.length >= 3 && memcmp(path.text, "%3A", 3) == 0;
        *to++ = is_colon ? ':' : path.text[0];
        path = span_after(path, is_colon ? 3 : 1);
    }
    if (!path.length)
        return copy;
    memcpy(to, path.text, path.length);
    char *scheme = to + strlen("/" PLAIN), *end = scheme + strcspn(scheme, ":/");
    if (strncmp(end, ":/", 2) == 0 && end[2] != '/') {
        size_t lost = span_is_exactly(span_between(scheme, end), "local") ? 2 : 1;
        memmove(end + 1 + lost, end + 1, strlen(end + 1));
        memset(end + 1, '/', lost);
    }
    return copy;
}

/* The bytes of `hex`, and then `tail`. Its text is NULL when out of memory. */
static struct span decode_hex(struct span hex, struct span tail, struct arena *arena)
{
    size_t count = hex.length / 2;
    char *data = arena_alloc(arena, count + tail.length);
    for (size_t i = 0; data && i < count; i++)
        data[i] = (char)(hex_digit(hex.text[2 * i]) * 16 + hex_digit(hex.text[2 * i + 1]));
    if (data)
        memcpy(data + count, tail.text, tail.length);
    return (struct span){data, count + tail.length};
}

static bool check_signature(const struct imgproxy_settings *settings, struct span signature,
                            struct span path, struct arena *arena, struct error *err)
{
    struct span keys = span_of(settings->keys), salts = span_of(settings->salts);
    while (keys.text) {
        struct span key = decode_hex(span_split(&keys, ','), span_of(""), arena);
        struct span message = decode_hex(span_split(&salts, ','), path, arena);
        char right[SIGNATURE_SIZE], digest[SIGNATURE_SIZE];
        if (!key.text || !message.text || !signature_make(key, message, right))
            return fail_no_memory(err);
        base64url_decode(span_of(right), digest);
        base64url_encode((struct span){digest, (size_t)settings->signature_size}, right);
        if (signature.length == strlen(right) &&
            CRYPTO_memcmp(right, signature.text, signature.length) == 0)
            return true;
    }
    return fail(err, ERR_BAD_SIGNATURE, "the signature does not match the rest of the path");
}

/* Moves `*path` past the options, to the source. */
static bool read_options(const struct imgproxy_settings *settings, char **path, struct arena *arena,
                         struct imgproxy_options *options, struct error *err)
{
    static const char *const old_starts[] = {"fit", "fill", "fill-down", "force", "auto", NULL};
    if (!imgproxy_options_begin(options, settings->presets, err))
        return false;
    for (bool is_first = true;; is_first = false) {
        struct span segment = {*path, strcspn(*path, "/")};
        char *next = *path + segment.length + ((*path)[segment.length] == '/');
        if (settings->only_presets) {
            *path = next;
            const char *text =
                arena_format(arena, "preset:%.*s", (int)segment.length, segment.text);
            return text ? imgproxy_option_read(options, settings->presets, span_of(text), err)
                        : fail_no_memory(err);
        }
        if (is_first && span_find(segment, old_starts) >= 0)
            return fail(err, ERR_BAD_REQUEST,
                        "the old form of URL is not read; write rs:%.*s:WIDTH:HEIGHT",
                        SHOWN(segment));
        if (!memchr(segment.text, ':', segment.length))
            return true;
        if (!imgproxy_option_read(options, settings->presets, segment, err))
            return false;
        *path = next;
    }
}

/* In place, without the slashes and the padding that clients add. */
static struct span decode_base64(char *text)
{
    size_t length = 0;
    for (const char *at = text; *at; at++)
        if (*at != '/')
            text[length++] = *at;
    while (length && text[length - 1] == '=')
        length--;
    return base64url_decode((struct span){text, length}, text);
}

/* Decodes it in place, and takes the format from its extension. */
static bool decode_source(char *text, struct span *source, const struct codec **format,
                          struct error *err)
{
    if (strncmp(text, "enc/", 4) == 0)
        return fail(err, ERR_BAD_REQUEST, "an encrypted source (enc) is not read");
    bool is_plain = strncmp(text, PLAIN, strlen(PLAIN)) == 0;
    char mark = is_plain ? '@' : '.';
    text += is_plain ? strlen(PLAIN) : 0;
    char *extension = strchr(text, mark);
    if (extension) {
        *extension++ = '\0';
        if (strchr(extension, mark))
            return fail(err, ERR_BAD_REQUEST, "the source has more than one '%c'", mark);
        if (*extension && !imgproxy_format_find(span_of(extension), format, err))
            return false;
    }
    *source = is_plain ? percent_decode(text, strlen(text), '+') : decode_base64(text);
    if (!source->length)
        return fail(err, ERR_BAD_REQUEST, "expected " SHAPE);
    for (size_t i = 0; i < source->length; i++)
        if (iscntrl((unsigned char)source->text[i]))
            return fail(err, ERR_BAD_REQUEST, "the source has a control character");
    return true;
}

static bool is_plain_in_path(int c)
{
    return c != '%' && c != '?' && c != '#';
}

/* Other than in HTTP, what follows the scheme is a file's name as it is, and no URL yet. */
static const char *complete_source(const char *base_url, struct span source, struct arena *arena)
{
    const char *base = base_url && !span_starts_with(source, base_url) ? base_url : "";
    struct span url = span_of(arena_format(arena, "%s%.*s", base, (int)source.length, source.text));
    if (!url.length)
        return NULL;
    bool is_http = span_starts_with(url, "http://") || span_starts_with(url, "https://");
    return is_http ? url.text : percent_encode(url, is_plain_in_path, arena);
}

static bool is_plain_in_filename(int c)
{
    return isalnum(c) || c == '-' || c == '_' || c == '.';
}

/* Without an extension. By default it is the source's. */
static bool read_filename(struct imgproxy_url *url, struct arena *arena, struct error *err)
{
    struct span name = url->options.filename;
    bool is_base64 = name.length && url->options.filename_is_base64;
    if (!name.length) {
        name = (struct span){url->source, strcspn(url->source, "?#")};
        const char *slash = memrchr(name.text, '/', name.length);
        name = span_after(name, slash ? (size_t)(slash + 1 - name.text) : 0);
        const char *dot = memrchr(name.text, '.', name.length);
        name = dot ? span_between(name.text, dot) : name;
    }
    char *text = arena_text(arena, name.text, name.length);
    if (!text)
        return fail_no_memory(err);
    name = is_base64 ? decode_base64(text) : percent_decode(text, name.length, '+');
    if (!name.text)
        return fail(err, ERR_BAD_PARAMETER, "fn (filename): expected base64");
    bool is_usable = name.length && name.length <= MAX_FILENAME;
    url->filename = is_usable ? percent_encode(name, is_plain_in_filename, arena) : "image";
    return url->filename || fail_no_memory(err);
}

static const char *query_of(const struct imgproxy_options *options, struct arena *arena)
{
    char quality[32] = "";
    if (options->quality > 0)
        snprintf(quality, sizeof quality, "&quality=%.0f", options->quality);
    return arena_format(arena, "format=%s&metadata=%s&frames=%s%s",
                        options->format ? options->format->name : "auto",
                        !options->strip_metadata  ? "all"
                        : options->keep_copyright ? "copyright"
                                                  : "none",
                        options->max_frames == 1 ? "first" : "all", quality);
}

static bool describe(const struct imgproxy_settings *settings, struct span source,
                     struct arena *arena, struct imgproxy_url *url, struct error *err)
{
    const struct imgproxy_options *options = &url->options;
    url->source = complete_source(settings->base_url, source, arena);
    url->query = query_of(options, arena);
    url->watermark = settings->watermark;
    url->negotiates = settings->auto_format && !options->format;
    url->expires = (int64_t)options->expires;
    url->max_file_size = (size_t)options->max_file_size;
    if (!url->source || !url->query)
        return fail_no_memory(err);
    url->identity = arena_format(arena, "%s %016" PRIx64, url->query,
                                 hash_text(options->digest, span_of(settings->watermark).text));
    return url->identity ? read_filename(url, arena, err) : fail_no_memory(err);
}

bool imgproxy_parse(const struct imgproxy_settings *settings, struct span path, struct arena *arena,
                    struct imgproxy_url *url, struct error *err)
{
    *url = (struct imgproxy_url){.is_signed = settings->keys != NULL};
    path = span_after(path, prefix_length(settings) + 1);
    const char *slash = memchr(path.text, '/', path.length);
    if (!slash || memchr(path.text, '\0', path.length))
        return fail(err, ERR_NOT_FOUND, "expected " SHAPE);
    struct span signature = span_between(path.text, slash), source;
    char *rest = repair(span_after(path, signature.length), arena);
    if (!rest)
        return fail_no_memory(err);
    if (url->is_signed && !check_signature(settings, signature, span_of(rest), arena, err))
        return false;
    if (memchr(signature.text, ':', signature.length))
        return fail(err, ERR_BAD_REQUEST,
                    "the path must begin with a signature, or without a key with any word");
    rest++;
    return read_options(settings, &rest, arena, &url->options, err) &&
           decode_source(rest, &source, &url->options.format, err) &&
           describe(settings, source, arena, url, err);
}

bool imgproxy_apply(const struct imgproxy_url *url, struct arena *arena,
                    struct job_request *request, struct error *err)
{
    struct job_output *output = arena_copy(arena, request->outputs, sizeof *output);
    if (!output)
        return fail_no_memory(err);
    output->chain = (struct chain){0};
    output->qualities = url->options.quality > 0 ? NULL : url->options.qualities;
    output->max_bytes = (size_t)url->options.max_bytes;
    request->outputs = output;
    request->read.square_pixels = false;
    return imgproxy_chain(&url->options, url->watermark, arena, &request->chain, err);
}

const char *imgproxy_disposition(const struct imgproxy_url *url, const struct codec *format,
                                 struct arena *arena)
{
    bool is_escaped = strchr(url->filename, '%') != NULL;
    return arena_format(arena, is_escaped ? "%s; filename*=UTF-8''%s.%s" : "%s; filename=\"%s.%s\"",
                        url->options.is_attachment ? "attachment" : "inline", url->filename,
                        codec_extension(format));
}
