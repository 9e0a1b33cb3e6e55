#include "api/parse/imgproxy_options.h"

#include <math.h>
#include <stdio.h>

#include "compute/base/hash.h"

#define MAX_WHOLE 9007199254740992.0
#define MAX_LENGTH 1e9
#define MIN_FACTOR 1e-6
#define MAX_FACTOR 1e6
#define MAX_SIGMA 100

/* The arguments of one option. An argument that is empty or left out keeps its field. */
struct reader {
    struct imgproxy_options *to;
    struct span rest;
    const char *presets;
    struct span preset;         /* The one that the option stands in; empty in a URL. */
    const struct reader *outer; /* The option that named that preset. */
    struct error *err;
};

static struct span next_argument(struct reader *r)
{
    return r->rest.text ? span_split(&r->rest, ':') : span_of("");
}

static bool refuse(struct reader *r, const char *wanted, struct span text)
{
    return fail(r->err, ERR_BAD_PARAMETER, "expected %s, not \"%.*s\"", wanted, SHOWN(text));
}

struct bounds {
    double min, max;
    bool is_whole;
};

static const struct bounds pixels = {0, MAX_LENGTH, true}, count = {0, MAX_WHOLE, true};
static const struct bounds amount = {0, MAX_LENGTH}, offset = {-MAX_LENGTH, MAX_LENGTH};
static const struct bounds share = {0, 1}, factor = {MIN_FACTOR, MAX_FACTOR};
static const struct bounds sigma = {0, MAX_SIGMA}, percent = {0, 100, true};

static bool read_number(struct reader *r, struct bounds range, double *field)
{
    struct span text = next_argument(r);
    if (!text.length || (span_to_number(text, field) && *field >= range.min &&
                         *field <= range.max && (!range.is_whole || *field == floor(*field))))
        return true;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a %snumber from %.16g to %.16g",
             range.is_whole ? "whole " : "", range.min, range.max);
    return refuse(r, wanted, text);
}

/* Any other word is false. */
static bool read_flag(struct reader *r, bool *field)
{
    static const char *const words[] = {"1", "t", "T", "true", "TRUE", "True"};
    struct span text = next_argument(r);
    *field &= !text.length;
    for (int i = 0; i < COUNT_OF(words); i++)
        *field |= span_is_exactly(text, words[i]);
    return true;
}

/* An empty argument unsets it. */
static bool read_hex_color(struct reader *r, char color[7])
{
    struct span text = next_argument(r);
    bool is_valid = text.length == 0 || text.length == 3 || text.length == 6;
    for (size_t i = 0; i < text.length; i++)
        is_valid &= hex_digit(text.text[i]) >= 0;
    if (!is_valid)
        return refuse(r, "a colour of 3 or 6 hex digits", text);
    color[0] = '\0';
    for (size_t i = 0; text.length && i < 6; i++)
        color[i] = text.text[i * text.length / 6];
    return true;
}

/* `others` has a bit for each anchor that is taken beside the compass. */
static bool read_gravity(struct reader *r, unsigned others, struct imgproxy_gravity *gravity)
{
    /* The compass in reading order, and then the rest in the order of their enum. */
    static const char *const names[] = {"nowe", "no",   "noea", "we", "ce", "ea", "sowe",
                                        "so",   "soea", "fp",   "sm", "re", NULL};
    struct span text = next_argument(r);
    int index = span_find(text, names);
    unsigned anchor = index < 9 ? ANCHOR_COMPASS : ANCHOR_FOCUS + (unsigned)index - 9;
    if (text.length && (index < 0 || (anchor != ANCHOR_COMPASS && !(others & 1U << anchor))))
        return fail(r->err, ERR_BAD_PARAMETER,
                    "the gravity must be one of ce, no, so, ea, we, noea, nowe, soea, sowe%s%s%s, "
                    "not \"%.*s\"",
                    others & 1U << ANCHOR_FOCUS ? ", fp" : "",
                    others & 1U << ANCHOR_SMART ? ", sm" : "",
                    others & 1U << ANCHOR_REPEAT ? ", re" : "", SHOWN(text));
    if (text.length) {
        gravity->anchor = anchor;
        gravity->east = index < 9 ? index % 3 - 1 : 0;
        gravity->south = index < 9 ? index / 3 - 1 : 0;
    }
    if (gravity->anchor == ANCHOR_SMART)
        return true;
    struct bounds range = gravity->anchor == ANCHOR_FOCUS ? share : offset;
    return read_number(r, range, &gravity->x) && read_number(r, range, &gravity->y);
}

