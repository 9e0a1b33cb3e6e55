/* The list of formats, and the calls that choose among them. */
#include <strings.h>

#include "compute/codecs/support.h"
#include "compute/codecs/unknown.h"

#define SMALL_PICTURE_PIXELS 250000

/* TGA comes last, since it has no signature. */
const struct codec *const codecs[] = {
    &codec_jpeg,  &codec_png, &codec_webp, &codec_tiff, &codec_npy,  &codec_raw,
    &codec_rgba8, &codec_gif, &codec_bmp,  &codec_pnm,  &codec_heif, &codec_avif,
    &codec_jxl,   &codec_svg, &codec_ora,  &codec_tga,  NULL,
};

int codec_index(const struct codec *codec)
{
    int index = 0;
    while (codecs[index] && codecs[index] != codec)
        index++;
    return index;
}

const struct codec *codec_find(const char *name)
{
    static const struct {
        const char *alias, *name;
    } aliases[] = {{"jpg", "jpeg"}, {"tif", "tiff"}, {"pbm", "pnm"},  {"pgm", "pnm"},
                   {"ppm", "pnm"},  {"pam", "pnm"},  {"heic", "heif"}};

    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i].alias) == 0)
            name = aliases[i].name;
    for (int i = 0; codecs[i]; i++)
        if (strcasecmp(name, codecs[i]->name) == 0)
            return codecs[i];
    return NULL;
}

static bool check_turned_on(const struct codec_env *env, const struct codec *codec,
                            struct error *err)
{
    return env->formats >> codec_index(codec) & 1 ||
           fail(err, ERR_UNSUPPORTED_FORMAT,
                "the image is %s, which is turned off on this server (setting: formats)",
                codec->name);
}

const struct codec *codec_sniff(struct bytes bytes)
{
    for (int i = 0; codecs[i]; i++)
        if (codecs[i]->sniff && codecs[i]->sniff(bytes))
            return codecs[i];
    return NULL;
}

static bool check_not_empty(struct file file, struct error *err)
{
    return file.bytes.size > 0 ||
           fail(err, ERR_BAD_REQUEST,
                "the image is empty; send the file as the body, as curl --data-binary @FILE does");
}

bool codec_identify(const struct codec_env *env, struct file file, struct image_header *header,
                    struct error *err)
{
    *header = (struct image_header){.orientation = 1, .frames = 1};
    if (!check_not_empty(file, err))
        return false;
    header->codec = codec_sniff(file.bytes);
    if (!header->codec) {
        explain_unknown(file.bytes, err);
        return false;
    }
    return check_turned_on(env, header->codec, err);
}

bool codec_keep_header_if(bool ok, struct file file, struct image_header *header, struct error *err)
{
    if (ok)
        return true;
    image_header_release(header);
    /* SVG is text, and loses nothing with its line ends. */
    if (header->codec != &codec_svg)
        (void)explain_if_stripped(file.bytes, err);
    return false;
}

bool codec_read_header(const struct codec_env *env, struct file file, struct image_header *header,
                       struct error *err)
{
    return codec_identify(env, file, header, err) &&
           codec_keep_header_if(header->codec->read_header(env, file, header, err), file, header,
                                err);
}

bool codec_raw_header(const struct codec_env *env, struct file file, struct shape shape,
                      struct image_header *header, struct error *err)
{
    *header = (struct image_header){.codec = &codec_raw, .orientation = 1, .frames = 1};
    if (!check_not_empty(file, err) || !check_turned_on(env, &codec_raw, err) ||
        !image_header_set_shape(env, header, shape.width, shape.height, shape.channels,
                                (enum sample_type)shape.type, err))
        return false;
    if (file.bytes.size != shape_bytes(shape))
        return fail(err, ERR_BAD_PARAMETER,
                    "input_shape %dx%dx%d with input_type %s takes %zu bytes, but the body has %zu",
                    shape.width, shape.height, shape.channels,
                    sample_type_name((enum sample_type)shape.type), shape_bytes(shape),
                    file.bytes.size);
    header->decode_seconds = shape.type == SAMPLE_F32 ? 0.1e-9 * (double)file.bytes.size : 0;
    return true;
}

/*
 * How many pixels along a side a shrunk picture must keep for each that is wanted, to stay within
 * 45 dB of the exact route. The coarser scales alias more, most of all in a small picture, where
 * every pixel lies near an edge.
 */
static double shrink_margin(struct shape shape, int eighths)
{
    if (eighths == 4)
        return 1.5;
    double pixels = (double)shape.width * shape.height * eighths * eighths / 64;
    return (eighths == 2 ? 1.9 : 3) * (pixels < SMALL_PICTURE_PIXELS ? 1.5 : 1);
}

/* Only halvings: libjpeg-turbo has no SIMD for the scales between, which are slower than the next.
 */
int codec_shrink_eighths(const struct image_header *header, double reduction)
{
    for (int eighths = 1; header->can_shrink && eighths < 8; eighths *= 2)
        if (reduction * eighths / 8 >= shrink_margin(header->shape, eighths))
            return eighths;
    return 8;
}

struct encode_cost codec_encode_cost(const struct codec *codec, struct shape shape,
                                     const struct encode_options *options)
{
    return codec->encode_cost ? codec->encode_cost(shape, options)
                              : cost_by_bytes(shape, codec->encode_ns, codec->encode_overhead);
}

void image_header_release(struct image_header *header)
{
    buffer_release(header->profile);
    buffer_release(header->metadata.exif);
    buffer_release(header->metadata.xmp);
    buffer_release(header->metadata.iptc);
    buffer_release(header->tiles);
    buffer_release(header->layers);
    header->profile = header->tiles = header->layers = NULL;
    header->metadata = (struct metadata){0};
}
