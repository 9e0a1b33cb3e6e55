#include "api/render/answer.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/render/describe.h"
#include "api/render/document.h"
#include "api/render/writer.h"

#define BYTES_PER_CORNER 64

static void write_coordinate(struct writer *out, unsigned pixel, bool subpixel, float offset)
{
    if (subpixel)
        write_double(out, pixel + (double)offset);
    else
        write_unsigned(out, pixel);
}

/* By hand, since jansson takes milliseconds over thousands of corners. */
static void write_corners(struct writer *out, const struct corners *corners)
{
    write_format(out, "{\"width\":%d,\"height\":%d,\"max_response\":", corners->width,
                 corners->height);
    write_float(out, corners->max_response);
    write_format(out, ",\"count\":%d,\"truncated\":%s,\"corners\":[", corners->count,
                 corners->truncated ? "true" : "false");
    for (int i = 0; i < corners->count; i++) {
        const struct peak *peak = &corners->peaks[i];
        write_text(out, i ? ",{\"x\":" : "{\"x\":");
        write_coordinate(out, peak->position & 0xffff, corners->subpixel, peak->offset_x);
        write_text(out, ",\"y\":");
        write_coordinate(out, peak->position >> 16, corners->subpixel, peak->offset_y);
        write_text(out, ",\"response\":");
        write_float(out, peak->response);
        write_text(out, "}");
    }
    write_text(out, "]}");
}

static void write_color(struct writer *out, const float color[4])
{
    for (int i = 0; i < 4; i++) {
        write_text(out, i ? "," : "{\"color\":[");
        write_float(out, color[i]);
    }
    write_text(out, "]}");
}

static json_t *shape_json(const char *key, const char *value, struct shape shape)
{
    return json_pack("{ss? si si si ss}", key, value, "width", shape.width, "height", shape.height,
                     "channels", shape.channels, "type", sample_type_name(shape.type));
}

/* Takes over both references. */
static json_t *with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static struct writer begin_findings(const struct findings *findings, struct buffer_pool *pool)
{
    size_t corners = findings->kind == FINDINGS_CORNERS ? (size_t)findings->corners.count : 0;
    return writer_begin(pool, KIB + corners * BYTES_PER_CORNER);
}

static struct buffer *findings_json(const struct findings *findings, struct buffer_pool *pool)
{
    if (findings->kind == FINDINGS_INFO) {
        const struct image_info *info = &findings->info;
        json_t *profile = info->has_profile ? document_text(info->profile_name) : json_null();
        return document_dump(
            with_member(shape_json("format", info->format, info->shape), "profile", profile), pool);
    }
    struct writer out = begin_findings(findings, pool);
    if (findings->kind == FINDINGS_CORNERS)
        write_corners(&out, &findings->corners);
    else
        write_color(&out, findings->color);
    write_text(&out, "\n");
    return out.buffer;
}

static json_t *stored_json(const struct stored_info *stored)
{
    return with_member(shape_json("name", stored->name, stored->shape), "revision",
                       json_string(stored->revision));
}

void answer_group(struct response *response, struct buffer_pool *pool,
                  const struct stored_info *images, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, stored_json(&images[i]));
    response_set(response, 200, JSON_TYPE, document_dump(json_pack("{so}", "images", list), pool));
}

/* Not random, so that equal results give equal bodies. */
static void choose_boundary(struct bytes file, char *boundary, size_t size)
{
    for (uint64_t hash = 0xcbf29ce484222325;;) {
        size_t length = (size_t)snprintf(boundary, size, "rasterd-%016" PRIx64, hash);
        if (!memmem(file.data, file.size, boundary, length))
            return;
        for (size_t i = 0; i < file.size; i++)
            hash = (hash ^ file.data[i]) * 0x100000001b3;
    }
}