static bool read_crop_gravity(struct reader *r, struct imgproxy_gravity *gravity)
{
    return read_gravity(r, 1U << ANCHOR_FOCUS | 1U << ANCHOR_SMART, gravity);
}

static bool read_main_gravity(struct reader *r)
{
    return read_crop_gravity(r, &r->to->gravity);
}

static bool read_any_extend(struct reader *r, struct imgproxy_extend *extend)
{
    return read_flag(r, &extend->is_on) && read_gravity(r, 1U << ANCHOR_FOCUS, &extend->gravity);
}

static bool read_extend(struct reader *r)
{
    return read_any_extend(r, &r->to->extend);
}

static bool read_extend_to_aspect(struct reader *r)
{
    return read_any_extend(r, &r->to->extend_to_aspect);
}

static bool read_resizing_type(struct reader *r)
{
    /* In the order of their enum. */
    static const char *const names[] = {"fit", "fill", "fill-down", "force", "auto", NULL};
    struct span text = next_argument(r);
    int index = span_find(text, names);
    if (index >= 0)
        r->to->resize = index;
    return index >= 0 || !text.length || refuse(r, "fit, fill, fill-down, force or auto", text);
}

static bool read_size(struct reader *r)
{
    return read_number(r, pixels, &r->to->width) && read_number(r, pixels, &r->to->height) &&
           read_flag(r, &r->to->enlarge) && read_extend(r);
}

static bool read_resize(struct reader *r)
{
    return read_resizing_type(r) && read_size(r);
}

static bool read_zoom(struct reader *r)
{
    bool read = read_number(r, factor, &r->to->zoom_x);
    r->to->zoom_y = r->to->zoom_x;
    return read && read_number(r, factor, &r->to->zoom_y);
}

static bool read_crop(struct reader *r)
{
    return read_number(r, amount, &r->to->crop.width) &&
           read_number(r, amount, &r->to->crop.height) &&
           read_crop_gravity(r, &r->to->crop.gravity);
}

static bool read_trim(struct reader *r)
{
    r->to->trim.is_on = r->rest.length && span_first(r->rest) != ':';
    return read_number(r, amount, &r->to->trim.threshold) && read_hex_color(r, r->to->trim.color) &&
           read_flag(r, &r->to->trim.equal_x) && read_flag(r, &r->to->trim.equal_y);
}

/* As in CSS. */
static bool read_padding(struct reader *r)
{
    bool read = read_number(r, pixels, &r->to->padding.top);
    r->to->padding.right = r->to->padding.bottom = r->to->padding.top;
    read = read && read_number(r, pixels, &r->to->padding.right);
    r->to->padding.left = r->to->padding.right;
    return read && read_number(r, pixels, &r->to->padding.bottom) &&
           read_number(r, pixels, &r->to->padding.left);
}

static bool read_rotate(struct reader *r)
{
    struct span text = next_argument(r);
    double angle;
    if (!span_to_number(text, &angle) || fmod(angle, 90) != 0)
        return refuse(r, "a multiple of 90", text);
    r->to->quarter_turns = (int)(fmod(angle, 360) / 90) & 3;
    return true;
}

static bool read_flip(struct reader *r)
{
    return read_flag(r, &r->to->flip_x) && read_flag(r, &r->to->flip_y);
}

static bool read_background(struct reader *r)
{
    if (!memchr(r->rest.text, ':', r->rest.length))
        return read_hex_color(r, r->to->background);
    struct span text = r->rest;
    unsigned rgb = 0;
    for (int i = 0; i < 3; i++) {
        double level = -1;
        if (!read_number(r, (struct bounds){0, 255, true}, &level) || level < 0)
            return refuse(r, "a colour in hex, or three levels from 0 to 255", text);
        rgb = rgb << 8 | (unsigned)level;
    }
    snprintf(r->to->background, sizeof r->to->background, "%06x", rgb & 0xffffff);
    return true;
}

static bool read_watermark(struct reader *r)
{
    return read_number(r, share, &r->to->watermark.opacity) &&
           read_gravity(r, 1U << ANCHOR_REPEAT, &r->to->watermark.gravity) &&
           read_number(r, amount, &r->to->watermark.scale);
}

/* NULL unless it is one of imgproxy's formats, and is written here. */
static const struct codec *find_written(struct span extension)
{
    static const char *const names[] = {"jpg", "jpeg", "png",  "webp", "avif",
                                        "jxl", "gif",  "tiff", NULL};
    int index = span_find(extension, names);
    const struct codec *format = index >= 0 ? codec_find(names[index]) : NULL;
    return format && format->encode ? format : NULL;
}

