#include "compute/executors/gpu/webp/webp.h"

#include "compute/base/bytes.h"
#include "compute/codecs/vp8/settings.h"
#include "compute/codecs/webp/write.h"
#include "compute/executors/gpu/webp/decoder.h"
#include "compute/executors/gpu/webp/encoder.h"

/* No deadline stops a device's encoder, and the host compresses alpha while it holds the lane. */
#define MOST_PIXELS (32 << 20)
#define MOST_ALPHA_PIXELS (1 << 19)

#define TEST_WIDTH 75
#define TEST_HEIGHT 53

static bool can_encode(struct shape shape, const struct encode_options *options)
{
    return webp_uses_own_encoder(options) &&
           shape.width * shape.height <=
               (has_alpha(shape.channels) ? MOST_ALPHA_PIXELS : MOST_PIXELS);
}

/* The search takes a step for each macroblock along the top and two for each down the side. */
static double encode_seconds(struct shape shape, const struct encode_options *options)
{
    struct vp8_grid grid = vp8_grid_of(shape);
    double pixel_seconds = has_alpha(shape.channels) ? 15e-9 : 1e-9;
    return 300e-6 + 15e-6 * (grid.columns + 2 * grid.rows) +
           pixel_seconds * shape.width * shape.height;
}

static bool fetch_pixels(struct gpu_lane *lane, struct buffer_pool *pool,
                         const struct gpu_image *from, struct image *to, struct error *err)
{
    if (!image_new(to, pool, to->shape, err))
        return false;
    bool queued = lane->device->backend->download(
        lane, (struct host_rows){to->pixels, to->stride, to->buffer},
        gpu_image_rows(from, from->rect.x, from->rect.y), shape_row_bytes(to->shape),
        to->shape.height, err);
    return gpu_settle(lane, queued, err);
}

static bool encode(struct gpu_lane *lane, struct buffer_pool *pool, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err)
{
    struct codec_env env = {pool, .threads = 1};
    struct image host = {shape_of_part(image->shape, image->rect)};
    struct buffer *frame = vp8_encode_on_device(lane, pool, image, options->quality, err);
    bool ok = frame &&
              (!has_alpha(host.shape.channels) || fetch_pixels(lane, pool, image, &host, err)) &&
              webp_wrap_frame(&env, &host, buffer_bytes(frame), options, file, err);
    image_release(&host);
    buffer_release(frame);
    return ok;
}

/* Ramps under grain that grows downwards, for every segment, and for more than a chunk of bools. */
static bool make_test_picture(struct gpu_lane *lane, struct buffer_pool *pool, struct image *host,
                              struct gpu_image *device, struct error *err)
{
    struct shape shape = {TEST_WIDTH, TEST_HEIGHT, 3, SAMPLE_U8};
    if (!image_new(host, pool, shape, err) ||
        !gpu_image_new(device, lane->device, shape, shape_rect(shape), err))
        return false;
    for (int y = 0; y < TEST_HEIGHT; y++)
        for (int i = 0; i < TEST_WIDTH * 3; i++)
            image_at(host, 0, y)[i] = (uint8_t)(i % 3 * y + i / 3 + i * i * y % (1 + y * y / 16));
    bool queued = lane->device->backend->upload(lane, gpu_image_rows(device, 0, 0),
                                                (struct host_rows){host->pixels, host->stride},
                                                shape_row_bytes(shape), TEST_HEIGHT, err);
    return gpu_settle(lane, queued, err);
}

static bool require_equal(struct bytes got, struct bytes wanted, struct error *err)
{
    return bytes_equal(got, wanted) ||
           fail(err, ERR_DEVICE, "a test picture came out otherwise than on the CPU");
}

static bool decodes_as_the_cpu(struct gpu_lane *lane, const struct codec_env *env, struct file file,
                               struct shape shape, struct error *err)
{
    struct image_header header = {&codec_webp, shape};
    struct gpu_decode decode = {file, &header}, *batch = &decode;
    struct image wanted = {0}, got = {shape};
    bool ok =
        !webp_prepare(&decode, env->pool) || webp_decode_on_device(lane, env->pool, &batch, 1, err);
    if (ok && !decode.image.buffer) {
        *err = decode.err;
        ok = false;
    }
    ok = ok && fetch_pixels(lane, env->pool, &decode.image, &got, err) &&
         codec_webp.decode(env, file, &header, 8, &wanted, err) &&
         require_equal((struct bytes){got.pixels, shape_bytes(shape)},
                       (struct bytes){wanted.pixels, shape_bytes(shape)}, err);
    image_release(&wanted);
    image_release(&got);
    gpu_image_release(&decode.image);
    buffer_release(decode.scan);
    return ok;
}

static bool selftest(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err)
{
    static const struct encode_options options = {.quality = 95};
    struct codec_env env = {pool, .threads = 1};
    struct image host = {0};
    struct gpu_image device = {0};
    struct file wanted = {0}, got = {0};
    bool ok = make_test_picture(lane, pool, &host, &device, err) &&
              codec_webp.encode(&env, &host, &options, &wanted, err) &&
              encode(lane, pool, &device, &options, &got, err) &&
              require_equal(got.bytes, wanted.bytes, err) &&
              decodes_as_the_cpu(lane, &env, wanted, host.shape, err);
    buffer_release(wanted.buffer);
    buffer_release(got.buffer);
    gpu_image_release(&device);
    image_release(&host);
    return ok;
}

const struct gpu_codec gpu_codec_webp = {
    .format = &codec_webp,
    .selftest = selftest,
    .can_decode = webp_can_decode,
    .decode_seconds = webp_decode_seconds,
    .prepare_cost = webp_prepare_cost,
    .prepare = webp_prepare,
    .decode = webp_decode_on_device,
    .can_encode = can_encode,
    .encode_seconds = encode_seconds,
    .encode = encode,
};
