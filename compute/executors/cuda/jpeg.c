/* A CUDA device's JPEG coding: which files it takes, and which decoder gets each. */
#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/executors/cuda/jpeg_decoders.h"
#include "compute/executors/cuda/jpeg_encoder.h"
#include "compute/executors/gpu/jpeg_layout.h"
#include "compute/executors/gpu/jpeg_screen.h"
#include "compute/executors/gpu/jpeg_trial.h"

#define PREPARE_SECONDS_PER_BYTE 0.4e-9
#define SHADER_THREADS 8
#define SHADER_THREADS_BESIDE_ENGINES 2

struct cuda_jpeg {
    struct gpu_jpeg base;
    struct nvjpeg nv;
    struct buffer_pool *host_pool;
    struct decode_queue *engines; /* NULL if the card has none that work. */
    struct decode_queue *shaders;
    struct jpeg_encoders encoders;
};

static struct cuda_jpeg *jpeg_of(struct gpu_jpeg *jpeg)
{
    return CONTAINER_OF(jpeg, struct cuda_jpeg, base);
}

static bool can_decode(struct gpu_jpeg *jpeg, struct file file, const struct header *header)
{
    (void)jpeg;
    struct jpeg_layout layout;
    return header->codec == &codec_jpeg && jpeg_layout_read(file.bytes, &layout);
}

struct route {
    struct decode_queue *queue;
    double seconds;
};

static struct route quickest_route(struct cuda_jpeg *jpeg, struct shape shape, size_t size)
{
    struct route shaders = {jpeg->shaders, decode_queue_seconds(jpeg->shaders, shape, size)};
    if (!jpeg->engines || max_int(shape.width, shape.height) > ENGINE_MAX_SIDE)
        return shaders;
    struct route engines = {jpeg->engines, decode_queue_seconds(jpeg->engines, shape, size)};
    return engines.seconds <= shaders.seconds ? engines : shaders;
}

static double decode_seconds(struct gpu_jpeg *jpeg, struct file file, const struct header *header)
{
    return PREPARE_SECONDS_PER_BYTE * (double)file.bytes.size +
           quickest_route(jpeg_of(jpeg), header->shape, file.bytes.size).seconds;
}

static void start_decode(struct gpu_jpeg *base, struct gpu_decode *decode)
{
    struct cuda_jpeg *jpeg = jpeg_of(base);
    if (decode_prepare(decode, jpeg->host_pool))
        decode_queue_add(quickest_route(jpeg, decode->header->shape, decode->picture.size).queue,
                         decode);
    else
        decode->done(decode);
}

static bool encode(struct gpu_jpeg *jpeg, struct gpu_lane *lane, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err)
{
    return jpeg_encoders_encode(&jpeg_of(jpeg)->encoders, lane, image, options, file, err);
}

static struct decode_queue *open_tried(struct gpu_lane *lane, struct cuda_jpeg *jpeg,
                                       struct decoder_kind kind, struct error *err)
{
    kind.host_pool = jpeg->host_pool;
    kind.screen = jpeg_screen;
    struct decode_queue *queue = decode_queue_open(&kind, err);
    if (queue && jpeg_trial(&jpeg->base, queue, lane, jpeg->host_pool, err))
        return queue;
    decode_queue_close(queue);
    return NULL;
}

static bool open_decoders(struct cuda_jpeg *jpeg, struct error *err)
{
    struct gpu_device *device = jpeg->nv.device;
    struct gpu_lane *lane = cuda_open_lane(device, false, err);
    if (!lane)
        return false;
    if (jpeg->nv.engine_count) {
        jpeg->engines = open_tried(lane, jpeg, engine_decoder(&jpeg->nv), err);
        if (!jpeg->engines)
            log_warning("%s cannot use its JPEG engines: %s", device->info.id, err->detail);
    }
    int threads = jpeg->engines ? SHADER_THREADS_BESIDE_ENGINES : SHADER_THREADS;
    jpeg->shaders = open_tried(lane, jpeg, shader_decoder(&jpeg->nv, threads), err);
    cuda_close_lane(lane);
    return jpeg->shaders;
}

static void destroy(struct cuda_jpeg *jpeg)
{
    decode_queue_close(jpeg->engines);
    decode_queue_close(jpeg->shaders);
    jpeg_encoders_destroy(&jpeg->encoders);
    nvjpeg_close(&jpeg->nv);
    free(jpeg);
}

bool cuda_jpeg_open(struct gpu_device *device, struct buffer_pool *host_pool, struct error *why_not)
{
    struct cuda_jpeg *jpeg = calloc(1, sizeof *jpeg);
    if (!jpeg)
        return fail_no_memory(why_not);
    jpeg->base = (struct gpu_jpeg){can_decode, decode_seconds, start_decode, encode};
    jpeg->host_pool = host_pool;
    jpeg_encoders_init(&jpeg->encoders, &jpeg->nv, host_pool);
    if (!nvjpeg_open(&jpeg->nv, device, why_not) || !open_decoders(jpeg, why_not)) {
        destroy(jpeg);
        return false;
    }
    log_info("%s codes JPEG, and decodes with %d engines and its shaders", device->info.id,
             jpeg->engines ? jpeg->nv.engine_count : 0);
    device->jpeg = &jpeg->base;
    return true;
}

void cuda_jpeg_close(struct gpu_device *device)
{
    if (!device->jpeg)
        return;
    (void)cudaSetDevice(cuda_device_of(device)->ordinal);
    destroy(jpeg_of(device->jpeg));
    device->jpeg = NULL;
}
