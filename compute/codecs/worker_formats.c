/*
 * The formats whose libraries only rasterd-worker links. This is what the daemon knows of them:
 * how their files begin, what they hold, and what writing one costs.
 */
#include "compute/codecs/sniff.h"
#include "compute/codecs/support.h"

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

const struct codec codec_heif = {"heif", "image/heif", sniff_heif, READ_IN_WORKER};
const struct codec codec_svg = {"svg", "image/svg+xml", begins_like_svg, READ_IN_WORKER,
                                .is_vector = true};

/* The bytes are the worker's limit. They include its copy of the pixels, and the file twice. */
static struct encode_cost avif_cost(struct shape shape, const struct encode_options *options)
{
    struct encode_cost cost = cost_by_bytes(shape, options->effort == EFFORT_MAX ? 250 : 30, 40);
    cost.bytes += 32 * MIB;
    return cost;
}

const struct codec codec_avif = {
    .name = "avif",
    .media_type = "image/avif",
    .sniff = sniff_avif,
    READ_IN_WORKER,
    .encode = refuse_encoding,
    .types = TYPES_INTEGER,
    .channels = CHANNELS_ALL,
    .holds_profile = true,
    .max_side = 16384,
    .encode_cost = avif_cost,
};

static struct encode_cost jxl_cost(struct shape shape, const struct encode_options *options)
{
    struct encode_cost cost = cost_by_bytes(shape, options->effort == EFFORT_MAX ? 250 : 30, 80);
    cost.bytes += 32 * MIB;
    return cost;
}

const struct codec codec_jxl = {
    .name = "jxl",
    .media_type = "image/jxl",
    .sniff = sniff_jxl,
    READ_IN_WORKER,
    .encode = refuse_encoding,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .holds_profile = true,
    .max_side = MAX_SIDE,
    .encode_cost = jxl_cost,
};
