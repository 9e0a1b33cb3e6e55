#include "compute/codecs/png/text.h"

#include <ctype.h>
#include <libdeflate.h>
#include <stdio.h>
#include <strings.h>

#include "compute/codecs/png/format.h"
#include "compute/codecs/support.h"

#define RAW_PROFILE "Raw profile type "
#define RAW_HEAD_BYTES 80 /* The keyword, and the lines with the name and the length. */
#define RAW_LINE_BYTES 36
#define FIRST_GUESS_RATIO 8

/* Writers differ in the case of their keywords. */
static bool keyword_begins(const struct png_cursor *chunk, const char *start, size_t size)
{
    return chunk->data.size >= size &&
           strncasecmp((const char *)chunk->data.data, start, size) == 0;
}

bool png_is_text(const struct png_cursor *chunk, const char *keyword)
{
    return (png_chunk_is(chunk, "tEXt") || png_chunk_is(chunk, "zTXt") ||
            png_chunk_is(chunk, "iTXt")) &&
           keyword_begins(chunk, keyword, strlen(keyword) + 1);
}

static struct bytes after(struct bytes bytes, int separator)
{
    const uint8_t *found = memchr(bytes.data, separator, bytes.size);
    return bytes_from(bytes, found ? (size_t)(found - bytes.data) + 1 : bytes.size);
}

/* The size is stored nowhere, so it is guessed, and doubled until the text fits. */
static bool inflate_text(const struct codec_env *env, struct bytes packed, struct buffer **text,
                         struct error *err)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ok = inflater || fail_no_memory(err);
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    for (size_t room = 0;
         ok && result == LIBDEFLATE_INSUFFICIENT_SPACE && room < METADATA_MAX_BYTES;) {
        room =
            min_size(room ? 2 * room : KIB + FIRST_GUESS_RATIO * packed.size, METADATA_MAX_BYTES);
        struct buffer *out = NULL;
        if (deadline_check(env->deadline, err) && quota_check(env->quota, room, err))
            out = buffer_new(env->pool, room, err);
        ok = out != NULL;
        if (ok)
            result = libdeflate_zlib_decompress(inflater, packed.data, packed.size, out->data, room,
                                                &out->size);
        if (ok && result == LIBDEFLATE_SUCCESS)
            *text = out;
        else
            buffer_release(out);
    }
    libdeflate_free_decompressor(inflater);
    return ok;
}

/* An empty line, the name and the length come before the digits. */
static void unpack_raw_profile(struct buffer *text)
{
    struct bytes digits = after(after(after(buffer_bytes(text), '\n'), '\n'), '\n');
    size_t count = 0;
    unsigned byte = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i];
        if (!isxdigit(digit))
            continue;
        byte = byte << 4 | (unsigned)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
        if (++count % 2 == 0)
            text->data[count / 2 - 1] = (uint8_t)byte;
    }
    text->size = count / 2;
}

bool png_read_text(const struct codec_env *env, const struct png_cursor *chunk,
                   struct buffer **text, struct error *err)
{
    *text = NULL;
    struct bytes rest = after(chunk->data, '\0');
    bool is_packed = png_chunk_is(chunk, "zTXt");
    if (is_packed) {
        rest = bytes_from(rest, 1);
    } else if (png_chunk_is(chunk, "iTXt")) { /* A flag, a method, a language and a translation. */
        is_packed = rest.size && rest.data[0];
        rest = after(after(bytes_from(rest, 2), '\0'), '\0');
    }
    if (is_packed && !inflate_text(env, rest, text, err))
        return false;
    if (!is_packed && rest.size <= METADATA_MAX_BYTES) {
        *text = buffer_copy(env->pool, rest, err);
        if (!*text)
            return false;
    }
    if (*text && keyword_begins(chunk, RAW_PROFILE, strlen(RAW_PROFILE)))
        unpack_raw_profile(*text);
    return !*text || quota_take(env->quota, (*text)->capacity, err);
}

size_t png_raw_profile_bound(size_t size)
{
    return PNG_CHUNK_FRAME + RAW_HEAD_BYTES + 2 * size + size / RAW_LINE_BYTES;
}

uint8_t *png_write_raw_profile(uint8_t *chunk, const char *name, struct bytes profile)
{
    uint8_t *to = chunk + PNG_CHUNK_HEAD;
    to += snprintf((char *)to, RAW_HEAD_BYTES, RAW_PROFILE "%s%c\n%s\n%8zu", name, '\0', name,
                   profile.size);
    for (size_t i = 0; i < profile.size; i++) {
        if (i % RAW_LINE_BYTES == 0)
            *to++ = '\n';
        *to++ = (uint8_t) "0123456789abcdef"[profile.data[i] >> 4];
        *to++ = (uint8_t) "0123456789abcdef"[profile.data[i] & 15];
    }
    *to++ = '\n';
    return png_close_chunk(chunk, "tEXt", to);
}
