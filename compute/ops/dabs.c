#include "compute/paint/dabs.h"
#include "compute/paint/tip.h"

/* Each is a pass over the picture. */
#define MAX_LAYERS 64

struct dabs {
    struct records dabs;
    int paint;
    struct image_ref tip, texture;
    double texture_strength;
};

static const struct param dab_fields[] = {
    {"x", PARAM_REAL, offsetof(struct dab_spec, x), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre."},
    {"y", PARAM_REAL, offsetof(struct dab_spec, y), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre."},
    {"radius", PARAM_REAL, offsetof(struct dab_spec, radius), .min = 0, .max = MAX_DAB_RADIUS,
     .help = "Below 0.1 it paints nothing."},
    {"color", PARAM_COLOR, offsetof(struct dab_spec, color), .preset = "black",
     .help = "Its alpha scales the opacity."},
    {"opacity", PARAM_REAL, offsetof(struct dab_spec, opacity), .preset = "1", .min = 0, .max = 1,
     .help = "At the centre."},
    {"hardness", PARAM_REAL, offsetof(struct dab_spec, hardness), .preset = "0.8", .min = 0,
     .max = 1, .help = "1 is solid to the edge; 0 paints nothing."},
    {"aspect", PARAM_REAL, offsetof(struct dab_spec, aspect), .preset = "1", .min = 1, .max = 1000,
     .help = "How many times narrower than long it is."},
    {"angle", PARAM_REAL, offsetof(struct dab_spec, angle), .preset = "0", .min = -1e6, .max = 1e6,
     .help = "Of its long axis, clockwise, in degrees."},
    {"erase", PARAM_REAL, offsetof(struct dab_spec, effect.erase), .preset = "0", .min = 0,
     .max = 1, .help = "1 takes paint away."},
    {"lock_alpha", PARAM_REAL, offsetof(struct dab_spec, effect.lock_alpha), .preset = "0",
     .min = 0, .max = 1, .help = "1 recolours only what is painted."},
    {"colorize", PARAM_REAL, offsetof(struct dab_spec, effect.colorize), .preset = "0", .min = 0,
     .max = 1, .help = "1 gives what is painted this hue, and keeps its luma."},
    {0},
};

static const struct record_type dab_type = {dab_fields, sizeof(struct dab_spec), 3};

static const struct param params[] = {
    {"dabs", PARAM_RECORDS, offsetof(struct dabs, dabs), .record = &dab_type,
     .help = "Painted in order. A JSON list; in text, x,y,radius,x,y,radius..."},
    {"paint", PARAM_CHOICE, offsetof(struct dabs, paint), .preset = "normal",
     .choices = paint_mode_names,
     .help = "locked recolours only what is painted; isolate never builds up past the opacity."},
    {"tip", PARAM_IMAGE, offsetof(struct dabs, tip), .optional = true,
     .help = "A picture in place of the round tip; dark paints."},
    {"texture", PARAM_IMAGE, offsetof(struct dabs, texture), .optional = true,
     .help = "A paper grain, repeated from the origin; light resists paint."},
    {"texture_strength", PARAM_REAL, offsetof(struct dabs, texture_strength), .preset = "1",
     .min = 0, .max = MAX_TEXTURE_STRENGTH, .help = "Scales the grain."},
    {0},
};

static bool add_channels(struct plan *plan, const struct dabs *args, struct error *err)
{
    struct shape shape = plan_shape(plan);
    bool color = has_color(shape.channels), alpha = has_alpha(shape.channels);
    const struct dab_spec *dabs = args->dabs.items;
    for (int i = 0; i < args->dabs.count; i++) {
        struct dab_effect effect = dabs[i].effect;
        color |= !color_is_grey(dabs[i].color) && (effect.erase < 1 || effect.colorize > 0);
        alpha |= effect.erase > 0 && effect.lock_alpha < 1 && effect.colorize < 1 &&
                 args->paint != PAINT_LOCKED;
    }
    return plan_convert(plan, shape.type, channels_of(color, alpha), err);
}

static bool same_effect(struct dab_effect a, struct dab_effect b)
{
    return a.erase == b.erase && a.lock_alpha == b.lock_alpha && a.colorize == b.colorize;
}

/* An isolated layer is laid on in one way, so a dab with another effect starts the next layer. */
static bool paint_all(struct plan *plan, const struct dabs *args, struct dab_list *list,
                      struct source *tip, const struct step *texture, struct error *err)
{
    const struct dab_spec *dabs = args->dabs.items;
    plan->touched = (struct rect){0};
    for (int i = 0, layers = 1; i < args->dabs.count; i++) {
        struct dab_spec dab = dabs[i];
        dab.ceiling = dab.opacity;
        list->style.layer_effect = dab.effect;
        if (!dab_list_add(list, &dab, err))
            return false;
        plan->touched = rect_union(plan->touched, list->area);
        if (args->paint != PAINT_ISOLATE || i + 1 == args->dabs.count ||
            same_effect(dab.effect, dabs[i + 1].effect))
            continue;
        if (++layers > MAX_LAYERS)
            return fail(err, ERR_BAD_PARAMETER,
                        "with paint=isolate, each change of erase, lock_alpha or colorize starts a "
                        "layer, and dabs[%d] would start more than %d",
                        i + 1, MAX_LAYERS);
        if (!plan_dabs(plan, list, tip, texture, err))
            return false;
    }
    return plan_dabs(plan, list, tip, texture, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct dabs *args = op_args;
    if (args->dabs.count > plan->env.max_dabs - plan->dab_count)
        return fail_too_many_dabs(plan, err);
    plan->dab_count += args->dabs.count;
    struct picture texture;
    struct tip tip;
    if (!add_channels(plan, args, err) || !plan_open_optional(plan, args->texture, &texture, err) ||
        !tip_open(plan, args->tip, &tip, err))
        return false;
    struct dab_style style = {args->paint, .tip = tip.shape,
                              .grain = texture.step ? (float)args->texture_strength : 0};
    struct dab_list list = {plan, shape_rect(plan_shape(plan)), style};
    bool ok = paint_all(plan, args, &list, tip.atlas, texture.step, err);
    dab_list_free(&list);
    source_release(tip.atlas);
    return ok;
}

static bool forecast_op(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    const struct dabs *args = op_args;
    if (!args->tip.name)
        return false;
    *forecast = (struct forecast){0};
    const struct dab_spec *dabs = args->dabs.items;
    for (const struct dab_spec *dab = dabs; dab < dabs + args->dabs.count; dab++)
        forecast_dabs(forecast, 1, dab->x, dab->y, dab->radius, TIP_PICTURE);
    return true;
}

const struct op op_dabs = {
    .name = "dabs",
    .help = "Paints a list of brush dabs.",
    .example = "dabs(dabs=[[60,80,44,\"ef476f\"],[120,80,44,\"ffd166\",0.9,0.5],"
               "[180,80,44,\"06d6a0\",1,0.95,3,60]])",
    .params = params,
    .args_size = sizeof(struct dabs),
    .plan = plan_op,
    .forecast = forecast_op,
};
