#include "api/parse/prepare.h"

#include <stdio.h>

#include "api/parse/chain.h"
#include "api/parse/json_reader.h"
#include "api/parse/route.h"

#define MAX_FILES 256
#define INPUT_PART "image"

struct preparation {
    struct parser *parser;
    struct submission *sent;
    struct job *job;
    struct job_request *request;

    unsigned taker;
    bool is_multipart;
    struct options options;
    uint64_t options_given;
};

static bool is_given(const struct preparation *p, const char *name)
{
    const struct option *option = option_find(p->taker, span_of(name));
    return option && p->options_given >> (option - request_options) & 1;
}

static bool read_body_fields(struct preparation *p, struct error *err)
{
    struct submission *sent = p->sent;
    struct span body = span_of_bytes(buffer_bytes(sent->body));
    bool is_edit = p->job->target.kind == JOB_EDIT;
    if (!body.length || (is_edit && is_json_container(span_trim(body))))
        return true;
    p->is_multipart = is_multipart(sent->content_type);
    if (p->is_multipart)
        return form_add_multipart(&sent->form, sent->content_type, body, p->parser->arena, err);
    if (!is_edit)
        return true;
    /* An edit takes no image, so its body may be what an HTML form sends. */
    struct span rest = body;
    if (body.length > MAX_CHAIN_BYTES || !option_find(p->taker, span_split(&rest, '=')))
        return true;
    sent->body = NULL;
    return parser_reserve(p->parser, body.length, err) &&
           form_add_query(&sent->form, body, p->parser->arena, err);
}

/* Clients differ in which parts they give a file name, so the part's own name comes first. */
static bool holds_file(const struct preparation *p, const struct field *field)
{
    const struct param *param = p->sent->op ? param_find(p->sent->op->params, field->name) : NULL;
    if (span_is(field->name, "ops") || (param && param_is_list(param)))
        return false;
    return field->is_file || (field->is_part && span_is(field->name, INPUT_PART));
}

static struct named_file *find_file(const struct parser *parser, struct span name)
{
    for (int i = 0; i < parser->file_count; i++)
        if (span_is(name, parser->files[i].name))
            return &parser->files[i];
    return NULL;
}

static bool collect_files(struct preparation *p, struct error *err)
{
    struct parser *parser = p->parser;
    size_t most = min_size((size_t)p->sent->form.count, MAX_FILES);
    parser->files = arena_alloc(parser->arena, most * sizeof *parser->files);
    if (!parser->files)
        return fail_no_memory(err);
    for (struct field *field = p->sent->form.first; field; field = field->next) {
        if (field->is_file && span_is(field->name, "ops") && !span_trim(field->value).length)
            return fail(err, ERR_BAD_REQUEST, "the file in the part \"ops\" is empty");
        field->is_file = holds_file(p, field);
        if (!field->is_file)
            continue;
        if (parser->file_count == MAX_FILES)
            return fail(err, ERR_TOO_LARGE, "a request has at most %d file parts", MAX_FILES);
        if (find_file(parser, field->name))
            return fail(err, ERR_BAD_REQUEST, "the file part \"%.*s\" is given more than once",
                        SHOWN(field->name));
        const char *name = arena_text(parser->arena, field->name.text, field->name.length);
        if (!name)
            return fail_no_memory(err);
        parser->files[parser->file_count++] =
            (struct named_file){name, {(const uint8_t *)field->value.text, field->value.length}};
    }
    return true;
}

static bool check_text_size(const struct form *form, struct error *err)
{
    size_t size = 0;
    for (const struct field *field = form->first; field; field = field->next)
        size += field->is_file || span_is(field->name, "ops") ? 0 : field->value.length;
    return size <= MAX_CHAIN_BYTES ||
           fail(err, ERR_TOO_LARGE, "the parameters are at most %zu MiB of text, not %zu bytes",
                MAX_CHAIN_BYTES / MIB, size);
}

static bool refuse_field(const struct preparation *p, const struct field *field, struct error *err)
{
    const struct op *op = p->sent->op;
    if (op && span_is(field->name, "ops"))
        return fail(err, ERR_BAD_PARAMETER, "/v1/%s takes no ops; a chain goes to /v1/process",
                    op->name);
    if (!op && option_find(~0U, field->name))
        return fail(
            err, ERR_BAD_PARAMETER, "%.*s does not apply to this request%s", SHOWN(field->name),
            p->job->target.kind == JOB_PUT ? "" : "; an operation's parameters go inside ops");
    struct nearest nearest = {field->name};
    options_offer(p->taker, &nearest);
    fail_unknown_param(op ? op->params : NULL, nearest, err);
    if (op)
        error_add_context(err, op->name);
    return false;
}

