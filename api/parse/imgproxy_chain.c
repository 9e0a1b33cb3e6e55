#include "api/parse/imgproxy_chain.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "api/parse/chain.h"
#include "api/parse/imgproxy_layout.h"
#include "compute/base/log.h"
#include "compute/job/file_source.h"
#include "compute/plan/build.h"

/* Below this, a filter changes nothing. */
#define MIN_SIGMA 0.1

struct imgproxy_call {
    const struct imgproxy_options *options;
    struct image_ref watermark;
};

/* A chain's text. The options' ranges keep it well short of the end. */
struct steps {
    char text[2048];
    size_t length;
};

__attribute__((format(printf, 2, 3))) static void add(struct steps *steps, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (steps->length && steps->length + 1 < sizeof steps->text)
        steps->text[steps->length++] = ',';
    vsnprintf(steps->text + steps->length, sizeof steps->text - steps->length, format, arguments);
    steps->length += strlen(steps->text + steps->length);
    va_end(arguments);
}

static bool parse_steps(struct plan *plan, const struct steps *steps, struct chain *chain,
                        struct error *err)
{
    *chain = (struct chain){0};
    if (steps->length)
        log_debug("imgproxy's options stand for %s", steps->text);
    return !steps->length || chain_from_text(&plan->arena, steps->text, chain, err);
}

/* From upright to where the options see it. */
static struct size turned(const struct imgproxy_options *options, struct size size)
{
    return options->quarter_turns % 2 ? (struct size){size.height, size.width} : size;
}

static struct size upright_size(const struct source *source)
{
    bool is_scaled = source->eighths || source->is_drawn_to_size;
    struct size size = {is_scaled ? source->full_width : source->shape.width,
                        is_scaled ? source->full_height : source->shape.height};
    return source->orientation >= ORIENT_TRANSPOSE ? (struct size){size.height, size.width} : size;
}

static bool check_limits(const struct imgproxy_options *options, const struct file_source *file,
                         struct error *err)
{
    struct size size = upright_size(&file->source);
    double megapixels = size.width * size.height / 1e6;
    int frames = file_source_frames(file);
    bool limits_each = frames > 1 && options->max_frame_megapixels > 0;
    double limit = limits_each ? options->max_frame_megapixels : options->max_megapixels;
    megapixels *= limits_each ? 1 : frames;
    if (limit > 0 && megapixels > limit)
        return fail(err, ERR_TOO_LARGE, "the source has %g megapixels, and %s is %g", megapixels,
                    limits_each ? "max_animation_frame_resolution" : "max_src_resolution", limit);
    return options->max_frames == 0 || frames <= options->max_frames ||
           fail(err, ERR_TOO_LARGE, "the source has %d frames, and max_animation_frames is %.0f",
                frames, options->max_frames);
}

static void add_trim(struct steps *steps, const struct imgproxy_options *options)
{
    static const char *const symmetries[] = {"none", "x", "y", "both"};
    add(steps, "trim(threshold=%.6f,symmetric=%s%s%s)", fmin(options->trim.threshold / 255, 1),
        symmetries[options->trim.equal_x + 2 * options->trim.equal_y],
        *options->trim.color ? ",color=" : "", options->trim.color);
}

/* The steps before the layout, which starts from the size that they leave. */
static bool expand_source(struct plan *plan, const void *args, struct chain *chain,
                          struct error *err)
{
    static const char *const back_from_upright[] = {
        [ORIENT_FLIP_X] = "flip(axis=x)",
        [ORIENT_TURN_HALF] = "rotate(angle=180)",
        [ORIENT_FLIP_Y] = "flip(axis=y)",
        [ORIENT_TRANSPOSE] = "rotate(angle=90),flip(axis=x)",
        [ORIENT_TURN_RIGHT] = "rotate(angle=270)",
        [ORIENT_TRANSVERSE] = "rotate(angle=90),flip(axis=y)",
        [ORIENT_TURN_LEFT] = "rotate(angle=90)",
    };
    const struct imgproxy_options *options = ((const struct imgproxy_call *)args)->options;
    const struct file_source *file = file_source_of(plan->input);
    struct steps steps = {0};
    if (!options->auto_rotate && plan->input->orientation > ORIENT_KEEP)
        add(&steps, "%s", back_from_upright[plan->input->orientation]);
    if (options->trim.is_on)
        add_trim(&steps, options);
    return (!file || check_limits(options, file, err)) && parse_steps(plan, &steps, chain, err);
}

