#include "compute/executors/gpu/jpeg/selftest.h"

#include <limits.h>

#include "compute/base/bytes.h"
#include "compute/executors/gpu/jpeg/decoder.h"
#include "compute/executors/gpu/jpeg/encoder.h"

#define WIDTH 123
#define HEIGHT 101

/* So fine that a wrong pixel shows in the bytes. */
static const struct encode_options options = {.quality = 100, .subsampling = SUBSAMPLING_420};
/* What those leave out: full chroma, steps above one, and the dead zone. */
static const struct encode_options other_options = {.quality = 92, .tune = TUNE_WEB};

struct trial {
    struct codec_env env;
    struct image_header header;
    struct gpu_decode decode;
    struct image image; /* As the CPU decodes it. */
};

/* Ramps under grain, for short codes and long ones. */
static bool make_file(struct trial *trial, enum progressive progressive, struct error *err)
{
    struct encode_options how = options;
    how.progressive = progressive;
    struct image image;
    if (!image_new(&image, trial->env.pool, (struct shape){WIDTH, HEIGHT, 3, SAMPLE_U8}, err))
        return false;
    for (int y = 0; y < HEIGHT; y++)
        for (int i = 0; i < WIDTH * 3; i++)
            image_at(&image, 0, y)[i] = (uint8_t)(i % 3 * y + i / 3 + i * i * y % (1 + y / 4));
    bool ok = codec_jpeg.encode(&trial->env, &image, &how, &trial->decode.file, err) &&
              codec_read_header(&trial->env, trial->decode.file, &trial->header, err);
    image_release(&image);
    return ok;
}

static bool decode_on_both(struct trial *trial, struct gpu_lane *lane, struct error *err)
{
    struct gpu_decode *decode = &trial->decode;
    struct buffer_pool *pool = trial->env.pool;
    if (!codec_jpeg.decode(&trial->env, decode->file, &trial->header, decode->eighths,
                           &trial->image, err) ||
        (jpeg_prepare(decode, pool) && !jpeg_decode_on_device(lane, pool, &decode, 1, err)))
        return false;
    if (!decode->image.buffer)
        *err = decode->err;
    return decode->image.buffer;
}

static bool encode_on_both(struct trial *trial, struct gpu_lane *lane,
                           const struct encode_options *how, struct error *err)
{
    struct file wanted = {0}, got = {0};
    bool ok = codec_jpeg.encode(&trial->env, &trial->image, how, &wanted, err) &&
              jpeg_encode_on_device(lane, trial->env.pool, &trial->decode.image, how, &got, err) &&
              (bytes_equal(got.bytes, wanted.bytes) ||
               fail(err, ERR_DEVICE, "a test picture came out otherwise than on the CPU"));
    buffer_release(wanted.buffer);
    buffer_release(got.buffer);
    return ok;
}

static bool run_trial(struct gpu_lane *lane, struct buffer_pool *pool, enum progressive progressive,
                      int eighths, const struct encode_options *how, struct error *err)
{
    struct trial trial = {
        .env = {pool, .threads = 1, .max_pixels = INT_MAX, .formats = UINT_MAX},
        .decode = {.header = &trial.header, .eighths = eighths},
    };
    bool ok = make_file(&trial, progressive, err) && decode_on_both(&trial, lane, err) &&
              encode_on_both(&trial, lane, how, err);
    gpu_image_release(&trial.decode.image);
    buffer_release(trial.decode.file.buffer);
    image_release(&trial.image);
    image_header_release(&trial.header);
    buffer_release(trial.decode.scan);
    return ok;
}

bool jpeg_selftest(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err)
{
    return run_trial(lane, pool, PROGRESSIVE_NO, 8, &options, err) &&
           run_trial(lane, pool, PROGRESSIVE_NO, 2, &options, err) &&
           run_trial(lane, pool, PROGRESSIVE_YES, 8, &other_options, err);
}