static bool read_option(struct preparation *p, const struct field *field, struct error *err)
{
    if (p->job->target.kind != JOB_PROCESS && span_is(field->name, "group"))
        return (span_equal(field->value, span_of(p->job->target.group)) &&
                memcmp(field->value.text, p->job->target.group, field->value.length) == 0) ||
               fail(err, ERR_BAD_PARAMETER, "a request reaches one group, here its path's: %s",
                    p->job->target.group);
    const struct option *option = option_find(p->taker, field->name);
    if (!option)
        return refuse_field(p, field, err);
    if (is_given(p, option->param.name))
        return fail(err, ERR_BAD_PARAMETER, "%s is given more than once", option->param.name);
    p->options_given |= (uint64_t)1 << (option - request_options);
    return option_set(p->parser, option, field->value, &p->options, err);
}

static bool read_options(struct preparation *p, struct error *err)
{
    const struct param *params = p->sent->op ? p->sent->op->params : NULL;
    p->options.exact = p->sent->exact;
    if (!options_preset(p->parser, &p->options, err))
        return false;
    for (const struct field *field = p->sent->form.first; field; field = field->next)
        if (!field->is_file && !param_find(params, field->name) && !read_option(p, field, err))
            return false;
    if (is_given(p, "input_type") && !is_given(p, "input_shape"))
        return fail(err, ERR_BAD_PARAMETER,
                    "input_type describes bare samples, so it needs input_shape");
    if (p->job->target.kind == JOB_PROCESS) {
        p->job->high_priority = p->options.priority == PRIORITY_HIGH;
        if (p->options.group.text &&
            !copy_store_name("group", p->options.group, p->job->target.group, err))
            return false;
    }
    return options_apply(&p->options, p->parser->arena, p->request, err);
}

static bool gives(const struct field *field, const struct param *param)
{
    return !field->is_file && span_is(field->name, param->name);
}

/* The repeats of a list parameter, from `first` on, as one list. */
static bool join_repeats(struct parser *parser, const struct param *param,
                         const struct field *first, struct span *list, struct error *err)
{
    *list = first->value;
    size_t size = 1;
    for (const struct field *field = first; field; field = field->next)
        size += gives(field, param) ? field->value.length + 1 : 0;
    if (size == list->length + 2)
        return true;
    char *text = parser_allocate(parser, size, err), *at = text;
    if (!text)
        return false;
    for (const struct field *field = first; field; field = field->next) {
        if (gives(field, param)) {
            *at++ = field == first ? '[' : ',';
            at = mempcpy(at, field->value.text, field->value.length);
        }
    }
    *at++ = ']';
    bool is_json = is_json_container(span_trim(*list));
    *list = is_json ? span_between(text, at) : span_between(text + 1, at - 1);
    return true;
}

static bool read_argument(struct preparation *p, struct arguments *arguments,
                          const struct param *param, struct error *err)
{
    struct span name = span_of(param->name), value;
    bool given = false;
    for (const struct field *field = p->sent->form.first; field; field = field->next) {
        if (!gives(field, param))
            continue;
        if (param_is_list(param))
            return join_repeats(p->parser, param, field, &value, err) &&
                   call_set_text(p->parser, arguments, name, value, err);
        if (!call_set_text(p->parser, arguments, name, field->value, err))
            return false;
        given = true;
    }
    /* `-F source=@logo.png` says as much as `-F source=logo -F logo=@logo.png`. */
    bool takes_file = param->kind == PARAM_IMAGE || param->kind == PARAM_BRUSH;
    if (!given && takes_file && p->parser->file_count > 1 && find_file(p->parser, name))
        return call_set_text(p->parser, arguments, name, name, err);
    return true;
}

static bool read_single_call(struct preparation *p, struct error *err)
{
    const struct op *op = p->sent->op;
    struct call *call = parser_allocate(p->parser, sizeof *call, err);
    struct arguments arguments;
    if (!call || !call_begin(p->parser, op, call, &arguments, err))
        return false;
    p->request->chain = (struct chain){call, 1};
    bool read = true;
    for (const struct param *param = op->params; read && param && param->name; param++)
        read = read_argument(p, &arguments, param, err);
    return call_end(op, &arguments, read, err);
}