/* What the upright input is resized to, if that is the first step. */
static bool find_first_resize(const struct imgproxy_call *call, struct shape input, bool is_drawing,
                              struct size *size)
{
    const struct imgproxy_options *options = call->options;
    struct size source = turned(options, (struct size){input.width, input.height});
    struct imgproxy_layout layout = imgproxy_lay_out(options, source, is_drawing);
    *size = turned(options, layout.scaled);
    return (options->auto_rotate || is_drawing) && !options->trim.is_on &&
           size_equal(layout.crop.size, source);
}

static double shrink(const void *args, struct shape input)
{
    struct size size;
    return find_first_resize(args, input, false, &size)
               ? fmin(input.width / size.width, input.height / size.height)
               : 0;
}

static bool scaled_size(const void *args, struct shape input, double *width, double *height)
{
    struct size size;
    bool is_first = find_first_resize(args, input, true, &size);
    *width = size.width;
    *height = size.height;
    return is_first;
}

static void add_turns(struct steps *steps, const struct imgproxy_options *options)
{
    if (options->quarter_turns)
        add(steps, "rotate(angle=%d)", options->quarter_turns * 90);
    if (options->flip_x)
        add(steps, "flip(axis=x)");
    if (options->flip_y)
        add(steps, "flip(axis=y)");
}

static void add_resize(struct steps *steps, struct size from, struct size to)
{
    if (!size_equal(from, to))
        add(steps, "resize(width=%.0f,height=%.0f,fit=fill)", to.width, to.height);
}

static void add_crop(struct steps *steps, struct size from, struct area to,
                     struct imgproxy_gravity gravity)
{
    if (size_equal(from, to.size))
        return;
    if (gravity.anchor == ANCHOR_SMART)
        add(steps, "crop(gravity=smart,width=%.0f,height=%.0f)", to.size.width, to.size.height);
    else
        add(steps, "crop(x=%.0f,y=%.0f,width=%.0f,height=%.0f)", to.x, to.y, to.size.width,
            to.size.height);
}

static void add_scaling(struct steps *steps, const struct imgproxy_options *options,
                        struct size source, const struct imgproxy_layout *layout)
{
    if (size_equal(source, layout->crop.size)) {
        add_resize(steps, turned(options, source), turned(options, layout->scaled));
        add_turns(steps, options);
    } else {
        add_turns(steps, options);
        add_crop(steps, source, layout->crop, imgproxy_crop_gravity(options));
        add_resize(steps, layout->crop.size, layout->scaled);
    }
    add_crop(steps, layout->scaled, layout->window, options->gravity);
}

static void add_filters(struct steps *steps, const struct imgproxy_options *options)
{
    if (options->blur >= MIN_SIGMA)
        add(steps, "gaussian(sigma=%g)", options->blur);
    if (options->sharpen >= MIN_SIGMA)
        add(steps, "sharpen(sigma=%g)", options->sharpen);
    if (options->pixelate > 1)
        add(steps, "pixelate(size=%.0f)", fmin(options->pixelate, MAX_SIDE));
    if (options->strip_profile && !options->preserve_hdr)
        add(steps, "srgb");
    if (!options->preserve_hdr)
        add(steps, "convert(type=u8)");
}

