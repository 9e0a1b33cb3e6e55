#include "api/parse/options.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

#define STATELESS (1U << JOB_PROCESS | ASKS_OPERATION | ASKS_BATCH)
#define PUT (1U << JOB_PUT)
#define EDIT (1U << JOB_EDIT)
#define MANY_ANSWERS (1U << JOB_PROCESS | 1U << JOB_VIEW | ASKS_BATCH)
#define CHAINS (MANY_ANSWERS | PUT | EDIT)
#define COMPUTES (CHAINS | ASKS_OPERATION)
#define WRITES (COMPUTES | ASKS_OUTPUT)
#define ALL (COMPUTES | 1U << JOB_DELETE | ASKS_LAYERS)

#define FIELD(field) .name = #field, .offset = offsetof(struct options, field)
#define ENCODE_FIELD(field) .name = #field, .offset = offsetof(struct options, encode.field)
#define READ_FIELD(field) .name = #field, .offset = offsetof(struct options, read.field)
#define MANY_ANSWERS_ROUTES "/v1/process, /v1/batch and a stored image's view"
#define STORE_NAME "^[A-Za-z0-9_-]{1,64}$"

/* In the order of enum sample_type, enum priority and enum archive. */
static const char *const types[] = {"u8", "u16", "f32", NULL};
static const char *const priorities[] = {"normal", "high", NULL};
static const char *const archives[] = {"none", "zip", NULL};
static const char *const frame_choices[] = {[FRAMES_FIRST] = "first", [FRAMES_ALL] = "all", NULL};
/* In the order of enum subsampling, enum tune and enum effort. */
static const char *const subsamplings[] = {"auto", "420", "444", NULL};
static const char *const tunes[] = {"standard", "web", NULL};
static const char *const efforts[] = {"normal", "max", NULL};
/* In the order of enum axes and enum dtype. */
static const char *const layouts[] = {"hwc", "chw", NULL};
static const char *const dtypes[] = {"auto", "u8", "u16", "f32", "f16", NULL};
/* In the order of enum metadata_choice. */
static const char *const metadata_choices[] = {"none", "copyright", "all", NULL};

static bool is_any_image(const struct codec *format, const struct encode_options *encode)
{
    (void)format;
    (void)encode;
    return true;
}

static bool may_be_lossless(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return format->loss == LOSS_OPTIONAL;
}

static bool is_jpeg(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return format == &codec_jpeg;
}

static bool may_subsample(const struct codec *format, const struct encode_options *encode)
{
    return format == &codec_jpeg || (format == &codec_avif && !encode->lossless);
}

/* In a JPEG, effort goes into the choice of scans. */
static bool takes_effort(const struct codec *format, const struct encode_options *encode)
{
    return format == &codec_jpeg
               ? encode->progressive != PROGRESSIVE_NO
               : format == &codec_png || format == &codec_tiff || may_be_lossless(format, encode);
}

static bool may_have_palette(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return format == &codec_png || format == &codec_gif;
}

/* The formats that have a place for a profile have one for EXIF and XMP too. */
static bool holds_metadata(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return format->holds_profile;
}

static bool lacks_alpha(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return !(format->channels & 1U << 4);
}

static bool is_array(const struct codec *format, const struct encode_options *encode)
{
    (void)encode;
    return format->is_array;
}

