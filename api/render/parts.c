#include "api/render/parts.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/parse/outputs.h"
#include "api/render/findings.h"

static struct part *append(struct parts *parts, const char *name, const char *suffix)
{
    struct part *part = &parts->items[parts->count++];
    snprintf(part->name, sizeof part->name, "%s%s", name, suffix);
    return part;
}

/* Takes over `json`, which may be NULL. False when out of memory. */
static bool set_json(struct part *part, struct buffer_pool *pool, const char *media_type,
                     struct buffer *json)
{
    /* Text is written with room to grow, which thousands of short parts must not keep. */
    if (json && json->size < json->capacity / 2) {
        struct error ignored;
        struct buffer *roomy = json;
        json = buffer_copy(pool, buffer_bytes(roomy), &ignored);
        buffer_release(roomy);
    }
    part->extension = "json";
    part->media_type = media_type;
    part->file = (struct file){buffer_bytes(json), json};
    return json != NULL;
}

static bool add_output(struct parts *parts, struct buffer_pool *pool, const char *name,
                       const struct output_result *output, unsigned warnings)
{
    bool has_image = output->file.buffer != NULL;
    if (has_image) {
        struct part *part = append(parts, name, "");
        part->extension = codec_extension(output->format);
        part->media_type = output->format->media_type;
        part->file = (struct file){output->file.bytes, buffer_retain(output->file.buffer)};
        part->shape = output->shape;
        part->transform = output->transform;
        part->warnings = warnings;
    }
    if (output->findings.kind == FINDINGS_NONE)
        return true;
    struct part *part = append(parts, name, has_image ? ".corners" : "");
    part->transform = output->transform;
    part->warnings = warnings;
    return set_json(part, pool, JSON_TYPE, findings_json(&output->findings, pool));
}

static bool add_input(struct parts *parts, struct buffer_pool *pool,
                      const struct parsed_request *request, const struct input_result *input,
                      int index)
{
    char name[NAME_SIZE + 8] = "result";
    if (request->job.batch)
        snprintf(name, sizeof name, "%d", index);
    if (input->err.code != ERR_NONE)
        return set_json(append(parts, name, ""), pool, PROBLEM_TYPE,
                        problem_json(&input->err, pool));

    unsigned warnings[MAX_OUTPUTS];
    output_warnings(request, input, warnings);
    for (int i = 0; i < request->job.output_count; i++) {
        const char *own = request->job.outputs[i].name;
        if (own && request->job.batch)
            snprintf(name, sizeof name, "%d.%s", index, own);
        else if (own)
            snprintf(name, sizeof name, "%s", own);
        if (!add_output(parts, pool, name, &input->outputs[i], warnings[i]))
            return false;
    }
    return true;
}

static size_t count_parts(const struct input_result *input, int output_count)
{
    if (input->err.code != ERR_NONE)
        return 1;
    size_t count = 0;
    for (const struct output_result *output = input->outputs; output_count--; output++)
        count += (size_t)(output->file.buffer != NULL) + (output->findings.kind != FINDINGS_NONE);
    return count;
}

bool parts_gather(struct parts *parts, struct buffer_pool *pool,
                  const struct parsed_request *request, const struct job_result *result)
{
    size_t count = 0;
    for (int i = 0; i < result->input_count; i++)
        count += count_parts(&result->inputs[i], request->job.output_count);
    *parts = (struct parts){calloc(max_size(count, 1), sizeof *parts->items)};
    bool gathered = parts->items != NULL;
    for (int i = 0; gathered && i < result->input_count; i++)
        gathered = add_input(parts, pool, request, &result->inputs[i], i);
    return gathered;
}

void parts_free(struct parts *parts)
{
    for (int i = 0; i < parts->count; i++)
        buffer_release(parts->items[i].file.buffer);
    free(parts->items);
}

bool parts_interleave(struct parts parts, struct buffer *frames, struct response *response)
{
    if (!frames) {
        response_set_no_memory(response);
        return false;
    }
    bool added = true;
    size_t start = 0;
    for (int i = 0; added && i < parts.count; i++) {
        const struct part *part = &parts.items[i];
        struct bytes frame = {frames->data + start, part->frame_end - start};
        added = response_add_piece(response, frame, frames) &&
                response_add_piece(response, part->file.bytes, part->file.buffer);
        start = part->frame_end;
    }
    struct bytes last = {frames->data + start, frames->size - start};
    added = added && response_add_piece(response, last, frames);
    buffer_release(frames);
    return added;
}

void list_shape_headers(struct shape shape,
                        void (*add)(void *context, const char *name, const char *value),
                        void *context)
{
    const struct {
        const char *name;
        int value;
    } numbers[] = {{"Rasterd-Width", shape.width},
                   {"Rasterd-Height", shape.height},
                   {"Rasterd-Channels", shape.channels}};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        char text[12];
        snprintf(text, sizeof text, "%d", numbers[i].value);
        add(context, numbers[i].name, text);
    }
    add(context, "Rasterd-Type", sample_type_name(shape.type));
}
