#include "api/parse/arguments.h"

#include <math.h>
#include <stdio.h>

#include "api/parse/brushes.h"
#include "api/parse/json_reader.h"
#include "api/parse/myb.h"
#include "compute/base/utf8.h"

bool term_of_text(struct span text, struct term *term, struct error *err)
{
    term->text = span_unquote(text);
    term->is_json = is_json_container(term->text);
    return !term->is_json || json_check(term->text, err);
}

bool term_of_json(struct parser *parser, struct span json, struct term *term, struct error *err)
{
    if (span_first(json) != '"') {
        *term = (struct term){json, is_json_container(json)};
        return true;
    }
    struct span text;
    return json_unescape(json, parser->arena, &text, err) && term_of_text(text, term, err);
}

bool term_for_param(struct parser *parser, const struct param *param, struct span json,
                    struct term *term, struct error *err)
{
    *term = (struct term){0};
    bool is_text = param->kind == PARAM_TEXT && span_first(json) == '"';
    return (is_text ? json_unescape(json, parser->arena, &term->text, err)
                    : term_of_json(parser, json, term, err)) ||
           fail_in_value(param, err);
}

static bool refuse(const struct param *param, const char *wanted, struct span given,
                   struct error *err)
{
    return fail(err, ERR_BAD_PARAMETER, "%s must be %s, not \"%.*s\"", param->name, wanted,
                SHOWN(given));
}

static bool read_number(const struct param *param, struct span text, double *number,
                        struct error *err)
{
    bool whole = param->kind == PARAM_INT;
    if (!span_to_number(text, number) || (whole && *number != floor(*number)))
        return fail(err, ERR_BAD_PARAMETER,
                    "%s must be a %snumber from %.10g to %.10g, not \"%.*s\"", param->name,
                    whole ? "whole " : "", param->min, param->max, SHOWN(text));
    if (*number < param->min || *number > param->max)
        return fail(err, ERR_BAD_PARAMETER, "%s must be %.10g to %.10g, not %.*s", param->name,
                    param->min, param->max, SHOWN(text));
    if (param->odd && fmod(*number, 2) == 0)
        return fail(err, ERR_BAD_PARAMETER, "%s must be odd, not %.*s", param->name, SHOWN(text));
    return true;
}

static bool read_int(const struct param *param, struct span text, int *field, struct error *err)
{
    double number;
    if (!read_number(param, text, &number, err))
        return false;
    *field = (int)number;
    return true;
}

static bool read_choice(const struct param *param, struct span text, int *field, struct error *err)
{
    char choices[400];
    *field = span_find(text, param->choices);
    return *field >= 0 ||
           refuse(param, join_words(param->choices, choices, sizeof choices), text, err);
}

static bool read_hex_color(struct span text, struct color *color)
{
    if (span_first(text) == '#')
        text = span_after(text, 1);
    if (text.length != 6 && text.length != 8)
        return false;
    uint32_t rgba = 0;
    for (size_t i = 0; i < 8; i++) {
        int digit = i < text.length ? hex_digit(text.text[i]) : 15;
        if (digit < 0)
            return false;
        rgba = rgba << 4 | (uint32_t)digit;
    }
    *color = (struct color){(float)(rgba >> 24) / 255, (float)(rgba >> 16 & 255) / 255,
                            (float)(rgba >> 8 & 255) / 255, (float)(rgba & 255) / 255};
    return true;
}

/* The form that `pick` answers in. */
static bool read_listed_color(struct span list, struct color *color)
{
    double parts[4] = {0, 0, 0, 1};
    int count = 0;
    for (struct json_walk walk = json_walk(list); json_next(&walk); count++)
        if (walk.in_object || count == 4 || !span_to_number(walk.value, &parts[count]) ||
            parts[count] < 0 || parts[count] > 1)
            return false;
    *color = (struct color){(float)parts[0], (float)parts[1], (float)parts[2], (float)parts[3]};
    return count >= 3;
}

static bool read_color(const struct param *param, struct term term, struct color *color,
                       struct error *err)
{
    static const char *const names[] = {"black", "white", "transparent", NULL};
    static const struct color named[] = {{0, 0, 0, 1}, {1, 1, 1, 1}, {0, 0, 0, 0}};
    if (term.is_json)
        return read_listed_color(term.text, color) ||
               refuse(param, "a list of 3 or 4 numbers from 0 to 1", term.text, err);
    if (!term.text.length)
        return fail(err, ERR_BAD_PARAMETER, "%s is empty; in a URL, write a colour without its #",
                    param->name);
    int index = span_find(term.text, names);
    if (index >= 0)
        *color = named[index];
    else if (!read_hex_color(term.text, color))
        return refuse(param, "rrggbb, rrggbbaa, black, white or transparent", term.text, err);
    color->is_srgb = true;
    return true;
}

