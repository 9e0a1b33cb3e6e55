#include "api/parse/chain.h"

#include <ctype.h>

#include "api/parse/json_reader.h"
#include "api/parse/options.h"

#define MAX_IMAGE_NAME 255

/* A chain while it grows. */
struct calls {
    struct call *items;
    int count, capacity;
};

const struct op *op_find(struct span name, struct error *err)
{
    for (int i = 0; ops[i]; i++)
        if (span_is(name, ops[i]->name))
            return ops[i];
    struct nearest nearest = {name};
    for (int i = 0; ops[i]; i++)
        nearest_offer(&nearest, ops[i]->name);
    if (nearest.name)
        set_error(err, ERR_UNKNOWN_OPERATION, "unknown operation \"%.*s\"; the nearest is \"%s\"",
                  SHOWN(name), nearest.name);
    else
        set_error(err, ERR_UNKNOWN_OPERATION, "unknown operation \"%.*s\"; /v1/ops lists them",
                  SHOWN(name));
    return NULL;
}

bool call_begin(struct parser *parser, const struct op *op, struct call *call,
                struct arguments *arguments, struct error *err)
{
    if (parser->op_count++ >= parser->max_ops)
        return fail(err, ERR_TOO_LARGE,
                    "the chain has more than %d operations, layer groups included (max-ops)",
                    parser->max_ops);
    static const struct param none[] = {{0}};
    *arguments = (struct arguments){op->params ? op->params : none,
                                    arena_alloc(parser->arena, op->args_size), .call = call};
    *call = (struct call){op, arguments->values};
    return arguments->values ? arguments_preset(parser, arguments, err) : fail_no_memory(err);
}

static bool refuse_argument(const struct arguments *arguments, struct span name, struct error *err)
{
    if (option_find(ASKS_OPERATION, name))
        return fail(err, ERR_BAD_PARAMETER,
                    "%.*s is an option of the request; give it in the query, outside the chain",
                    SHOWN(name));
    if (span_is(name, mask_param.name))
        return fail(err, ERR_BAD_PARAMETER,
                    "it ends a chain, so it takes no mask; mask an operation before it");
    return fail_unknown_param(arguments->params, (struct nearest){name}, err);
}

static bool set_mask(struct parser *parser, struct call *call, struct term term, struct error *err)
{
    if (call->mask)
        return fail(err, ERR_BAD_PARAMETER, "%s is given more than once", mask_param.name);
    struct image_ref *mask = parser_allocate(parser, sizeof *mask, err);
    call->mask = mask;
    return mask && image_ref_parse(parser, mask_param.name, term, mask, err);
}

static bool set_argument(struct parser *parser, struct arguments *arguments,
                         const struct param *param, struct term term, struct error *err)
{
    if (param == &mask_param)
        return set_mask(parser, arguments->call, term, err);
    void *field = arguments_claim(arguments, param, err);
    if (!field)
        return false;
    return param->kind == PARAM_IMAGE ? image_ref_parse(parser, param->name, term, field, err)
                                      : param_read(parser, param, term, field, err);
}

bool call_set_text(struct parser *parser, struct arguments *arguments, struct span name,
                   struct span text, struct error *err)
{
    const struct param *param = op_find_param(arguments->call->op, name);
    if (!param)
        return refuse_argument(arguments, name, err);
    struct term term = {text};
    return param->kind == PARAM_TEXT || term_of_text(text, &term, err)
               ? set_argument(parser, arguments, param, term, err)
               : fail_in_value(param, err);
}

/* A null leaves the argument as it is. */
static bool call_set_json(struct parser *parser, struct arguments *arguments, struct span name,
                          struct span json, struct error *err)
{
    const struct param *param = op_find_param(arguments->call->op, span_trim(name));
    if (!param)
        return refuse_argument(arguments, name, err);
    if (span_is(json, "null"))
        return true;
    struct term term;
    return term_for_param(parser, param, json, &term, err) &&
           set_argument(parser, arguments, param, term, err);
}

static bool make_room(struct arena *arena, struct calls *calls, struct error *err)
{
    if (calls->count < calls->capacity)
        return true;
    calls->capacity = 2 * calls->capacity + 4;
    struct call *items = arena_alloc(arena, (size_t)calls->capacity * sizeof *items);
    if (!items)
        return fail_no_memory(err);
    for (int i = 0; i < calls->count; i++)
        items[i] = calls->items[i];
    calls->items = items;
    return true;
}

static const struct op *append_call(struct parser *parser, struct calls *calls, struct span name,
                                    struct arguments *arguments, struct error *err)
{
    const struct op *op = op_find(name, err);
    if (!op)
        return NULL;
    const struct op *last = calls->count ? calls->items[calls->count - 1].op : NULL;
    if (last && last->ends_chain)
        set_error(err, ERR_BAD_PARAMETER, "%s ends a chain, so %s cannot follow it", last->name,
                  op->name);
    else if (op->ends_chain && parser->group_depth)
        set_error(err, ERR_BAD_PARAMETER,
                  "%s ends a chain, so it cannot be in a layer group or view", op->name);
    else if (make_room(parser->arena, calls, err) &&
             call_begin(parser, op, &calls->items[calls->count++], arguments, err))
        return op;
    return NULL;
}

