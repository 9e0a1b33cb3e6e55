#include "api/render/multipart.h"

#include "api/render/transform.h"
#include "api/render/writer.h"

#define USUAL_BOUNDARY "rasterd-cbf29ce484222325"
#define OTHER_BOUNDARY "rasterd-boundary-"
#define BOUNDARY_SIZE (sizeof OTHER_BOUNDARY + 17) /* See choose_boundary(). */
#define USUAL_FRAME_BYTES 256

/* Whether the files hold the boundary, and how often each hex digit follows it. */
static bool count_followers(struct parts parts, struct span boundary, size_t counts[16])
{
    bool found = false;
    for (int i = 0; i < parts.count; i++) {
        struct span file = span_of_bytes(parts.items[i].file.bytes);
        const char *at = file.text, *end = at + file.length;
        while ((at = memmem(at, (size_t)(end - at), boundary.text, boundary.length))) {
            found = true;
            at += boundary.length;
            int digit = at < end ? hex_digit(*at) : -1;
            if (digit >= 0)
                counts[digit]++;
        }
    }
    return found;
}

/*
 * Not random, so that equal results give equal bodies. If the files hold the usual boundary,
 * another grows, while they hold that, by the digit that follows it least often. Each digit leaves
 * at most a sixteenth of the matches, so even files made for the purpose cost only a few passes.
 */
static void choose_boundary(struct parts parts, char boundary[BOUNDARY_SIZE])
{
    size_t counts[16] = {0};
    if (!count_followers(parts, span_between(boundary, stpcpy(boundary, USUAL_BOUNDARY)), counts))
        return;
    for (char *end = stpcpy(boundary, OTHER_BOUNDARY);; *++end = '\0') {
        memset(counts, 0, sizeof counts);
        if (!count_followers(parts, span_between(boundary, end), counts))
            return;
        int rarest = 0;
        for (int digit = 1; digit < 16; digit++)
            rarest = counts[digit] < counts[rarest] ? digit : rarest;
        *end = "0123456789abcdef"[rarest];
    }
}

static void write_header(void *writer, const char *name, const char *value)
{
    write_format(writer, "%s: %s\r\n", name, value);
}

static void write_part_headers(struct writer *out, const struct part *part)
{
    write_format(out, "Content-Disposition: form-data; name=\"%s\"", part->name);
    if (part->extension)
        write_format(out, "; filename=\"%s.%s\"", part->name, part->extension);
    write_text(out, "\r\n");
    write_header(out, "Content-Type", part->media_type);
    if (part->shape.width)
        list_shape_headers(part->shape, write_header, out);
    char transform[TRANSFORM_TEXT_SIZE];
    if (transform_text(part->transform, transform))
        write_header(out, TRANSFORM_HEADER, transform);
    if (part->warnings) {
        char warnings[WARNINGS_SIZE];
        list_warnings(part->warnings, warnings);
        write_header(out, "Rasterd-Warning", warnings);
    }
    write_text(out, "\r\n");
}

void multipart_answer(struct response *response, struct buffer_pool *pool, struct parts parts)
{
    char boundary[BOUNDARY_SIZE];
    choose_boundary(parts, boundary);
    struct writer out = writer_begin(pool, (size_t)parts.count * USUAL_FRAME_BYTES);
    for (int i = 0; i < parts.count; i++) {
        write_format(&out, "%s--%s\r\n", i ? "\r\n" : "", boundary);
        write_part_headers(&out, &parts.items[i]);
        parts.items[i].frame_end = buffer_bytes(out.buffer).size;
    }
    write_format(&out, "\r\n--%s--\r\n", boundary);
    if (!parts_interleave(parts, out.buffer, response))
        return;
    response->status = 200;
    response_format_header(response, "Content-Type", "multipart/form-data; boundary=%s", boundary);
}
