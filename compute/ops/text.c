#include "compute/text/text.h"
#include "compute/paint/layer.h"

/* As a share of the size. */
#define USUAL_OUTLINE (1.0 / 16)

struct text_call {
    struct text text;
    struct color color, outline;
};

static const char *const aligns[] = {
    [ALIGN_LEFT] = "left", [ALIGN_CENTER] = "center", [ALIGN_RIGHT] = "right", NULL};

static const struct param params[] = {
    {"text", PARAM_TEXT, offsetof(struct text_call, text.text), .max = MAX_TEXT_BYTES,
     .help = "In any script, and never markup. In a chain, quote it as a JSON string."},
    {"size", PARAM_REAL, offsetof(struct text_call, text.size), .preset = "24", .min = 1,
     .max = MAX_TEXT_SIZE, .help = "Of the font, in pixels."},
    {"font", PARAM_TEXT, offsetof(struct text_call, text.font), .optional = true, .max = 100,
     .help = "A family of the server's, a style, or both, as in \"DejaVu Serif Bold\". Other fonts "
             "fill in for what it lacks."},
    {"color", PARAM_COLOR, offsetof(struct text_call, color), .preset = "black",
     .help = "Of the letters."},
    {"gravity", PARAM_CHOICE, offsetof(struct text_call, text.gravity), .preset = "northwest",
     .choices = compass_names, .help = "The corner or edge that the text is set against."},
    {"x", PARAM_INT, offsetof(struct text_call, text.x), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; rightward from the middle."},
    {"y", PARAM_INT, offsetof(struct text_call, text.y), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; downward from the middle."},
    {"width", PARAM_INT, offsetof(struct text_call, text.width), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Of the box that lines wrap in. Without it, they do not wrap."},
    {"align", PARAM_CHOICE, offsetof(struct text_call, text.align), .optional = true,
     .choices = aligns,
     .help = "Of the lines. Without it, they follow the gravity and the script."},
    {"outline", PARAM_COLOR, offsetof(struct text_call, outline), .optional = true,
     .help = "The colour of a line around the letters."},
    {"outline_width", PARAM_REAL, offsetof(struct text_call, text.outline_width), .optional = true,
     .min = 0, .max = 200,
     .help = "In pixels. Without it, a sixteenth of the size, and at least 1."},
    {0},
};

static bool lay_color(struct plan *plan, struct color color, const struct step *mask,
                      struct rect area, struct error *err)
{
    struct layer layer = {{BLEND_NORMAL, SOURCE_COLOR, .opacity = 1, .mask_x = area.x,
                           .mask_y = area.y, .color = pixel_of_color(color)},
                          .mask = {mask}};
    return !mask || plan_layer(plan, layer, err);
}

static bool lay_emoji(struct plan *plan, float opacity, const struct step *emoji, struct rect area,
                      struct error *err)
{
    struct layer layer = {{BLEND_NORMAL, SOURCE_PICTURE, .opacity = opacity, .picture_x = area.x,
                           .picture_y = area.y},
                          .picture = {emoji}};
    return !emoji || plan_layer(plan, layer, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct text_call *args = op_args;
    struct text text = args->text;
    bool has_outline = !isnan(args->outline.alpha);
    if (isnan(text.outline_width))
        text.outline_width = has_outline ? fmax(1, text.size * USUAL_OUTLINE) : 0;
    else if (!has_outline)
        return fail(err, ERR_BAD_PARAMETER, "outline_width needs a colour, such as outline=white");
    text.hollow = args->color.alpha < 1;

    struct text_layers layers;
    if (!plan_text_layers(plan, &text, &layers, err))
        return false;
    plan->touched = layers.area;
    return lay_color(plan, args->outline, layers.outline, layers.area, err) &&
           lay_color(plan, args->color, layers.letters, layers.area, err) &&
           lay_emoji(plan, args->color.alpha, layers.emoji, layers.area, err);
}

const struct op op_text = {
    .name = "text",
    .help = "Writes plain text, shaped and wrapped by Pango.",
    .example = "text(text=\"Hello, world\",size=28,color=white,outline=black,gravity=south,y=10)",
    .params = params,
    .args_size = sizeof(struct text_call),
    .plan = plan_op,
};