bool call_end(const struct op *op, const struct arguments *arguments, bool read, struct error *err)
{
    if (read && arguments_check(arguments, err))
        return true;
    error_add_context(err, op->name);
    return false;
}

/* Takes the next character, and the spaces after it, if it is `c`. */
static bool take(struct span *rest, char c)
{
    bool found = span_first(*rest) == c;
    if (found)
        *rest = span_trim(span_after(*rest, 1));
    return found;
}

static struct span take_name(struct span *rest)
{
    struct span name = {rest->text, 0};
    for (; name.length < rest->length; name.length++) {
        int c = (unsigned char)name.text[name.length];
        if (!isalnum(c) && c != '_' && c != '-')
            break;
    }
    *rest = span_trim(span_after(*rest, name.length));
    return name;
}

static bool expected(const char *what, struct span rest, struct error *err)
{
    if (!rest.length)
        return fail(err, ERR_BAD_REQUEST, "expected %s, but the chain ends", what);
    return fail(err, ERR_BAD_REQUEST, "expected %s in the chain, before \"%.*s\"", what,
                SHOWN(rest));
}

/* A comma belongs to a list, unless `name=` or the call's end follows it. */
static bool ends_value(struct span rest)
{
    if (!take(&rest, ','))
        return span_first(rest) == ')' || span_first(rest) == '(';
    return span_first(rest) == ')' || (take_name(&rest).length && span_first(rest) == '=');
}

static struct span take_value(struct span *rest)
{
    const char *start = rest->text;
    while (rest->length && !ends_value(*rest)) {
        bool nested = is_json_container(*rest) || span_first(*rest) == '"';
        *rest = span_after(*rest, nested ? (size_t)(json_skip(*rest) - rest->text) : 1);
    }
    return span_between(start, rest->text);
}

/* In a chain, quotes around a text are not part of it, and double ones make it a JSON string. */
static bool set_written(struct parser *parser, struct arguments *arguments, struct span name,
                        struct span value, struct error *err)
{
    const struct param *param = param_find(arguments->params, name);
    if (!param || param->kind != PARAM_TEXT)
        return call_set_text(parser, arguments, name, value, err);
    if (span_first(value) != '"')
        return call_set_text(parser, arguments, name, span_unquote(value), err);
    return json_check(value, err) ? call_set_json(parser, arguments, name, span_trim(value), err)
                                  : fail_in_value(param, err);
}

static bool read_text_arguments(struct parser *parser, struct span *rest,
                                struct arguments *arguments, struct error *err)
{
    if (!take(rest, '('))
        return true;
    while (!take(rest, ')')) {
        struct span before = *rest, name = take_name(rest);
        if (!name.length || !take(rest, '='))
            return expected("name=value or ')'", before, err);
        struct span value = take_value(rest);
        if (span_first(*rest) == '(')
            return expected("',' or ')'", *rest, err);
        if (!set_written(parser, arguments, name, value, err))
            return false;
        take(rest, ',');
    }
    return true;
}

/* In a file, a line's end will do for the comma between calls. */
static bool starts_line(const char *at)
{
    for (; is_space(at[-1]); at--)
        if (at[-1] == '\n' || at[-1] == '\r')
            return true;
    return false;
}

static bool read_text_chain(struct parser *parser, struct span rest, struct calls *calls,
                            struct error *err)
{
    while (rest.length) {
        struct span name = take_name(&rest);
        if (!name.length)
            return expected("an operation's name", rest, err);
        struct arguments arguments;
        const struct op *op = append_call(parser, calls, name, &arguments, err);
        if (!op ||
            !call_end(op, &arguments, read_text_arguments(parser, &rest, &arguments, err), err))
            return false;
        if (rest.length && !take(&rest, ',') && !starts_line(rest.text))
            return expected("','", rest, err);
    }
    return true;
}

/* Empty if there is none. */
static struct span find_member(struct span object, const char *key)
{
    for (struct json_walk walk = json_walk(object); json_next(&walk);)
        if (span_is(span_trim(walk.key), key))
            return walk.value;
    return span_of("");
}

static bool read_json_arguments(struct parser *parser, struct span object, struct span op_member,
                                struct arguments *arguments, struct error *err)
{
    for (struct json_walk walk = json_walk(object); json_next(&walk);) {
        if (walk.value.text == op_member.text)
            continue;
        if (span_is(walk.key, "op"))
            return fail(err, ERR_BAD_PARAMETER, "op is given more than once");
        if (!call_set_json(parser, arguments, walk.key, walk.value, err))
            return false;
    }
    return true;
}