static void add_canvas(struct steps *steps, const struct imgproxy_options *options,
                       const struct imgproxy_layout *layout)
{
    struct area canvas = layout->canvas;
    struct size window = layout->window.size;
    if (*options->background)
        add(steps, "flatten(color=%s)", options->background);
    if (!size_equal(canvas.size, window))
        add(steps, "pad(left=%.0f,top=%.0f,right=%.0f,bottom=%.0f,color=%s)", fabs(canvas.x),
            fabs(canvas.y), canvas.x + canvas.size.width - window.width,
            canvas.y + canvas.size.height - window.height,
            *options->background ? options->background : "transparent");
}

static bool add_watermark(struct steps *steps, const struct plan *plan,
                          const struct imgproxy_call *call, const struct imgproxy_layout *layout,
                          struct error *err)
{
    const struct source *source =
        plan->env.find_image(plan->env.context, call->watermark.name, err);
    if (!source)
        return false;
    struct area area = imgproxy_place_watermark(call->options, layout, upright_size(source));
    bool repeats = call->options->watermark.gravity.anchor == ANCHOR_REPEAT;
    if (!check_image_size("the watermark", area.size.width + (repeats ? area.x : 0),
                          area.size.height + (repeats ? area.y : 0), plan->env.max_pixels, err))
        return false;
    struct steps own = {0};
    char place[100] = "gravity=center,tile=true";
    add_resize(&own, upright_size(source), area.size);
    if (repeats)
        add(&own, "pad(left=%.0f,top=%.0f,right=%.0f,bottom=%.0f)", floor(area.x / 2),
            floor(area.y / 2), ceil(area.x / 2), ceil(area.y / 2));
    else
        snprintf(place, sizeof place, "x=%.0f,y=%.0f", area.x, area.y);
    add(steps, "blend(source={\"image\":\"%s\",\"ops\":\"%s\"},opacity=%.6f,%s)",
        call->watermark.name, own.text, call->options->watermark.opacity, place);
    return true;
}

static bool expand_layout(struct plan *plan, const void *args, struct chain *chain,
                          struct error *err)
{
    const struct imgproxy_call *call = args;
    const struct imgproxy_options *options = call->options;
    struct shape shape = plan_shape(plan);
    struct size source = turned(options, plan->at_input ? upright_size(plan->input)
                                                        : (struct size){shape.width, shape.height});
    const struct file_source *file = file_source_of(plan->input);
    struct imgproxy_layout layout =
        imgproxy_lay_out(options, source, file && file->header.codec->is_vector);
    struct size canvas = layout.canvas.size;
    if (!check_image_size("the scaled picture", layout.scaled.width, layout.scaled.height,
                          plan->env.max_pixels, err) ||
        !check_image_size("the result", canvas.width, canvas.height, plan->env.max_pixels, err))
        return false;
    struct steps steps = {0};
    add_scaling(&steps, options, source, &layout);
    add_filters(&steps, options);
    add_canvas(&steps, options, &layout);
    return (!call->watermark.name || add_watermark(&steps, plan, call, &layout, err)) &&
           parse_steps(plan, &steps, chain, err);
}

static const struct op op_source = {
    .name = "imgproxy", .expand = expand_source, .shrink = shrink, .scaled_size = scaled_size};

/* The job gathers the images that parameters name before it is planned. */
static const struct op op_layout = {
    .name = "imgproxy",
    .params = (const struct param[]){{"watermark", PARAM_IMAGE,
                                      offsetof(struct imgproxy_call, watermark), .optional = true},
                                     {0}},
    .expand = expand_layout,
};

bool imgproxy_chain(const struct imgproxy_options *options, const char *watermark,
                    struct arena *arena, struct chain *chain, struct error *err)
{
    struct imgproxy_call call = {options, {options->watermark.opacity > 0 ? watermark : NULL}};
    const void *args = arena_copy(arena, &call, sizeof call);
    struct call calls[] = {{&op_source, args}, {&op_layout, args}};
    *chain = (struct chain){arena_copy(arena, calls, sizeof calls), COUNT_OF(calls)};
    return (args && chain->calls) || fail_no_memory(err);
}