/* The image stays where it is, between two pieces of text that share a buffer. */
static void answer_both(struct response *response, struct buffer_pool *pool,
                        const struct output_result *result)
{
    char boundary[32];
    choose_boundary(result->file.bytes, boundary, sizeof boundary);
    struct writer out = begin_findings(&result->findings, pool);
    write_format(&out,
                 "--%s\r\nContent-Disposition: form-data; name=\"corners\"\r\n"
                 "Content-Type: " JSON_TYPE "\r\n\r\n",
                 boundary);
    write_corners(&out, &result->findings.corners);
    write_format(&out,
                 "\r\n--%s\r\nContent-Disposition: form-data; name=\"image\"; "
                 "filename=\"image.%s\"\r\nContent-Type: %s\r\n\r\n",
                 boundary, result->format->name, result->format->media_type);
    size_t before = buffer_bytes(out.buffer).size;
    write_format(&out, "\r\n--%s--\r\n", boundary);
    if (!out.buffer) {
        response_set(response, 0, NULL, NULL);
        return;
    }
    struct bytes text = buffer_bytes(out.buffer);
    response->status = 200;
    response_format_header(response, "Content-Type", "multipart/form-data; boundary=%s", boundary);
    response_add_piece(response, (struct bytes){text.data, before}, out.buffer);
    response_add_piece(response, result->file.bytes, buffer_retain(result->file.buffer));
    response_add_piece(response, (struct bytes){text.data + before, text.size - before}, NULL);
}

static void answer_image(struct response *response, struct buffer_pool *pool,
                         const struct output_result *result)
{
    response_format_header(response, "Rasterd-Width", "%d", result->shape.width);
    response_format_header(response, "Rasterd-Height", "%d", result->shape.height);
    response_format_header(response, "Rasterd-Channels", "%d", result->shape.channels);
    response_add_header(response, "Rasterd-Type", sample_type_name(result->shape.type));
    if (result->findings.kind == FINDINGS_CORNERS) {
        answer_both(response, pool, result);
        return;
    }
    response->status = 200;
    response_add_header(response, "Content-Type", result->format->media_type);
    response_add_piece(response, result->file.bytes, buffer_retain(result->file.buffer));
}

static void answer_edit(struct response *response, struct buffer_pool *pool,
                        const struct input_result *result, bool wants_pixels)
{
    struct rect rect = result->changed;
    if (result->outputs[0].file.buffer) {
        response_format_header(response, "Rasterd-X", "%d", rect.x);
        response_format_header(response, "Rasterd-Y", "%d", rect.y);
        answer_image(response, pool, result->outputs);
    } else if (wants_pixels) {
        response->status = 204;
    } else {
        json_t *changed = json_pack("{si si si si}", "x", rect.x, "y", rect.y, "width", rect.width,
                                    "height", rect.height);
        json_t *json = with_member(stored_json(&result->snapshot.target), "changed", changed);
        response_set(response, 200, JSON_TYPE, document_dump(json, pool));
    }
}

static void add_job_headers(struct response *response, const struct job_result *result)
{
    if (!result->executor)
        return;
    char timing[256];
    size_t length = 0;
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        int64_t micros = (int64_t)(result->seconds[stage] * 1e6 + 0.5);
        length += (size_t)snprintf(timing + length, sizeof timing - length, "%s%s;dur=%d.%03d",
                                   stage ? ", " : "", stage_name(stage), (int)(micros / 1000),
                                   (int)(micros % 1000));
    }
    response_format_header(response, "Rasterd-Executor", "%s", result->executor);
    response_format_header(response, "Rasterd-Device", "%s", result->device);
    response_format_header(response, "Server-Timing", "%s", timing);
}

void answer_job(struct response *response, struct buffer_pool *pool, enum job_kind kind,
                const struct job_result *result, bool wants_pixels)
{
    add_job_headers(response, result);
    if (result->err.code != ERR_NONE) {
        response_set_problem(response, pool, &result->err);
        return;
    }
    const struct input_result *input = result->inputs;
    if (kind == JOB_DELETE) {
        response->status = 204;
        return;
    }
    const struct stored_info *stored = &input->snapshot.target;
    if (stored->revision[0])
        response_format_header(response, "Rasterd-Revision", "%s", stored->revision);
    if (input->skipped)
        response->status = 304;
    else if (kind == JOB_PUT)
        response_set(response, input->created ? 201 : 200, JSON_TYPE,
                     document_dump(stored_json(stored), pool));
    else if (kind == JOB_EDIT)
        answer_edit(response, pool, input, wants_pixels);
    else if (input->outputs[0].file.buffer)
        answer_image(response, pool, input->outputs);
    else
        response_set(response, 200, JSON_TYPE, findings_json(&input->outputs[0].findings, pool));
}
