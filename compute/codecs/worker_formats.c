/*
 * The formats whose libraries only rasterd-worker links. This is what the daemon knows of them:
 * how their files begin, what they hold, and what writing one costs.
 */
#include "compute/codecs/quality.h"
#include "compute/codecs/sniff.h"
#include "compute/codecs/support.h"

#define ORA_DIRECTORY_BYTES (128 * KIB) /* Enough for the most layers. */

#define fail_no_worker(err) \
    fail(err, ERR_UNSUPPORTED_FORMAT, "this format is coded only in a worker")

static bool refuse_header(const struct codec_env *env, struct file file,
                          struct image_header *header, struct error *err)
{
    return fail_no_worker(err);
}

static bool refuse_decoding(const struct codec_env *env, struct file file,
                            const struct image_header *header, int eighths, struct image *image,
                            struct error *err)
{
    return fail_no_worker(err);
}

static bool refuse_encoding(const struct codec_env *env, const struct image *image,
                            const struct encode_options *options, struct file *file,
                            struct error *err)
{
    return fail_no_worker(err);
}

#define READ_IN_WORKER .needs_worker = true, .read_header = refuse_header, .decode = refuse_decoding

static bool sniff_avif(struct bytes start)
{
    return has_brand(start, "avif") || has_brand(start, "avis");
}

static bool sniff_heif(struct bytes start)
{
    static const char brands[][5] = {"heic", "heix", "heim", "heis",
                                     "hevc", "hevx", "mif1", "msf1"};
    for (int i = 0; i < COUNT_OF(brands); i++)
        if (has_brand(start, brands[i]))
            return !sniff_avif(start);
    return false;
}

static bool sniff_jxl(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("\xff\x0a")) ||
           bytes_match(start, 0, LITERAL("\0\0\0\x0cJXL "));
}

/* Not every writer puts the media type first, and stores it, so the archive's directory counts too.
 */
static bool sniff_ora(struct bytes file)
{
    struct bytes end = bytes_from(file, file.size - min_size(file.size, ORA_DIRECTORY_BYTES));
    return bytes_match(file, 0, LITERAL("PK\3\4")) &&
           (bytes_match(file, 30, LITERAL("mimetypeimage/openraster")) ||
            memmem(end.data, end.size, "stack.xml", strlen("stack.xml")));
}

/* It is written from a group of stored images, and not from one picture. */
const struct codec codec_ora = {"ora", "image/openraster", sniff_ora, READ_IN_WORKER};
const struct codec codec_heif = {"heif", "image/heif", sniff_heif, READ_IN_WORKER};
const struct codec codec_svg = {"svg", "image/svg+xml", begins_like_svg, READ_IN_WORKER,
                                .is_vector = true};

/* From what each pixel takes, in a picture that an encoder pads by `border` across and down. */
static struct encode_cost cost_by_pixels(struct shape shape, int border, double ns, double bytes)
{
    double padded = (double)(shape.width + border) * (shape.height + border);
    /* The bytes are the worker's limit, so they include its copy of the pixels and the file. */
    return (struct encode_cost){1e-9 * ns * shape.width * shape.height + 2e-3,
                                (size_t)(padded * bytes) + 4 * shape_bytes(shape) + 16 * MIB};
}

/* Alpha is a second picture, which is lossless. */
static struct encode_cost avif_cost(struct shape shape, const struct encode_options *options)
{
    bool alpha = has_alpha(shape.channels);
    bool full_chroma = options->lossless || wants_full_chroma(options);
    double planes = !has_color(shape.channels) ? 1 : full_chroma ? 3 : 1.5;
    double ns = (options->lossless ? 300 : 130) * planes + 300 * alpha;
    return cost_by_pixels(shape, 160, options->effort == EFFORT_MAX ? 10 * ns : ns,
                          16 * (1 + alpha) + 8 * (planes + alpha) * sample_bytes(shape.type));
}

const struct codec codec_avif = {
    .name = "avif",
    .media_type = "image/avif",
    .sniff = sniff_avif,
    READ_IN_WORKER,
    .encode = refuse_encoding,
    .loss = LOSS_OPTIONAL,
    .types = TYPES_INTEGER,
    .channels = CHANNELS_ALL,
    .holds_profile = true,
    .keeps_hdr = true,
    .max_side = 16384,
    .encode_cost = avif_cost,
};

static struct encode_cost jxl_cost(struct shape shape, const struct encode_options *options)
{
    bool alpha = has_alpha(shape.channels), is_max = options->effort == EFFORT_MAX;
    double ns = (options->lossless ? 220 : 70) + 80 * alpha;
    return cost_by_pixels(shape, 64, is_max ? 8 * ns : ns, 85 + 35 * alpha + 50 * is_max);
}

const struct codec codec_jxl = {
    .name = "jxl",
    .media_type = "image/jxl",
    .sniff = sniff_jxl,
    READ_IN_WORKER,
    .encode = refuse_encoding,
    .loss = LOSS_OPTIONAL,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .holds_profile = true,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_cost = jxl_cost,
};
