/* A colour in hex or by name is sRGB, and gets the values that show it in the picture's profile. */
#include "compute/color/profile.h"
#include "compute/color/spaces.h"
#include "compute/plan/build.h"

/* What the colours of one call are like. */
struct survey {
    bool is_hdr;
    bool any_changes, any_has_hue;
};

/* Black and white are the same in every profile, but for HDR's white. */
static bool changes(struct color color, bool is_hdr)
{
    return color.is_srgb &&
           !(color_is_grey(color) && (color.red == 0 || (color.red == 1 && !is_hdr)));
}

static bool has_colors(const struct param *params)
{
    for (const struct param *param = params; param && param->name; param++)
        if (param->kind == PARAM_COLOR)
            return true;
    return false;
}

static void survey_colors(const struct param *params, const char *values, struct survey *survey)
{
    for (const struct param *param = params; param && param->name; param++) {
        const void *field = values + param->offset;
        if (param->kind == PARAM_COLOR) {
            const struct color *color = field;
            survey->any_changes |= changes(*color, survey->is_hdr);
            survey->any_has_hue |= color->alpha > 0 && !color_is_grey(*color);
        } else if (param->kind == PARAM_RECORDS && has_colors(param->record->fields)) {
            const struct records *records = field;
            for (int i = 0; i < records->count; i++)
                survey_colors(param->record->fields,
                              (const char *)records->items + i * param->record->size, survey);
        }
    }
}

struct converter {
    bool is_hdr;
    struct bytes program; /* Of the point kernel. */
};

/* A converted copy of `count` sets of values, each `size` bytes long. */
static void *convert_colors(struct plan *plan, const struct converter *converter,
                            const struct param *params, const void *values, size_t size, int count,
                            struct error *err)
{
    char *copy = plan_alloc(plan, size * (size_t)count, err);
    if (!copy)
        return NULL;
    memcpy(copy, values, size * (size_t)count);
    for (int i = 0; i < count; i++) {
        for (const struct param *param = params; param->name; param++) {
            void *field = copy + i * size + param->offset;
            struct color *color = field;
            struct records *records = field;
            if (param->kind == PARAM_COLOR && changes(*color, converter->is_hdr)) {
                struct pixel p = point_run(converter->program.data, (i32)converter->program.size,
                                           make_pixel(color->red, color->green, color->blue, 1));
                *color = (struct color){p.r, p.g, p.b, color->alpha};
            } else if (param->kind == PARAM_RECORDS && records->count &&
                       has_colors(param->record->fields)) {
                records->items =
                    convert_colors(plan, converter, param->record->fields, records->items,
                                   param->record->size, records->count, err);
                if (!records->items)
                    return NULL;
            }
        }
    }
    return copy;
}

/* The steps that would convert an sRGB picture are planned apart, for their program alone. */
static bool make_program(struct plan *scratch, struct buffer *profile, struct bytes *program,
                         struct error *err)
{
    static const struct step pixel = {.shape = {1, 1, 3, SAMPLE_F32}};
    scratch->current = (struct picture){&pixel};
    if (!plan_convert_profile(scratch, profile, err))
        return false;
    const struct step *step = scratch->current.step;
    const struct point_args *args = step->args;
    *program = (struct bytes){step->table.data, (size_t)args->program_bytes};
    return true;
}

bool plan_convert_colors(struct plan *plan, const struct param *params, const void **values,
                         size_t size, struct error *err)
{
    struct bytes profile = buffer_bytes(plan->current.profile);
    if (!profile.size)
        return true;
    struct survey survey = {.is_hdr = profile_is_hdr(profile, NULL)};
    survey_colors(params, *values, &survey);
    /* A hue takes a grey picture to sRGB. */
    if (!survey.any_changes || (survey.any_has_hue && !profile_fits(profile, 3)))
        return true;

    struct plan scratch = {.env = plan->env};
    struct converter converter = {survey.is_hdr};
    if (make_program(&scratch, plan->current.profile, &converter.program, err))
        *values = convert_colors(plan, &converter, params, *values, size, 1, err);
    else if (err->code != ERR_DAMAGED_IMAGE) /* A scanner's profile converts only one way. */
        *values = NULL;
    plan_free(&scratch);
    return *values != NULL;
}
