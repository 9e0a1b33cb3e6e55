#include "api/parse/outputs.h"

#include <stdio.h>

#include "api/parse/chain.h"
#include "api/parse/json_reader.h"
#include "api/parse/route.h"

#define EXAMPLE "{\"name\":\"small\",\"ops\":\"resize(width=320)\"}"

/* The name becomes a file's, so it has the letters of a stored image's, and no dot or slash. */
static bool read_name(struct parser *parser, struct span object, struct job_output *output,
                      struct error *err)
{
    for (struct json_walk walk = json_walk(object); json_next(&walk);) {
        if (!span_is(span_trim(walk.key), "name") || span_is(walk.value, "null"))
            continue;
        if (output->name)
            return fail(err, ERR_BAD_PARAMETER, "name is given more than once");
        char *name = parser_allocate(parser, NAME_SIZE, err);
        struct term term;
        if (!name || !term_of_json(parser, walk.value, &term, err) ||
            !copy_store_name("name", term.text, name, err))
            return false;
        output->name = name;
    }
    return output->name || fail(err, ERR_BAD_PARAMETER, "name is required");
}

/* Letter case does not count, as it does not on many of the disks that a ZIP is unpacked on. */
static bool check_unique(const struct job_output *outputs, int index, struct error *err)
{
    for (int i = 0; i < index; i++)
        if (span_is(span_of(outputs[i].name), outputs[index].name))
            return fail(err, ERR_BAD_PARAMETER, "the name \"%s\" is given more than once",
                        outputs[index].name);
    return true;
}

static bool refuse_member(struct span key, struct error *err)
{
    if (option_find(ASKS_BATCH, key))
        return fail(err, ERR_BAD_PARAMETER,
                    "%.*s is an option of the whole request; give it outside outputs", SHOWN(key));
    struct nearest nearest = {key};
    nearest_offer(&nearest, "name");
    options_offer(ASKS_OUTPUT, &nearest);
    return fail_unknown_param(NULL, nearest, err);
}

static bool read_members(struct parser *parser, struct span object, struct options *options,
                         struct error *err)
{
    for (struct json_walk walk = json_walk(object); json_next(&walk);) {
        struct span key = span_trim(walk.key);
        if (span_is(key, "name"))
            continue;
        const struct option *option = option_find(ASKS_OUTPUT, key);
        if (!option)
            return refuse_member(key, err);
        struct term term;
        if (!span_is(walk.value, "null") && (!term_of_json(parser, walk.value, &term, err) ||
                                             !option_give(parser, option, term.text, options, err)))
            return false;
    }
    return true;
}

/* `options` is the request's, which the output's own replace. */
static bool read_output(struct parser *parser, struct span object, struct options options,
                        struct job_output *output, option_set *given, struct error *err)
{
    options.given = 0;
    options.ops = (struct span){0};
    if (!read_members(parser, object, &options, err) ||
        !options_apply_to_output(&options, parser->arena, output, err))
        return false;
    *given = options.given;
    return !options.ops.text || chain_parse(parser, options.ops, &output->chain, NULL, err);
}

static bool read_list(struct parser *parser, struct span list, const struct options *options,
                      struct job_output *outputs, option_set *given, struct error *err)
{
    int shared_ops = parser->op_count, index = 0;
    for (struct json_walk walk = json_walk(list); json_next(&walk); index++) {
        char context[NAME_SIZE + 16];
        snprintf(context, sizeof context, "outputs[%d]", index);
        bool read = span_first(walk.value) == '{' ||
                    fail(err, ERR_BAD_PARAMETER, "expected an object such as " EXAMPLE ", not %.*s",
                         SHOWN(walk.value));
        read = read && read_name(parser, walk.value, &outputs[index], err) &&
               check_unique(outputs, index, err);
        if (read) {
            snprintf(context, sizeof context, "output \"%s\"", outputs[index].name);
            parser->op_count = shared_ops;
            read = read_output(parser, walk.value, *options, &outputs[index], &given[index], err);
        }
        if (!read) {
            error_add_context(err, context);
            return false;
        }
    }
    return true;
}

static bool check_list(struct span text, struct span *list, int *count, struct error *err)
{
    if (text.length > MAX_CHAIN_BYTES)
        return fail(err, ERR_TOO_LARGE, "outputs is at most %zu MiB of text, not %zu bytes",
                    MAX_CHAIN_BYTES / MIB, text.length);
    if (span_is_utf16(text))
        return fail(err, ERR_BAD_REQUEST, "outputs is UTF-16 text; save it as UTF-8");
    struct term term;
    if (!term_of_text(text, &term, err)) {
        error_add_context(err, "outputs");
        return false;
    }
    *list = term.text;
    *count = span_first(*list) == '[' ? json_count(*list) : 0;
    if (!*count)
        return fail(err, ERR_BAD_PARAMETER,
                    "outputs must be a JSON list of 1 to %d objects, such as [" EXAMPLE
                    "], not \"%.*s\"",
                    MAX_OUTPUTS, SHOWN(*list));
    return *count <= MAX_OUTPUTS ||
           fail(err, ERR_TOO_LARGE, "a request has at most %d outputs, not %d", MAX_OUTPUTS,
                *count);
}

static bool check_goes_on(struct chain chain, struct error *err)
{
    const struct op *last = chain.count ? chain.calls[chain.count - 1].op : NULL;
    return !last || !last->ends_chain ||
           fail(err, ERR_BAD_PARAMETER,
                "%s ends a chain, so outputs cannot go on from it; put it in an output's ops",
                last->name);
}

bool outputs_parse(struct parser *parser, const struct options *options,
                   struct parsed_request *request, struct error *err)
{
    struct span list = {0};
    int count = 1;
    if (options->outputs.text && (!check_list(options->outputs, &list, &count, err) ||
                                  !check_goes_on(request->job.chain, err)))
        return false;
    struct job_output *outputs = parser_allocate(parser, (size_t)count * sizeof *outputs, err);
    option_set *given = parser_allocate(parser, (size_t)count * sizeof *given, err);
    if (!outputs || !given)
        return false;
    request->job.outputs = outputs;
    request->job.output_count = count;
    request->output_given = given;
    /* A wrong option of the request is an error even if every output replaces it. */
    if (!options_apply_to_output(options, parser->arena, outputs, err) ||
        (list.text && !read_list(parser, list, options, outputs, given, err)))
        return false;
    for (int i = 0; i < count; i++)
        request->job.read.keeps_metadata |= outputs[i].metadata != METADATA_NONE;
    return true;
}
