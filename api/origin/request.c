#include "api/origin/request.h"

#include <math.h>
#include <stdio.h>

#include "api/parse/chain.h"
#include "api/parse/prepare.h"

#define MAX_DPR 8

/* Whoever holds a URL may not steer the daemon, nor reach its stored images. */
static const char *const refused[] = {"executor",    "priority",   "group",
                                      "input_shape", "input_type", "input_layout",
                                      "outputs",     "archive",    NULL};

static const struct {
    const char *name, *value;
} defaults[] = {
    {"format", "auto"}, {"quality", "80"},   {"tune", "web"},
    {"frames", "all"},  {"lenient", "true"}, {"metadata", "copyright"},
};

bool picture_takes(const struct option *option)
{
    return option->takers & 1U << JOB_PROCESS &&
           span_find(span_of(option->param.name), refused) < 0;
}

const char *picture_default(const struct option *option)
{
    for (int i = 0; i < COUNT_OF(defaults); i++)
        if (strcmp(option->param.name, defaults[i].name) == 0)
            return defaults[i].value;
    return option->param.preset;
}

static bool add_defaults(struct form *form, struct arena *arena, struct error *err)
{
    /* Whoever picks a frame wants a still. */
    bool added = !form_find(form, "page") ||
                 url_add_default(form, span_of("frames"), span_of("first"), arena, err);
    for (int i = 0; added && i < COUNT_OF(defaults); i++)
        added = url_add_default(form, span_of(defaults[i].name), span_of(defaults[i].value), arena,
                                err);
    return added;
}

/* The parameters that stand for a first resize. The text of each is NULL if it was not given. */
struct shorthand {
    struct span width, height, dpr, fit, gravity;
};

static bool take_shorthand(struct form *form, struct shorthand *given, struct error *err)
{
    return form_take(form, "w", &given->width, err) && form_take(form, "h", &given->height, err) &&
           form_take(form, "dpr", &given->dpr, err) && form_take(form, "fit", &given->fit, err) &&
           form_take(form, "gravity", &given->gravity, err);
}

static bool set_side(struct parser *parser, struct arguments *arguments, const char *name,
                     struct span text, double dpr, struct error *err)
{
    double pixels;
    if (!text.text)
        return true;
    if (!span_to_number(span_trim(text), &pixels) || pixels < 1 || pixels != floor(pixels) ||
        pixels > MAX_SIDE)
        return fail(err, ERR_BAD_PARAMETER, "%c must be a whole number from 1 to %d, not \"%.*s\"",
                    name[0], MAX_SIDE, SHOWN(text));
    char scaled[16];
    snprintf(scaled, sizeof scaled, "%.0f", fmax(1, round(pixels * dpr)));
    return call_set_text(parser, arguments, span_of(name), span_of(scaled), err);
}

static bool set_word(struct parser *parser, struct arguments *arguments, const char *name,
                     struct span text, struct error *err)
{
    return !text.text || call_set_text(parser, arguments, span_of(name), text, err);
}

/* Leaves the call empty if the URL gives no size. */
static bool make_resize(struct parser *parser, const struct shorthand *given, struct call *call,
                        struct error *err)
{
    if (!given->width.text && !given->height.text)
        return (!given->dpr.text && !given->fit.text && !given->gravity.text) ||
               fail(err, ERR_BAD_PARAMETER, "dpr, fit and gravity need w or h");
    double dpr = 1;
    if (given->dpr.text &&
        (!span_to_number(span_trim(given->dpr), &dpr) || dpr <= 0 || dpr > MAX_DPR))
        return fail(err, ERR_BAD_PARAMETER, "dpr must be a number above 0, up to %d, not \"%.*s\"",
                    MAX_DPR, SHOWN(given->dpr));
    const struct op *op = op_find(span_of("resize"), err);
    struct arguments arguments;
    return call_begin(parser, op, call, &arguments, err) &&
           set_side(parser, &arguments, "width", given->width, dpr, err) &&
           set_side(parser, &arguments, "height", given->height, dpr, err) &&
           set_word(parser, &arguments, "fit", given->fit, err) &&
           set_word(parser, &arguments, "gravity", given->gravity, err) &&
           set_word(parser, &arguments, "enlarge", span_of("false"), err) &&
           call_end(op, &arguments, true, err);
}