static bool read_text(struct parser *parser, const struct param *param, struct span text,
                      const char **field, struct error *err)
{
    if ((double)text.length > param->max)
        return fail(err, ERR_BAD_PARAMETER, "%s may have %.0f bytes, not %zu", param->name,
                    param->max, text.length);
    for (size_t at = 0, length; at < text.length; at += length) {
        length = utf8_sequence_length(text.text + at, text.length - at);
        if (!length || !text.text[at])
            return fail(err, ERR_BAD_PARAMETER, "%s must be UTF-8 without NUL, but byte %zu is not",
                        param->name, at);
    }
    *field = arena_text(parser->arena, text.text, text.length);
    return *field || fail_no_memory(err);
}

/* Walks a JSON list, or text with commas. */
struct items {
    struct json_walk walk;
    bool is_json;
    int count;
};

static struct items items_of(struct term list)
{
    if (list.is_json)
        return (struct items){json_walk(list.text), true, json_count(list.text)};
    struct items items = {.walk.rest = list.text, .count = list.text.length > 0};
    for (size_t i = 0; i < list.text.length; i++)
        items.count += list.text.text[i] == ',';
    return items;
}

/* One of the `count` items. */
static bool next_item(struct parser *parser, struct items *items, struct term *item,
                      struct error *err)
{
    if (items->is_json) {
        json_next(&items->walk);
        return term_of_json(parser, items->walk.value, item, err);
    }
    *item = (struct term){span_split(&items->walk.rest, ',')};
    return true;
}

static bool read_numbers(struct parser *parser, const struct param *param, struct term term,
                         struct numbers *numbers, struct error *err)
{
    struct items items = items_of(term);
    if (!items.count || items.walk.in_object)
        return refuse(param, "a list of numbers", term.text, err);
    double *list = parser_allocate(parser, (size_t)items.count * sizeof *list, err);
    if (!list)
        return false;
    for (int i = 0; i < items.count; i++) {
        struct term item;
        if (!next_item(parser, &items, &item, err) || !read_number(param, item.text, &list[i], err))
            return false;
    }
    *numbers = (struct numbers){list, items.count};
    return true;
}

void *arguments_claim(struct arguments *arguments, const struct param *param, struct error *err)
{
    uint64_t bit = (uint64_t)1 << (param - arguments->params);
    if (arguments->given & bit) {
        set_error(err, ERR_BAD_PARAMETER, "%s is given more than once", param->name);
        return NULL;
    }
    arguments->given |= bit;
    return (char *)arguments->values + param->offset;
}

static bool set_field(struct parser *parser, struct arguments *record, const struct param *param,
                      struct term term, struct error *err)
{
    void *field = arguments_claim(record, param, err);
    return field && param_read(parser, param, term, field, err);
}

static bool read_named_field(struct parser *parser, struct arguments *record, struct span name,
                             struct span json, struct error *err)
{
    const struct param *param = param_find(record->params, span_trim(name));
    if (!param)
        return fail_unknown_param(record->params, (struct nearest){name}, err);
    if (span_is(json, "null"))
        return true;
    struct term term;
    return term_for_param(parser, param, json, &term, err) &&
           set_field(parser, record, param, term, err);
}

static bool read_fields_in_order(struct parser *parser, struct arguments *record,
                                 struct items *items, int count, struct error *err)
{
    for (int i = 0; i < count; i++) {
        struct term item;
        if (!record->params[i].name)
            return fail(err, ERR_BAD_PARAMETER, "at most %d values are taken, not %d", i, count);
        if (!next_item(parser, items, &item, err) ||
            !set_field(parser, record, &record->params[i], item, err))
            return false;
    }
    return true;
}

static bool read_record(struct parser *parser, struct arguments *record, struct term term,
                        struct error *err)
{
    if (!term.is_json)
        return fail(err, ERR_BAD_PARAMETER, "expected a JSON object or list, not \"%.*s\"",
                    SHOWN(term.text));
    if (span_first(term.text) == '[') {
        struct items items = items_of(term);
        return read_fields_in_order(parser, record, &items, items.count, err);
    }
    for (struct json_walk walk = json_walk(term.text); json_next(&walk);)
        if (!read_named_field(parser, record, walk.key, walk.value, err))
            return false;
    return true;
}

static bool read_records(struct parser *parser, const struct param *param, struct term term,
                         struct records *records, struct error *err)
{
    const struct record_type *type = param->record;
    struct items items = items_of(term);
    bool flat = items.count && !(term.is_json && is_json_container(span_trim(items.walk.rest)));
    if (items.walk.in_object || (flat && !type->flat_fields))
        return refuse(param, "a JSON list of objects or lists", term.text, err);
    if (flat && items.count % type->flat_fields)
        return fail(err, ERR_BAD_PARAMETER, "%s takes numbers in groups of %d, but has %d",
                    param->name, type->flat_fields, items.count);

    /* The presets are parsed once, into a spare record after the last. */
    int count = flat ? items.count / type->flat_fields : items.count;
    char *list = parser_allocate(parser, ((size_t)count + 1) * type->size, err);
    if (!list)
        return false;
    struct arguments preset = {type->fields, list + (size_t)count * type->size};
    if (!arguments_preset(parser, &preset, err))
        return false;
    for (int i = 0; i < count; i++) {
        struct arguments record = {type->fields, list + (size_t)i * type->size};
        struct term item;
        memcpy(record.values, preset.values, type->size);
        bool read =
            flat ? read_fields_in_order(parser, &record, &items, type->flat_fields, err)
                 : next_item(parser, &items, &item, err) && read_record(parser, &record, item, err);
        if (!read || !arguments_check(&record, err)) {
            char place[80];
            snprintf(place, sizeof place, "%s[%d]", param->name, i);
            error_add_context(err, place);
            return false;
        }
    }
    *records = (struct records){list, count};
    return true;
}

