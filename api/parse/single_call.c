#include "api/parse/single_call.h"

#include "api/parse/chain.h"
#include "api/parse/json_reader.h"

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

static bool read_argument(struct parser *parser, const struct form *form,
                          struct arguments *arguments, const struct param *param, struct error *err)
{
    struct span name = span_of(param->name), value;
    bool given = false;
    for (const struct field *field = form->first; field; field = field->next) {
        if (!gives(field, param))
            continue;
        if (param_is_list(param))
            return join_repeats(parser, param, field, &value, err) &&
                   call_set_text(parser, arguments, name, value, err);
        if (!call_set_text(parser, arguments, name, field->value, err))
            return false;
        given = true;
    }
    /* `-F source=@logo.png` says as much as `-F source=logo -F logo=@logo.png`. */
    bool takes_file = param->kind == PARAM_IMAGE || param->kind == PARAM_BRUSH;
    const struct named_file *file = parser_find_file(parser, name);
    /* A part called "mask" that another parameter has named is not the mask too. */
    takes_file &= param != &mask_param || (file && !file->is_image && !file->is_brush);
    if (!given && takes_file && parser->file_count > 1 && file)
        return call_set_text(parser, arguments, name, span_of(file->name), err);
    return true;
}

bool single_call_parse(struct parser *parser, const struct submission *sent, struct chain *chain,
                       struct error *err)
{
    const struct op *op = sent->op;
    struct call *call = parser_allocate(parser, sizeof *call, err);
    struct arguments arguments;
    if (!call || !call_begin(parser, op, call, &arguments, err))
        return false;
    *chain = (struct chain){call, 1};
    bool read = true;
    for (const struct param *param = NULL; read && (param = op_next_param(op, param));)
        read = read_argument(parser, &sent->form, &arguments, param, err);
    return call_end(op, &arguments, read, err);
}