const struct option request_options[] = {
    {{FIELD(ops), .help = "The chain of operations, as text or JSON."},
     CHAINS | ASKS_OUTPUT,
     .is_text = true,
     .example = "resize(width=512),sharpen"},
    {{FIELD(outputs), .help = "Several answers, each going on from ops: a JSON list of objects "
                              "with a name, ops, and options that shape an answer."},
     MANY_ANSWERS,
     .is_text = true,
     .example = "[{\"name\":\"small\",\"ops\":\"resize(width=320)\",\"format\":\"webp\"}]",
     .routes = MANY_ANSWERS_ROUTES},
    {{FIELD(archive), .kind = PARAM_CHOICE, .choices = archives, .preset = "none",
      .help = "zip sends the answer's files as one archive."},
     MANY_ANSWERS,
     .routes = MANY_ANSWERS_ROUTES},
    {{FIELD(stack), .kind = PARAM_BOOL, .preset = "false",
      .help = "Answers one NPY, with the inputs along a new first axis."},
     ASKS_BATCH,
     .routes = "/v1/batch"},
    {{FIELD(view), .help = "A stored image, or {\"image\",\"ops\"}, from which the changed "
                           "rectangle is cut."},
     EDIT,
     .is_text = true},
    {{FIELD(executor), .preset = "auto",
      .help = "auto, cuda, opencl, openmp, or a device id such as cuda:1. A named one runs the "
              "job, or the request fails."},
     ALL,
     .is_text = true,
     .pattern = "^(auto|(cuda|opencl|openmp)(:[0-9]{1,3})?)$"},
    {{FIELD(format), .help = "Of the answer. By default the input's if that is written, else png. "
                             "auto goes by the Accept header."},
     WRITES | ASKS_LAYERS,
     .is_text = true,
     .affects = is_any_image},
    {{FIELD(input_shape), .help = "WIDTHxHEIGHTxCHANNELS: the body is bare samples."},
     STATELESS | PUT,
     .is_text = true,
     .pattern = "^[0-9]{1,5}x[0-9]{1,5}(x[0-9]{1,4})?$"},
    {{FIELD(input_type), .kind = PARAM_CHOICE, .choices = types, .preset = "u8",
      .help = "The type of bare samples."},
     STATELESS | PUT},
    {{.name = "input_layout",
      .offset = offsetof(struct options, read.layout),
      .kind = PARAM_CHOICE,
      .choices = layouts,
      .preset = "hwc",
      .help = "Of an NPY or bare samples: chw has the channels first."},
     STATELESS | PUT},
    {{READ_FIELD(page), .kind = PARAM_INT, .min = 0, .max = INT_MAX, .preset = "0",
      .help = "The frame or page to read, counted from 0."},
     STATELESS | PUT},
    {{READ_FIELD(lenient), .kind = PARAM_BOOL, .preset = "false",
      .help = "A cut-off JPEG, PNG or animation gives what is there, with the warning incomplete."},
     STATELESS | PUT},
    {{READ_FIELD(nodata), .kind = PARAM_REAL, .min = -FLT_MAX, .max = FLT_MAX, .optional = true,
      .help = "The value that replaces NaN and infinity in the input."},
     STATELESS | PUT},
    {{FIELD(alpha), .kind = PARAM_BOOL, .preset = "true",
      .help = "With false, every channel is data, and none weights another. An NPY, a TIFF or "
              "bare samples may then have up to 4096."},
     STATELESS | PUT | 1U << JOB_VIEW},
    {{FIELD(frames), .kind = PARAM_CHOICE, .choices = frame_choices, .preset = "first",
      .help = "all runs the chain on every frame of an animation, and writes WebP or GIF."},
     STATELESS},
    {{FIELD(group), .help = "The group whose stored images the operations may name."},
     STATELESS,
     .is_text = true,
     .pattern = STORE_NAME},
    {{ENCODE_FIELD(quality), .kind = PARAM_INT, .min = 1, .max = 100, .preset = "85",
      .help = "For JPEG, WebP, AVIF and JPEG XL. One number looks about the same in all."},
     WRITES,
     .affects = codec_is_lossy},
    {{ENCODE_FIELD(lossless), .kind = PARAM_BOOL, .preset = "false",
      .help = "For WebP, AVIF and JPEG XL. A lossless input stays so, if its format is kept and no "
              "quality is given."},
     WRITES,
     .affects = may_be_lossless},
    {{ENCODE_FIELD(subsampling), .kind = PARAM_CHOICE, .choices = subsamplings, .preset = "auto",
      .help = "For JPEG and AVIF: 420 keeps colour at half the resolution, and 444 at all of it. "
              "auto is 444 from quality 90."},
     WRITES,
     .affects = may_subsample},
    {{ENCODE_FIELD(tune), .kind = PARAM_CHOICE, .choices = tunes, .preset = "standard",
      .help = "For JPEG: standard quantises as libjpeg does. With web, the same quality looks as "
              "good in fewer bytes."},
     WRITES,
     .affects = is_jpeg},
    {{FIELD(progressive), .kind = PARAM_BOOL, .optional = true,
      .help = "For JPEG. By default false, but with effort=max whichever is smaller."},
     WRITES,
     .affects = is_jpeg},
    {{ENCODE_FIELD(effort), .kind = PARAM_CHOICE, .choices = efforts, .preset = "normal",
      .help = "max spends CPU time on a smaller file."},
     WRITES,
     .affects = takes_effort},
    {{ENCODE_FIELD(colors), .kind = PARAM_INT, .min = 2, .max = 256, .optional = true,
      .help = "For PNG and GIF: a dithered palette of at most so many colours, alpha included."},
     WRITES,
     .affects = may_have_palette},
    {{ENCODE_FIELD(layout), .kind = PARAM_CHOICE, .choices = layouts, .preset = "hwc",
      .help = "For NPY and bare samples: chw has the channels first."},
     WRITES,
     .affects = is_array},
    {{ENCODE_FIELD(dtype), .kind = PARAM_CHOICE, .choices = dtypes, .preset = "auto",
      .help = "For NPY and bare samples: their type, by default the picture's. f16 writes halves."},
     WRITES,
     .affects = is_array},
    {{FIELD(metadata), .kind = PARAM_CHOICE, .choices = metadata_choices, .preset = "none",
      .help = "What is kept of EXIF, XMP and IPTC. copyright keeps the maker and the rights, and "
              "never a position."},
     WRITES,
     .affects = holds_metadata},
    {{FIELD(background), .kind = PARAM_COLOR, .preset = "white",
      .help = "What lies under transparent pixels in a format without alpha."},
     WRITES,
     .affects = lacks_alpha},
    {{FIELD(exact), .kind = PARAM_BOOL, .optional = true,
      .help = "Decodes a JPEG at full size even for a thumbnail, and leaves all files to the CPU. "
              "The setting of this name gives the default."},
     COMPUTES},
    {{FIELD(priority), .kind = PARAM_CHOICE, .choices = priorities, .preset = "normal",
      .help = "high is for interactive work: it does not wait behind normal jobs."},
     ALL},
    {{FIELD(from), .help = "Stores a copy of this image of the group."},
     PUT,
     .is_text = true,
     .pattern = STORE_NAME},
    {{FIELD(width), .kind = PARAM_INT, .min = 1, .max = INT_MAX, .optional = true,
      .help = "Of a blank canvas."},
     PUT},
    {{FIELD(height), .kind = PARAM_INT, .min = 1, .max = INT_MAX, .optional = true,
      .help = "Of a blank canvas."},
     PUT},
    {{FIELD(color), .kind = PARAM_COLOR, .preset = "transparent", .help = "Of a blank canvas."},
     PUT},
    {{FIELD(type), .kind = PARAM_CHOICE, .choices = types, .preset = "f32",
      .help = "Of a blank canvas's samples."},
     PUT},
    {{0}},
};
_Static_assert(COUNT_OF(request_options) <= 64, "an option_set has a bit for each option");