bool imgproxy_format_find(struct span extension, const struct codec **format, struct error *err)
{
    *format = find_written(extension);
    return *format ||
           fail(err, ERR_BAD_PARAMETER,
                "the format \"%.*s\" is not written; jpg, png and webp are among those that are",
                SHOWN(extension));
}

static bool read_format(struct reader *r)
{
    return imgproxy_format_find(next_argument(r), &r->to->format, r->err);
}

/* A site lists every format that it may ask for, so one that is not written here is no error. */
static bool read_format_quality(struct reader *r)
{
    while (r->rest.text) {
        struct span name = next_argument(r);
        double quality = -1;
        if (!read_number(r, percent, &quality))
            return false;
        if (quality < 0)
            return refuse(r, "pairs of a format and a quality", name);
        const struct codec *format = find_written(name);
        for (int i = 0; format && i < MAX_FORMAT_QUALITIES; i++) {
            if (!r->to->qualities[i].format || r->to->qualities[i].format == format) {
                r->to->qualities[i] = (struct format_quality){format, (int)quality};
                break;
            }
        }
    }
    return true;
}

static bool read_filename(struct reader *r)
{
    r->to->filename = next_argument(r);
    r->to->filename_is_base64 = false;
    return read_flag(r, &r->to->filename_is_base64);
}

static bool skip_argument(struct reader *r)
{
    next_argument(r);
    return true;
}

static bool refuse_unprocessed(struct reader *r)
{
    return fail(r->err, ERR_BAD_PARAMETER, "no source file is passed on unprocessed");
}

static bool read_option(struct reader r, struct span text);

/* Gives the options of the next preset of a list, and its name. */
static struct span next_preset(struct span *list, struct span *name)
{
    struct span options = span_split(list, ',');
    *name = span_split(&options, '=');
    return options;
}

/* Its text is NULL if there is none of that name. */
static struct span find_preset(const char *presets, struct span wanted)
{
    for (struct span list = span_of(presets), name; list.length;) {
        struct span options = next_preset(&list, &name);
        if (span_equal(name, wanted) && memcmp(name.text, wanted.text, name.length) == 0)
            return options;
    }
    return (struct span){0};
}

static bool apply_preset(const struct reader *outer, struct span name)
{
    struct span options = find_preset(outer->presets, name);
    if (!options.text)
        return fail(outer->err, ERR_BAD_PARAMETER, "imgproxy-presets has none named \"%.*s\"",
                    SHOWN(name));
    for (const struct reader *user = outer; user; user = user->outer)
        if (user->preset.text == options.text)
            return true; /* A cycle is skipped. */
    struct reader r = {outer->to, .presets = outer->presets, options, outer, outer->err};
    while (options.length)
        if (!read_option(r, span_split(&options, '/')))
            return false;
    return true;
}

static bool read_presets(struct reader *r)
{
    while (r->rest.text)
        if (!apply_preset(r, next_argument(r)))
            return false;
    return true;
}

/* Without a function, it is one number of that range, or else one flag. */
struct known_option {
    const char *names[3];
    bool (*read)(struct reader *r);
    size_t offset;
    const struct bounds *range;
};

#define FIELD(field) .offset = offsetof(struct imgproxy_options, field)

