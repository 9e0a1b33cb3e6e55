#include "api/render/answer.h"

#include <stdio.h>

#include "api/render/describe.h"
#include "api/render/document.h"
#include "api/render/findings.h"
#include "api/render/layers.h"
#include "api/render/multipart.h"
#include "api/render/transform.h"
#include "api/render/zip.h"
#include "compute/codecs/npy.h"

static json_t *stored_json(const struct stored_info *stored)
{
    return document_with(document_shape("name", stored->name, stored->shape), "revision",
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

static void add_header(void *response, const char *name, const char *value)
{
    response_format_header(response, name, "%s", value);
}

/* What `harris(output=both)` answers by itself: a form of the corners and the image. */
static void answer_both(struct response *response, struct buffer_pool *pool,
                        const struct output_result *output)
{
    struct buffer *json = findings_json(&output->findings, pool);
    if (!json) {
        response_set_no_memory(response);
        return;
    }
    struct part both[] = {
        {"corners", NULL, JSON_TYPE, {{json->data, json->size - strlen("\n")}, json}},
        {"image", output->format->name, output->format->media_type, output->file},
    };
    multipart_answer(response, pool, (struct parts){both, COUNT_OF(both)});
    buffer_release(json);
}

static void answer_output(struct response *response, struct buffer_pool *pool,
                          const struct output_result *output)
{
    char transform[TRANSFORM_TEXT_SIZE];
    if (transform_text(output->transform, transform))
        add_header(response, TRANSFORM_HEADER, transform);
    if (!output->file.buffer) {
        response_set(response, 200, JSON_TYPE, findings_json(&output->findings, pool));
        return;
    }
    list_shape_headers(output->shape, add_header, response);
    if (output->findings.kind != FINDINGS_NONE)
        answer_both(response, pool, output);
    else if (response_add_piece(response, output->file.bytes, output->file.buffer))
        response_succeed(response, output->format->media_type);
}

static void answer_parts(struct response *response, struct buffer_pool *pool,
                         const struct parsed_request *request, const struct job_result *result)
{
    struct parts parts;
    if (!parts_gather(&parts, pool, request, result))
        response_set_no_memory(response);
    else if (request->archive == ARCHIVE_ZIP)
        zip_answer(response, pool, parts, "application/zip");
    else
        multipart_answer(response, pool, parts);
    parts_free(&parts);
}

static void answer_stack(struct response *response, struct buffer_pool *pool,
                         const struct parsed_request *request, const struct job_result *result)
{
    const struct output_result *first = result->inputs[0].outputs;
    struct error err;
    struct buffer *header = npy_stack_header(
        pool, first->shape, request->job.outputs->options.layout, result->input_count, &err);
    if (!header) {
        response_set_problem(response, pool, &err);
        return;
    }
    bool added = response_add_piece(response, buffer_bytes(header), header);
    buffer_release(header);
    for (int i = 0; added && i < result->input_count; i++) {
        struct file samples = result->inputs[i].outputs[0].file;
        added = response_add_piece(response, samples.bytes, samples.buffer);
    }
    char transform[TRANSFORM_TEXT_SIZE];
    if (added && stack_transform_text(result, transform))
        add_header(response, TRANSFORM_HEADER, transform);
    if (added) {
        list_shape_headers(first->shape, add_header, response);
        response_succeed(response, codec_npy.media_type);
    }
}

static void answer_edit(struct response *response, struct buffer_pool *pool,
                        const struct parsed_request *request, const struct input_result *result)
{
    struct rect rect = result->changed;
    if (!request->job.outputs[0].format) {
        json_t *changed = json_pack("{si si si si}", "x", rect.x, "y", rect.y, "width", rect.width,
                                    "height", rect.height);
        json_t *json = document_with(stored_json(&result->snapshot.target), "changed", changed);
        response_set(response, 200, JSON_TYPE, document_dump(json, pool));
    } else if (result->outputs[0].file.buffer) {
        response_format_header(response, "Rasterd-X", "%d", rect.x);
        response_format_header(response, "Rasterd-Y", "%d", rect.y);
        answer_output(response, pool, result->outputs);
    } else {
        response->status = 204;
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
                const struct parsed_request *request, const struct job_result *result)
{
    add_job_headers(response, result);
    if (result->err.code != ERR_NONE) {
        response_set_problem(response, pool, &result->err);
        return;
    }
    if (kind == JOB_DELETE) {
        response->status = 204;
        return;
    }
    if (request->job.read.most_layers) {
        answer_stored_layers(response, pool, result->inputs);
        return;
    }
    if (request->stack.nodes) {
        answer_ora(response, pool, request, result->inputs);
        return;
    }
    if (request_negotiates(request))
        response_add_header(response, "Vary", "Accept");
    const struct input_result *first = result->inputs;
    const struct stored_info *stored = &first->snapshot.target;
    if (stored->revision[0])
        response_format_header(response, "Rasterd-Revision", "%s", stored->revision);
    if (first->skipped) {
        response->status = 304;
        return;
    }

    if (kind == JOB_PUT)
        response_set(response, first->created ? 201 : 200, JSON_TYPE,
                     document_dump(stored_json(stored), pool));
    else if (kind == JOB_EDIT)
        answer_edit(response, pool, request, first);
    else if (request->job.batch == BATCH_STACKED)
        answer_stack(response, pool, request, result);
    else if (request->job.batch || request->archive || request_lists_outputs(request))
        answer_parts(response, pool, request, result);
    else
        answer_output(response, pool, first->outputs);
    if (response->problem.code == ERR_NONE && response->status != 204)
        response_add_warnings(response, job_warnings(request, result));
}