const struct option *option_find(unsigned taker, struct span name)
{
    for (const struct option *option = request_options; option->param.name; option++)
        if (option->takers & taker && span_is(name, option->param.name))
            return option;
    return NULL;
}

void options_offer(unsigned taker, struct nearest *nearest)
{
    for (const struct option *option = request_options; option->param.name; option++)
        if (option->takers & taker)
            nearest_offer(nearest, option->param.name);
}

static bool set_value(struct parser *parser, const struct option *option, struct span text,
                      struct options *options, struct error *err)
{
    void *field = (char *)options + option->param.offset;
    if (option->is_text) {
        *(struct span *)field = text;
        return true;
    }
    struct term term;
    return term_of_text(text, &term, err) && param_read(parser, &option->param, term, field, err);
}

bool option_give(struct parser *parser, const struct option *option, struct span text,
                 struct options *options, struct error *err)
{
    if (options->given & option_bit(option))
        return fail(err, ERR_BAD_PARAMETER, "%s is given more than once", option->param.name);
    options->given |= option_bit(option);
    if (!set_value(parser, option, text, options, err))
        return false;
    /* For these, the job tells a given value from the default. */
    size_t offset = option->param.offset;
    if (offset == offsetof(struct options, progressive))
        options->encode.progressive = options->progressive ? PROGRESSIVE_YES : PROGRESSIVE_NO;
    options->read.has_page |= offset == offsetof(struct options, read.page);
    options->read.has_nodata |= offset == offsetof(struct options, read.nodata);
    options->chooses_loss |= offset == offsetof(struct options, encode.quality) ||
                             offset == offsetof(struct options, encode.lossless);
    return true;
}

bool options_preset(struct parser *parser, struct options *options, struct error *err)
{
    for (const struct option *option = request_options; option->param.name; option++)
        if (option->param.preset &&
            !set_value(parser, option, span_of(option->param.preset), options, err))
            return false;
    return true;
}

bool is_executor_or_device(struct span text)
{
    static const char *const executors[] = {"cuda", "opencl", "openmp", NULL};
    struct span index = text, name = span_split(&index, ':');
    if (span_find(name, executors) < 0 || !index.text)
        return span_find(text, executors) >= 0;
    for (size_t i = 0; i < index.length; i++)
        if (!isdigit((unsigned char)index.text[i]))
            return false;
    return index.length >= 1 && index.length <= 3 && name.length + 1 + index.length == text.length;
}