static bool read_edit(struct preparation *p, struct error *err)
{
    struct job_request *request = p->request;
    struct span chain = p->options.ops, body = span_of_bytes(buffer_bytes(p->sent->body));
    if (!p->is_multipart && span_trim(body).length) {
        if (codec_sniff(buffer_bytes(p->sent->body)))
            return fail(err, ERR_BAD_REQUEST,
                        "the body is an image, but POST edits with a chain; PUT stores an image");
        if (chain.text)
            return fail(err, ERR_BAD_REQUEST, "the chain is given twice, in ops and as the body");
        chain = body;
    }
    if (!chain.text)
        return fail(err, ERR_BAD_REQUEST,
                    "an edit needs a chain, in ops or as the body; PUT stores an image");
    if (!chain_parse(p->parser, chain, &request->chain, &request->view, err))
        return false;
    if (!p->options.view.text)
        return true;
    if (request->view.name)
        return fail(err, ERR_BAD_PARAMETER, "view is given more than once");
    struct term view;
    return term_of_text(p->options.view, &view, err) &&
           image_ref_parse(p->parser, "view", view, &request->view, err);
}

static bool read_chain(struct preparation *p, struct error *err)
{
    if (p->sent->op)
        return read_single_call(p, err);
    if (p->job->target.kind == JOB_EDIT)
        return read_edit(p, err);
    return !p->options.ops.text ||
           chain_parse(p->parser, p->options.ops, &p->request->chain, NULL, err);
}

static bool read_canvas_or_copy(struct preparation *p, struct error *err)
{
    const struct options *options = &p->options;
    bool is_blank = is_given(p, "width") || is_given(p, "height");
    bool has_image = p->is_multipart ? find_file(p->parser, span_of(INPUT_PART)) != NULL
                                     : buffer_bytes(p->sent->body).size > 0;
    if (is_blank + is_given(p, "from") + (has_image || is_given(p, "input_shape")) > 1)
        return fail(err, ERR_BAD_PARAMETER,
                    "PUT stores one of the body, a canvas of width and height, or a copy from "
                    "another image; to scale what is stored, use ops=resize(...)");
    if (!is_blank && (is_given(p, "color") || is_given(p, "type")))
        return fail(err, ERR_BAD_PARAMETER,
                    "color and type describe a blank canvas, so they need width and height");
    if (is_given(p, "from")) {
        char *name = parser_allocate(p->parser, NAME_SIZE, err);
        p->request->copy_of = name;
        return name && copy_store_name("from", options->from, name, err);
    }
    if (!is_blank)
        return true;
    if (!options->width || !options->height)
        return fail(err, ERR_BAD_PARAMETER, "a blank canvas needs both width and height");
    p->request->blank = (struct shape){options->width, options->height, 4, options->type};
    p->request->blank_color = options->color;
    return check_image_size("the canvas", options->width, options->height, INT64_MAX, err);
}

static const struct named_file *choose_input(const struct parser *parser, struct error *err)
{
    const struct named_file *input = find_file(parser, span_of(INPUT_PART));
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

static bool place_files(struct preparation *p, struct error *err)
{
    const struct parser *parser = p->parser;
    struct job_request *request = p->request;
    struct buffer *body = p->sent->body;
    bool needs_input =
        p->job->target.kind == JOB_PROCESS ||
        (p->job->target.kind == JOB_PUT && !request->copy_of && !request->blank.width);
    const struct named_file *input = NULL;
    if (needs_input && p->is_multipart) {
        input = choose_input(parser, err);
        if (!input)
            return false;
    }
    if (needs_input) {
        struct job_file *file = parser_allocate(p->parser, sizeof *file, err);
        if (!file)
            return false;
        file->file = (struct file){input ? input->bytes : buffer_bytes(body), body};
        request->inputs = file;
        request->input_count = 1;
        if (!file->file.bytes.size)
            return fail(err, ERR_BAD_REQUEST, "the %s is empty; send the image file, as in curl %s",
                        input ? "image part" : "body",
                        input ? "-F image=@FILE" : "--data-binary @FILE");
    }

    struct job_file *parts =
        parser_allocate(p->parser, (size_t)parser->file_count * sizeof *parts, err);
    if (!parts)
        return false;
    request->parts = parts;
    for (int i = 0; i < parser->file_count; i++) {
        const struct named_file *file = &parser->files[i];
        if (file->is_image || (file != input && !file->is_brush))
            parts[request->part_count++] = (struct job_file){file->name, {file->bytes, body}};
    }
    return true;
}

bool prepare_request(struct parser *parser, struct submission *submission, struct job *job,
                     struct job_request *request, struct error *err)
{
    struct preparation p = {parser, submission, job, request,
                            .taker = submission->op ? ASKS_OPERATION : 1U << job->target.kind};
    return read_body_fields(&p, err) && collect_files(&p, err) &&
           check_text_size(&submission->form, err) && read_options(&p, err) &&
           read_chain(&p, err) && (job->target.kind != JOB_PUT || read_canvas_or_copy(&p, err)) &&
           place_files(&p, err);
}
