#include "api/parse/file_parts.h"

#include <stdio.h>

#include "api/parse/arguments.h"

#define MAX_FILES 256

static struct bytes field_bytes(const struct field *field)
{
    return (struct bytes){(const uint8_t *)field->value.text, field->value.length};
}

/* Clients differ in which parts they give a file name, so the part's own name comes first. */
static bool holds_file(const struct submission *sent, const struct field *field)
{
    const struct param *param = sent->op ? param_find(sent->op->params, field->name) : NULL;
    if (span_is(field->name, "ops") || (param && param_is_list(param)))
        return false;
    return field->is_file || (field->is_part && span_is(field->name, INPUT_PART));
}

static bool is_batch_input(const struct submission *sent, const struct field *field)
{
    return sent->is_batch && field->is_file && span_is(field->name, INPUT_PART);
}

static bool add_file(struct parser *parser, const struct submission *sent,
                     const struct field *field, struct error *err)
{
    if (parser->file_count == MAX_FILES)
        return fail(err, ERR_TOO_LARGE, "a request has at most %d file parts%s", MAX_FILES,
                    sent->is_batch ? " beside its inputs" : "");
    if (parser_find_file(parser, field->name))
        return fail(err, ERR_BAD_REQUEST, "the file part \"%.*s\" is given more than once%s",
                    SHOWN(field->name),
                    span_is(field->name, INPUT_PART) ? "; several inputs go to /v1/batch" : "");
    const char *name = arena_text(parser->arena, field->name.text, field->name.length);
    if (!name)
        return fail_no_memory(err);
    parser->files[parser->file_count++] = (struct named_file){name, field_bytes(field)};
    return true;
}

bool file_parts_collect(struct parser *parser, struct submission *sent, struct error *err)
{
    size_t most = min_size((size_t)sent->form.count, MAX_FILES);
    parser->files = arena_alloc(parser->arena, most * sizeof *parser->files);
    if (!parser->files)
        return fail_no_memory(err);
    for (struct field *field = sent->form.first; field; field = field->next) {
        if (field->is_file && span_is(field->name, "ops") && !span_trim(field->value).length)
            return fail(err, ERR_BAD_REQUEST, "the file in the part \"ops\" is empty");
        field->is_file = holds_file(sent, field);
        if (field->is_file && !is_batch_input(sent, field) && !add_file(parser, sent, field, err))
            return false;
    }
    return true;
}

/* The part of that name, or else the only file that is no brush. */
static const struct named_file *choose_input(const struct parser *parser, struct error *err)
{
    const struct named_file *input = parser_find_file(parser, span_of(INPUT_PART));
    if (input)
        return input;
    int count = 0;
    for (int i = 0; i < parser->file_count; i++) {
        if (!parser->files[i].is_brush) {
            input = &parser->files[i];
            count++;
        }
    }
    if (count == 1)
        return input;
    set_error(err, ERR_BAD_REQUEST,
              "the form has %s; send the input as the part \"" INPUT_PART
              "\", as in curl -F " INPUT_PART "=@FILE",
              count ? "several file parts" : "no image");
    return NULL;
}

struct span file_parts_take_text(struct parser *parser, const struct submission *sent,
                                 const char *name)
{
    struct error ignored;
    struct named_file *file = parser_find_file(parser, span_of(name));
    if (!file || file->is_image || file->is_brush ||
        (!sent->is_batch && file == choose_input(parser, &ignored)))
        return (struct span){0};
    struct span text = span_of_bytes(file->bytes);
    *file = parser->files[--parser->file_count];
    return text;
}

/* `part` is NULL where the input is the whole body. */
static bool place_input(struct parser *parser, const struct submission *sent,
                        const struct named_file *part, struct job_request *request,
                        struct error *err)
{
    struct bytes bytes = part ? part->bytes : buffer_bytes(sent->body);
    if (!bytes.size)
        return fail(err, ERR_BAD_REQUEST, "the %s is empty; send the image file, as in curl %s",
                    part ? "image part" : "body", part ? "-F image=@FILE" : "--data-binary @FILE");
    struct job_file input = {.file = {bytes, sent->body}};
    request->inputs = arena_copy(parser->arena, &input, sizeof input);
    request->input_count = 1;
    return request->inputs || fail_no_memory(err);
}

/* What errors call an input of a batch. NULL when out of memory. */
static const char *name_input(struct arena *arena, int index, struct span filename)
{
    char name[96];
    int length = filename.length
                     ? snprintf(name, sizeof name, "input %d (%.*s)", index, SHOWN(filename))
                     : snprintf(name, sizeof name, "input %d", index);
    return arena_text(arena, name, (size_t)length);
}

static bool place_batch(struct parser *parser, const struct submission *sent,
                        struct job_request *request, struct error *err)
{
    int count = 0;
    for (const struct field *field = sent->form.first; field; field = field->next)
        count += is_batch_input(sent, field);
    if (!count)
        return fail(err, ERR_BAD_REQUEST,
                    "a batch is a multipart form with its inputs in parts called \"" INPUT_PART
                    "\", as in curl -F " INPUT_PART "=@A -F " INPUT_PART "=@B");
    if (count > MAX_BATCH_INPUTS)
        return fail(err, ERR_TOO_LARGE, "a batch has at most %d inputs, not %d", MAX_BATCH_INPUTS,
                    count);
    struct job_file *inputs = parser_allocate(parser, (size_t)count * sizeof *inputs, err);
    if (!inputs)
        return false;
    request->inputs = inputs;
    request->input_name = INPUT_PART;
    for (const struct field *field = sent->form.first; field; field = field->next) {
        if (!is_batch_input(sent, field))
            continue;
        const char *name = name_input(parser->arena, request->input_count, field->filename);
        if (!name)
            return fail_no_memory(err);
        inputs[request->input_count++] = (struct job_file){name, {field_bytes(field), sent->body}};
    }
    return true;
}

bool file_parts_place(struct parser *parser, const struct submission *sent, bool needs_input,
                      struct job_request *request, struct error *err)
{
    const struct named_file *input = NULL;
    if (sent->is_batch) {
        if (!place_batch(parser, sent, request, err))
            return false;
    } else if (needs_input) {
        input = sent->is_multipart ? choose_input(parser, err) : NULL;
        if ((sent->is_multipart && !input) || !place_input(parser, sent, input, request, err))
            return false;
    }

    struct job_file *parts =
        parser_allocate(parser, (size_t)parser->file_count * sizeof *parts, err);
    if (!parts)
        return false;
    request->parts = parts;
    for (int i = 0; i < parser->file_count; i++) {
        const struct named_file *file = &parser->files[i];
        if (file->is_image || (file != input && !file->is_brush))
            parts[request->part_count++] = (struct job_file){file->name, {file->bytes, sent->body}};
    }
    return true;
}