static bool apply_executor(struct span text, struct arena *arena, struct job_request *request,
                           struct error *err)
{
    if (span_is(text, "auto"))
        return true;
    if (!is_executor_or_device(text))
        return fail(err, ERR_BAD_PARAMETER,
                    "executor must be auto, cuda, opencl, openmp or a device id such as cuda:0, "
                    "not \"%.*s\"",
                    SHOWN(text));
    request->executor = span_to_lower(text, arena);
    return request->executor || fail_no_memory(err);
}

void list_written_formats(const char *names[MAX_FORMATS])
{
    int count = 0;
    for (int i = 0; codecs[i] && count < MAX_FORMATS - 2; i++)
        if (codecs[i]->encode)
            names[count++] = codecs[i]->name;
    names[count++] = codec_auto.name;
    names[count] = NULL;
}

static bool apply_format(struct span text, struct arena *arena, struct job_output *output,
                         struct error *err)
{
    const char *name = arena_text(arena, text.text, text.length);
    if (!name)
        return fail_no_memory(err);
    output->format = span_is(text, codec_auto.name) ? &codec_auto : codec_find(name);
    if (output->format == &codec_ora)
        return fail(err, ERR_BAD_PARAMETER,
                    "ora is written from stored layers; POST their stack to /v1/images/GROUP");
    if (output->format == &codec_auto || (output->format && output->format->encode))
        return true;
    const char *names[MAX_FORMATS];
    char list[200];
    list_written_formats(names);
    return fail(err, ERR_BAD_PARAMETER, "format must be %s, not \"%.*s\"",
                join_words(names, list, sizeof list), SHOWN(text));
}

static bool apply_input_shape(struct span text, int type, struct arena *arena,
                              struct job_request *request, struct error *err)
{
    struct span rest = {span_to_lower(text, arena), text.length};
    if (!rest.text)
        return fail_no_memory(err);
    double sides[3] = {0, 0, 1};
    bool valid = true;
    for (int i = 0; i < 3 && rest.text && valid; i++)
        valid = span_to_number(span_split(&rest, 'x'), &sides[i]) && sides[i] == floor(sides[i]);
    if (!valid || rest.text || sides[0] < 1 || sides[1] < 1 || sides[2] < 1 ||
        sides[2] > (request->read.all_bands ? MAX_CHANNELS : 4))
        return fail(err, ERR_BAD_PARAMETER,
                    "input_shape must be WIDTHxHEIGHTxCHANNELS with 1 to 4 channels, such as "
                    "1920x1080x3, or up to %d if alpha=false, not \"%.*s\"",
                    MAX_CHANNELS, SHOWN(text));
    if (!check_image_size("input_shape", sides[0], sides[1], INT64_MAX, err))
        return false;
    request->input_shape = (struct shape){(int)sides[0], (int)sides[1], (int)sides[2], type};
    return true;
}

bool options_apply(const struct options *options, struct arena *arena, struct job_request *request,
                   struct error *err)
{
    request->exact = options->exact;
    request->read = options->read;
    request->read.all_bands = !options->alpha;
    request->read.all_frames = options->frames == FRAMES_ALL && !options->read.page;
    return apply_executor(span_unquote(options->executor), arena, request, err) &&
           (!options->input_shape.text ||
            apply_input_shape(span_unquote(options->input_shape), options->input_type, arena,
                              request, err));
}

bool options_apply_to_output(const struct options *options, struct arena *arena,
                             struct job_output *output, struct error *err)
{
    output->options = options->encode;
    output->background = options->background;
    output->metadata = options->metadata;
    output->inherits_lossless = !options->chooses_loss;
    if (options->format.text && !apply_format(span_unquote(options->format), arena, output, err))
        return false;
    if (!options->stack)
        return true;
    if (output->format && output->format != &codec_npy)
        return fail(err, ERR_BAD_PARAMETER, "stack answers one NPY, so format cannot be %s",
                    output->format->name);
    /* The answer has one header for the samples of all the inputs. */
    output->format = &codec_raw;
    return true;
}

option_set options_without_effect(const struct codec *format, const struct encode_options *encode)
{
    option_set set = 0;
    for (const struct option *option = request_options; option->param.name; option++)
        if (option->affects && !(format && option->affects(format, encode)))
            set |= option_bit(option);
    return set;
}
