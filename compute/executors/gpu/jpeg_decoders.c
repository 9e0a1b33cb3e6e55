#include "compute/executors/gpu/jpeg_decoders.h"

#include "compute/base/log.h"
#include "compute/executors/gpu/jpeg_layout.h"
#include "compute/executors/gpu/jpeg_shaders.h"
#include "compute/executors/gpu/jpeg_trial.h"

#define PREPARE_SECONDS_PER_BYTE 0.4e-9

static struct jpeg_decoders *decoders_of(struct gpu_jpeg *jpeg)
{
    return CONTAINER_OF(jpeg, struct jpeg_decoders, base);
}

static bool can_decode(struct gpu_jpeg *jpeg, struct file file, const struct header *header)
{
    (void)jpeg;
    struct jpeg_layout layout;
    return header->codec == &codec_jpeg && jpeg_layout_read(file.bytes, &layout);
}

struct choice {
    struct decode_queue *queue;
    double seconds;
};

static struct choice quickest(const struct jpeg_decoders *decoders, struct shape shape, size_t size)
{
    struct choice shaders = {decoders->shaders,
                             decode_queue_seconds(decoders->shaders, shape, size)};
    if (!decoders->engines)
        return shaders;
    struct choice engines = {decoders->engines,
                             decode_queue_seconds(decoders->engines, shape, size)};
    return engines.seconds < shaders.seconds ? engines : shaders;
}

static double decode_seconds(struct gpu_jpeg *jpeg, struct file file, const struct header *header)
{
    return PREPARE_SECONDS_PER_BYTE * (double)file.bytes.size +
           quickest(decoders_of(jpeg), header->shape, file.bytes.size).seconds;
}

static void start_decode(struct gpu_jpeg *jpeg, struct gpu_decode *decode)
{
    const struct jpeg_decoders *decoders = decoders_of(jpeg);
    if (decode_prepare(decode, decoders->host_pool))
        decode_queue_add(quickest(decoders, decode->header->shape, decode->picture.size).queue,
                         decode);
    else
        decode->done(decode);
}

static struct decode_queue *open_tried(const struct jpeg_decoders *decoders,
                                       struct decoder_kind kind, struct error *err)
{
    kind.host_pool = decoders->host_pool;
    kind.screen = jpeg_screen;
    struct decode_queue *queue = decode_queue_open(&kind, err);
    if (queue && jpeg_try_decoder(&kind, queue, err))
        return queue;
    decode_queue_close(queue);
    return NULL;
}

void jpeg_decoders_open(struct jpeg_decoders *decoders, struct gpu_device *device,
                        struct buffer_pool *host_pool)
{
    struct error err;
    *decoders = (struct jpeg_decoders){{can_decode, decode_seconds, start_decode}, host_pool};
    decoders->shaders = open_tried(decoders, shader_decoder(device), &err);
    if (decoders->shaders)
        device->jpeg = &decoders->base;
    else
        log_warning("%s leaves JPEG coding to the CPU, which is much slower: %s", device->info.id,
                    err.detail);
}

bool jpeg_decoders_add_engines(struct jpeg_decoders *decoders, struct decoder_kind engines,
                               struct error *err)
{
    decoders->engines = open_tried(decoders, engines, err);
    return decoders->engines;
}

void jpeg_decoders_close(struct jpeg_decoders *decoders)
{
    decode_queue_close(decoders->engines);
    decode_queue_close(decoders->shaders);
}