static const struct known_option known_options[] = {
    {{"resize", "rs"}, read_resize},
    {{"size", "s"}, read_size},
    {{"resizing_type", "rt"}, read_resizing_type},
    {{"width", "w"}, FIELD(width), &pixels},
    {{"height", "h"}, FIELD(height), &pixels},
    {{"min-width", "mw", "min_width"}, FIELD(min_width), &pixels},
    {{"min-height", "mh", "min_height"}, FIELD(min_height), &pixels},
    {{"zoom", "z"}, read_zoom},
    {{"dpr"}, FIELD(dpr), &factor},
    {{"enlarge", "el"}, FIELD(enlarge)},
    {{"extend", "ex"}, read_extend},
    {{"extend_aspect_ratio", "exar", "extend_ar"}, read_extend_to_aspect},
    {{"gravity", "g"}, read_main_gravity},
    {{"crop", "c"}, read_crop},
    {{"trim", "t"}, read_trim},
    {{"padding", "pd"}, read_padding},
    {{"auto_rotate", "ar"}, FIELD(auto_rotate)},
    {{"rotate", "rot"}, read_rotate},
    {{"flip", "fl"}, read_flip},
    {{"background", "bg"}, read_background},
    {{"blur", "bl"}, FIELD(blur), &sigma},
    {{"sharpen", "sh"}, FIELD(sharpen), &sigma},
    {{"pixelate", "pix"}, FIELD(pixelate), &pixels},
    {{"watermark", "wm"}, read_watermark},
    {{"strip_metadata", "sm"}, FIELD(strip_metadata)},
    {{"keep_copyright", "kcr"}, FIELD(keep_copyright)},
    {{"strip_color_profile", "scp"}, FIELD(strip_profile)},
    {{"preserve_hdr", "ph"}, FIELD(preserve_hdr)},
    {{"enforce_thumbnail", "eth"}, skip_argument},
    {{"quality", "q"}, FIELD(quality), &percent},
    {{"format_quality", "fq"}, read_format_quality},
    {{"max_bytes", "mb"}, FIELD(max_bytes), &count},
    {{"format", "f", "ext"}, read_format},
    {{"skip_processing", "skp"}, refuse_unprocessed},
    {{"raw"}, refuse_unprocessed},
    {{"cachebuster", "cb"}, skip_argument},
    {{"expires", "exp"}, FIELD(expires), &count},
    {{"filename", "fn"}, read_filename},
    {{"return_attachment", "att"}, FIELD(is_attachment)},
    {{"preset", "pr"}, read_presets},
    {{"max_src_resolution", "msr"}, FIELD(max_megapixels), &amount},
    {{"max_src_file_size", "msfs"}, FIELD(max_file_size), &count},
    {{"max_animation_frames", "maf"}, FIELD(max_frames), &count},
    {{"max_animation_frame_resolution", "mafr"}, FIELD(max_frame_megapixels), &amount},
    {{"max_result_dimension", "mrd"}, FIELD(max_side), &pixels},
};

static const struct known_option *find_option(struct span name)
{
    for (int i = 0; i < COUNT_OF(known_options); i++)
        for (int j = 0; j < COUNT_OF(known_options[i].names) && known_options[i].names[j]; j++)
            if (span_is_exactly(name, known_options[i].names[j]))
                return &known_options[i];
    return NULL;
}

static bool read_option(struct reader r, struct span text)
{
    r.to->digest = hash_bytes(hash_number(r.to->digest, text.length), text.text, text.length);
    r.rest = text;
    struct span name = next_argument(&r);
    const struct known_option *option = find_option(name);
    if (!option)
        return fail(r.err, ERR_BAD_PARAMETER,
                    "the option \"%.*s\" is not served; only imgproxy's free options are",
                    SHOWN(name));
    void *field = (char *)r.to + option->offset;
    bool read = !r.rest.text    ? refuse(&r, "a colon and an argument", span_of(""))
                : option->read  ? option->read(&r)
                : option->range ? read_number(&r, *option->range, field)
                                : read_flag(&r, field);
    while (r.rest.text && span_first(r.rest) == ':')
        r.rest = span_after(r.rest, 1);
    if (read && (!r.rest.length || refuse(&r, "no more arguments", r.rest)))
        return true;
    char context[64];
    snprintf(context, sizeof context, span_is(name, option->names[0]) ? "%.*s" : "%.*s (%s)",
             SHOWN(name), option->names[0]);
    error_add_context(r.err, context);
    return false;
}

bool imgproxy_option_read(struct imgproxy_options *options, const char *presets, struct span text,
                          struct error *err)
{
    return read_option((struct reader){options, .presets = presets, .err = err}, text);
}

bool imgproxy_options_begin(struct imgproxy_options *options, const char *presets,
                            struct error *err)
{
    *options = (struct imgproxy_options){.zoom_x = 1,
                                         .zoom_y = 1,
                                         .dpr = 1,
                                         .auto_rotate = true,
                                         .strip_metadata = true,
                                         .keep_copyright = true,
                                         .strip_profile = true,
                                         .digest = HASH_START};
    return !find_preset(presets, span_of("default")).text ||
           imgproxy_option_read(options, presets, span_of("preset:default"), err);
}

bool imgproxy_presets_check(const char *presets, struct error *err)
{
    for (struct span list = span_of(presets), name; list.length;) {
        struct span options = next_preset(&list, &name);
        if (!name.length || !options.length)
            return fail(err, ERR_BAD_PARAMETER,
                        "expected name=option/option, with commas between presets, not \"%.*s\"",
                        SHOWN(name));
        if (find_preset(presets, name).text != options.text)
            return fail(err, ERR_BAD_PARAMETER, "\"%.*s\" is defined twice", SHOWN(name));
        struct imgproxy_options scratch = {0};
        if (!apply_preset(&(struct reader){&scratch, .presets = presets, .err = err}, name)) {
            char context[64];
            snprintf(context, sizeof context, "%.*s", SHOWN(name));
            error_add_context(err, context);
            return false;
        }
    }
    return true;
}