/* The text of a brush: given in place, sent as a file, or installed. */
static bool find_brush(struct parser *parser, struct term term, struct span *json,
                       struct error *err)
{
    *json = term.text;
    if (term.is_json)
        return myb_check(json, err);
    const struct brush *installed = brushes_find(parser->brushes, term.text);
    struct named_file *file = parser_find_file(parser, term.text);
    if (!installed && !file)
        return fail_unknown_brush(parser->brushes, term.text, err);
    if (file)
        file->is_brush = true;
    /* A part comes first, unless only the installed brush has the very name. */
    if (installed && (!file || (span_is_exactly(term.text, installed->name) &&
                                !span_is_exactly(term.text, file->name)))) {
        *json = installed->json;
        return true;
    }
    *json = span_of_bytes(file->bytes);
    return myb_check(json, err);
}

static bool read_brush(struct parser *parser, struct term term, const struct brush_settings **brush,
                       struct error *err)
{
    struct span json;
    *brush = find_brush(parser, term, &json, err) ? myb_read(parser, json, err) : NULL;
    return *brush != NULL;
}

bool param_read(struct parser *parser, const struct param *param, struct term term, void *field,
                struct error *err)
{
    switch (param->kind) {
    case PARAM_INT:
        return read_int(param, term.text, field, err);
    case PARAM_REAL:
        return read_number(param, term.text, field, err);
    case PARAM_BOOL:
        return span_to_bool(term.text, field) || refuse(param, "true or false", term.text, err);
    case PARAM_CHOICE:
        return read_choice(param, term.text, field, err);
    case PARAM_COLOR:
        return read_color(param, term, field, err);
    case PARAM_NUMBERS:
        return read_numbers(parser, param, term, field, err);
    case PARAM_RECORDS:
        return read_records(parser, param, term, field, err);
    case PARAM_BRUSH:
        return read_brush(parser, term, field, err);
    case PARAM_TEXT:
        return read_text(parser, param, term.text, field, err);
    case PARAM_IMAGE:
        break;
    }
    return fail(err, ERR_INTERNAL, "%s is of a kind that only a call can take", param->name);
}

bool arguments_preset(struct parser *parser, struct arguments *arguments, struct error *err)
{
    for (const struct param *param = arguments->params; param->name; param++) {
        void *field = (char *)arguments->values + param->offset;
        if (param->preset) {
            if (!param_read(parser, param, (struct term){span_of(param->preset)}, field, err))
                return false;
        } else if (param->kind == PARAM_INT || param->kind == PARAM_CHOICE) {
            *(int *)field = PARAM_UNSET;
        } else if (param->kind == PARAM_REAL) {
            *(double *)field = NAN;
        } else if (param->kind == PARAM_COLOR) {
            ((struct color *)field)->alpha = NAN;
        }
    }
    return true;
}

const struct param *param_find(const struct param *params, struct span name)
{
    for (const struct param *param = params; param && param->name; param++)
        if (span_is(name, param->name))
            return param;
    return NULL;
}

const struct param *op_find_param(const struct op *op, struct span name)
{
    for (const struct param *param = NULL; op && (param = op_next_param(op, param));)
        if (span_is(name, param->name))
            return param;
    return NULL;
}

bool fail_unknown_param(const struct param *params, struct nearest nearest, struct error *err)
{
    const char *options = nearest.offered ? "the options in /openapi.json" : NULL;
    const char *known[MAX_PARAMS + 2];
    int count = 0;
    for (; params && params[count].name; count++) {
        known[count] = params[count].name;
        nearest_offer(&nearest, known[count]);
    }
    if (nearest.name)
        return fail(err, ERR_BAD_PARAMETER, "unknown parameter \"%.*s\"; the nearest is \"%s\"",
                    SHOWN(nearest.wanted), nearest.name);
    known[count] = options;
    known[count + 1] = NULL;
    char list[300];
    return fail(err, ERR_BAD_PARAMETER, "unknown parameter \"%.*s\"; it takes %s",
                SHOWN(nearest.wanted), known[0] ? join_words(known, list, sizeof list) : "none");
}

bool fail_in_value(const struct param *param, struct error *err)
{
    error_add_context(err, param->name);
    err->code = err->code == ERR_BAD_REQUEST ? ERR_BAD_PARAMETER : err->code;
    return false;
}

bool arguments_check(const struct arguments *arguments, struct error *err)
{
    for (int i = 0; arguments->params[i].name; i++)
        if (param_is_required(&arguments->params[i]) && !(arguments->given >> i & 1))
            return fail(err, ERR_BAD_PARAMETER, "%s is required", arguments->params[i].name);
    return true;
}
