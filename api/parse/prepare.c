#include "api/parse/prepare.h"

#include "api/parse/chain.h"
#include "api/parse/file_parts.h"
#include "api/parse/json_reader.h"
#include "api/parse/layers.h"
#include "api/parse/outputs.h"
#include "api/parse/route.h"
#include "api/parse/single_call.h"

struct preparation {
    struct parser *parser;
    struct submission *sent;
    struct job *job;
    struct job_request *request;

    unsigned taker;
    struct options options;
};

static bool is_given(const struct preparation *p, const char *name)
{
    const struct option *option = option_find(p->taker, span_of(name));
    return option && p->options.given & option_bit(option);
}

static bool read_body_fields(struct preparation *p, struct error *err)
{
    struct submission *sent = p->sent;
    struct span body = span_of_bytes(buffer_bytes(sent->body));
    bool is_edit = p->job->target.kind == JOB_EDIT;
    if (!body.length || (is_edit && is_json_container(span_trim(body))))
        return true;
    sent->is_multipart = is_multipart(sent->content_type);
    if (sent->is_multipart)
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
    const struct option *option = option_find(~0U, field->name);
    if (option && option->routes)
        return fail(err, ERR_BAD_PARAMETER, "%s applies only to %s", option->param.name,
                    option->routes);
    if (option && !op)
        return fail(err, ERR_BAD_PARAMETER, "%.*s does not apply to this request%s",
                    SHOWN(field->name),
                    p->job->target.kind == JOB_PUT || p->sent->has_layers
                        ? ""
                        : "; an operation's parameters go inside ops");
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
    return option ? option_give(p->parser, option, field->value, &p->options, err)
                  : refuse_field(p, field, err);
}

static bool read_options(struct preparation *p, struct error *err)
{
    p->options.exact = p->sent->exact;
    if (!options_preset(p->parser, &p->options, err))
        return false;
    for (const struct field *field = p->sent->form.first; field; field = field->next)
        if (!field->is_file && !op_find_param(p->sent->op, field->name) &&
            !read_option(p, field, err))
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

static bool read_edit(struct preparation *p, struct error *err)
{
    struct job_request *request = p->request;
    struct span chain = p->options.ops, body = span_of_bytes(buffer_bytes(p->sent->body));
    if (!p->sent->is_multipart && span_trim(body).length) {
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
        return single_call_parse(p->parser, p->sent, &p->request->chain, err);
    if (p->job->target.kind == JOB_EDIT)
        return read_edit(p, err);
    return !p->options.ops.text ||
           chain_parse(p->parser, p->options.ops, &p->request->chain, NULL, err);
}

static bool read_canvas_or_copy(struct preparation *p, struct error *err)
{
    const struct options *options = &p->options;
    bool is_blank = is_given(p, "width") || is_given(p, "height");
    bool has_image = p->sent->is_multipart
                         ? parser_find_file(p->parser, span_of(INPUT_PART)) != NULL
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

/* The option may come as a file, since it can be long. */
static bool read_outputs(struct preparation *p, struct parsed_request *request, struct error *err)
{
    if (!p->options.outputs.text && option_find(p->taker, span_of("outputs")))
        p->options.outputs = file_parts_take_text(p->parser, p->sent, "outputs");
    if (p->options.stack) {
        const char *rival = p->options.outputs.text              ? "outputs"
                            : p->options.archive != ARCHIVE_NONE ? "archive"
                                                                 : NULL;
        if (rival)
            return fail(err, ERR_BAD_PARAMETER, "stack answers one NPY, so it takes no %s", rival);
    }
    request->archive = p->options.archive;
    request->given = p->options.given;
    return outputs_parse(p->parser, &p->options, request, err);
}

static bool needs_input(const struct preparation *p)
{
    enum job_kind kind = p->job->target.kind;
    return (kind == JOB_PROCESS && !p->sent->input_follows) ||
           (kind == JOB_PUT && !p->request->copy_of && !p->request->blank.width);
}

static bool read_layers(struct preparation *p, struct parsed_request *request, struct error *err)
{
    struct span format = p->options.format;
    if (format.text && !span_is(span_unquote(format), codec_ora.name))
        return fail(err, ERR_BAD_PARAMETER, "a group's format must be ora, not \"%.*s\"",
                    SHOWN(format));
    if (p->job->target.kind != JOB_PUT)
        return layers_parse(p->parser, span_of_bytes(buffer_bytes(p->sent->body)), &p->options,
                            request, err);
    /* Each is an operation of the view. */
    p->request->read.most_layers = p->parser->max_ops;
    p->options.format = (struct span){0};
    return outputs_parse(p->parser, &p->options, request, err) &&
           file_parts_place(p->parser, p->sent, true, p->request, err);
}

bool prepare_request(struct parser *parser, struct submission *sent, struct job *job,
                     struct parsed_request *request, struct error *err)
{
    enum job_kind kind = job->target.kind;
    struct preparation p = {parser, sent, job, &request->job};
    p.taker = sent->op ? ASKS_OPERATION : sent->is_batch ? ASKS_BATCH : 1U << kind;
    if (sent->has_layers)
        p.taker = ASKS_LAYERS;
    if (!read_body_fields(&p, err) || !file_parts_collect(parser, sent, err) ||
        !check_text_size(&sent->form, err) || !read_options(&p, err))
        return false;
    if (sent->has_layers)
        return read_layers(&p, request, err);
    if (sent->is_batch)
        request->job.batch = p.options.stack ? BATCH_STACKED : BATCH_SEPARATE;
    return read_chain(&p, err) && read_outputs(&p, request, err) &&
           (kind != JOB_PUT || read_canvas_or_copy(&p, err)) &&
           file_parts_place(parser, sent, needs_input(&p), &request->job, err);
}