static bool read_json_call(struct parser *parser, struct span json, struct calls *calls,
                           struct error *err)
{
    struct span member = span_first(json) == '{' ? find_member(json, "op") : span_of("");
    if (span_first(member) != '"')
        return fail(err, ERR_BAD_REQUEST,
                    "a step is an object with an \"op\", such as {\"op\":\"invert\"}, not %.*s",
                    SHOWN(json));
    struct term name;
    if (!term_of_json(parser, member, &name, err))
        return false;
    struct arguments arguments;
    const struct op *op = append_call(parser, calls, name.text, &arguments, err);
    return op && call_end(op, &arguments,
                          read_json_arguments(parser, json, member, &arguments, err), err);
}

static bool read_chain(struct parser *parser, struct term term, struct chain *chain,
                       struct error *err)
{
    struct calls calls = {0};
    bool read = true;
    if (!term.is_json)
        read = read_text_chain(parser, term.text, &calls, err);
    else if (span_first(term.text) == '{')
        read = read_json_call(parser, term.text, &calls, err);
    else
        for (struct json_walk walk = json_walk(term.text); read && json_next(&walk);)
            read = read_json_call(parser, walk.value, &calls, err);
    *chain = (struct chain){calls.items, calls.count};
    return read;
}

/* Reads an object of "ops" and one other member. A missing or null member's text is NULL. */
static bool read_ops_and(struct parser *parser, struct span object, const char *other_key,
                         struct term *steps, struct term *other, struct error *err)
{
    *steps = *other = (struct term){0};
    for (struct json_walk walk = json_walk(object); json_next(&walk);) {
        struct span key = span_trim(walk.key);
        struct term *term = span_is(key, "ops") ? steps : span_is(key, other_key) ? other : NULL;
        if (!term)
            return fail(err, ERR_BAD_PARAMETER,
                        "unknown member \"%.*s\"; it takes \"%s\" and \"ops\"", SHOWN(key),
                        other_key);
        if (term->text.text)
            return fail(err, ERR_BAD_PARAMETER, "%.*s is given more than once", SHOWN(key));
        if (!span_is(walk.value, "null") && !term_of_json(parser, walk.value, term, err))
            return false;
    }
    return true;
}

static bool read_image_name(struct parser *parser, const char *what, struct term term,
                            struct image_ref *ref, struct error *err)
{
    struct span name = term.text.text ? term.text : span_of("");
    if (term.is_json || !name.length || name.length > MAX_IMAGE_NAME ||
        memchr(name.text, '\0', name.length))
        return fail(err, ERR_BAD_PARAMETER, "%s must name an image, not \"%.*s\"", what,
                    SHOWN(name));
    /* The name goes on as written: a part in another letter case is only the job's last choice. */
    struct named_file *file = parser_find_file(parser, name);
    if (file)
        file->is_image = true;
    ref->name = arena_text(parser->arena, name.text, name.length);
    return ref->name || fail_no_memory(err);
}

bool image_ref_parse(struct parser *parser, const char *what, struct term term,
                     struct image_ref *ref, struct error *err)
{
    if (span_first(term.text) != '{' || !term.is_json)
        return read_image_name(parser, what, term, ref, err);
    if (parser->group_depth == MAX_GROUP_DEPTH)
        return fail(err, ERR_BAD_PARAMETER, "layer groups nest at most %d deep", MAX_GROUP_DEPTH);
    struct term steps, image;
    parser->group_depth++;
    bool read = read_ops_and(parser, term.text, "image", &steps, &image, err) &&
                read_image_name(parser, "\"image\"", image, ref, err) &&
                read_chain(parser, steps, &ref->chain, err);
    parser->group_depth--;
    if (!read)
        error_add_context(err, what);
    return read;
}

bool chain_parse(struct parser *parser, struct span text, struct chain *chain,
                 struct image_ref *view, struct error *err)
{
    if (text.length > MAX_CHAIN_BYTES)
        return fail(err, ERR_TOO_LARGE, "a chain is at most %zu MiB of text, not %zu bytes",
                    MAX_CHAIN_BYTES / MIB, text.length);
    if (span_is_utf16(text))
        return fail(err, ERR_BAD_REQUEST, "the chain is UTF-16 text; save it as UTF-8");
    struct term whole, steps, viewed;
    if (!term_of_text(text, &whole, err))
        return false;
    if (span_first(whole.text) != '{' || find_member(whole.text, "op").length)
        return read_chain(parser, whole, chain, err);

    if (!read_ops_and(parser, whole.text, "view", &steps, &viewed, err))
        return false;
    if (!steps.text.text)
        return fail(err, ERR_BAD_REQUEST, "the JSON object has neither \"ops\" nor \"op\"");
    if (viewed.text.text && !view)
        return fail(err, ERR_BAD_PARAMETER, "only an edit of a stored image takes a view");
    return read_chain(parser, steps, chain, err) &&
           (!viewed.text.text || image_ref_parse(parser, "view", viewed, view, err));
}

bool chain_from_text(struct arena *arena, const char *text, struct chain *chain, struct error *err)
{
    struct parser parser = {.arena = arena, .max_ops = INT_MAX};
    return chain_parse(&parser, span_of(text), chain, NULL, err);
}