static bool fail_unknown(struct span name, struct error *err)
{
    static const char *const own[] = {"w", "h", "dpr", "fit", "gravity", "preset", "expires"};
    if (span_is(name, "s"))
        return fail(err, ERR_BAD_PARAMETER, "the signature s must be the last parameter");
    if (span_is(name, "width") || span_is(name, "height"))
        return fail(err, ERR_BAD_PARAMETER, "a picture's URL has w and h, not %.*s", SHOWN(name));
    struct nearest nearest = {name};
    for (int i = 0; i < COUNT_OF(own); i++)
        nearest_offer(&nearest, own[i]);
    for (const struct option *option = request_options; option->param.name; option++)
        if (picture_takes(option))
            nearest_offer(&nearest, option->param.name);
    return fail_unknown_param(NULL, nearest, err);
}

static bool check_names(const struct form *form, option_set *given, struct error *err)
{
    for (const struct field *field = form->first; field; field = field->next) {
        if (span_find(field->name, refused) >= 0)
            return fail(err, ERR_BAD_PARAMETER, "%.*s does not apply to a picture's URL",
                        SHOWN(field->name));
        const struct option *option = option_find(1U << JOB_PROCESS, field->name);
        if (!option)
            return fail_unknown(field->name, err);
        *given |= option_bit(option);
    }
    return true;
}

/* The conversion to sRGB comes last, where there are the fewest pixels. */
static bool complete_chain(struct parser *parser, struct call resize, struct chain *chain,
                           struct error *err)
{
    struct call *calls = parser_allocate(parser, (size_t)(chain->count + 2) * sizeof *calls, err);
    if (!calls)
        return false;
    int count = 0;
    if (resize.op)
        calls[count++] = resize;
    for (int i = 0; i < chain->count; i++)
        calls[count++] = chain->calls[i];
    if (!count || !calls[count - 1].op->ends_chain)
        calls[count++] = (struct call){op_find(span_of("srgb"), err)};
    *chain = (struct chain){calls, count};
    return true;
}

bool picture_request_parse(struct parser *parser, struct form options, bool is_signed, bool exact,
                           struct parsed_request *request, struct error *err)
{
    struct submission sent = {.form = options, .exact = exact, .input_follows = true};
    struct shorthand shorthand;
    struct call resize = {0};
    struct job job = {0};
    option_set given = 0;
    if (!take_shorthand(&sent.form, &shorthand, err) || !check_names(&sent.form, &given, err) ||
        !make_resize(parser, &shorthand, &resize, err) ||
        !add_defaults(&sent.form, parser->arena, err) ||
        !prepare_request(parser, &sent, &job, request, err))
        return false;
    if (request->job.outputs[0].metadata == METADATA_ALL && !is_signed)
        return fail(err, ERR_BAD_PARAMETER,
                    "metadata=all can tell where a photo was taken, so it needs a signed URL");
    /* A default that has no effect earns no warning. */
    request->given = given;
    request->job.read.square_pixels = true;
    return complete_chain(parser, resize, &request->job.chain, err);
}

static bool check_preset(const struct preset *preset, struct parser parser, struct error *err)
{
    struct arena arena = {0};
    struct form options = {0};
    struct parsed_request request = {0};
    parser.arena = &arena;
    bool is_valid =
        form_add_query(&options, span_of(preset->query), &arena, err) &&
        picture_request_parse(&parser, options, !preset->is_public, false, &request, err);
    arena_free(&arena);
    return is_valid;
}

bool picture_request_check_presets(const struct origin_settings *settings, struct parser parser,
                                   struct error *err)
{
    for (int i = 0; i < settings->preset_count; i++) {
        if (!check_preset(&settings->presets[i], parser, err)) {
            error_add_context(err, settings->presets[i].name);
            error_add_context(err, "presets");
            return false;
        }
    }
    return true;
}
