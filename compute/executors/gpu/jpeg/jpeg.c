/* Puts a device's JPEG decoder and encoder behind struct gpu_jpeg. */
#include "compute/executors/gpu/jpeg/jpeg.h"

#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/executors/gpu/decode_queue.h"
#include "compute/executors/gpu/jpeg/decoder.h"
#include "compute/executors/gpu/jpeg/encoder.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "compute/executors/gpu/jpeg/trial.h"

#define PREPARE_SECONDS_PER_BYTE 0.3e-9

struct coder {
    struct gpu_jpeg base;
    struct buffer_pool *host_pool;
    struct decode_queue *queue;
};

static struct coder *coder_of(struct gpu_jpeg *jpeg)
{
    return CONTAINER_OF(jpeg, struct coder, base);
}

static bool can_decode(struct gpu_jpeg *jpeg, struct file file, const struct image_header *header)
{
    (void)jpeg;
    struct jpeg_layout layout;
    return header->codec == &codec_jpeg && jpeg_layout_read(file.bytes, &layout);
}

static double decode_seconds(struct gpu_jpeg *jpeg, struct file file,
                             const struct image_header *header)
{
    return PREPARE_SECONDS_PER_BYTE * (double)file.bytes.size +
           decode_queue_seconds(coder_of(jpeg)->queue, header->shape, file.bytes.size);
}

static void start_decode(struct gpu_jpeg *jpeg, struct gpu_decode *decode)
{
    if (jpeg_prepare(decode, coder_of(jpeg)->host_pool))
        decode_queue_add(coder_of(jpeg)->queue, decode);
    else
        decode->done(decode);
}

static bool encode(struct gpu_jpeg *jpeg, struct gpu_lane *lane, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err)
{
    return jpeg_encode_on_device(lane, coder_of(jpeg)->host_pool, image, options, file, err);
}

static bool open_coder(struct gpu_device *device, struct buffer_pool *host_pool, struct error *err)
{
    struct coder *coder = malloc(sizeof *coder);
    if (!coder)
        return fail_no_memory(err);
    *coder = (struct coder){{can_decode, decode_seconds, start_decode, encode},
                            host_pool,
                            decode_queue_open(device, host_pool, jpeg_decode_on_device, err)};
    device->jpeg = &coder->base;
    return coder->queue && jpeg_trial(device, host_pool, err);
}

void gpu_jpeg_open(struct gpu_device *device, struct buffer_pool *host_pool)
{
    struct error err;
    if (open_coder(device, host_pool, &err))
        return;
    gpu_jpeg_close(device);
    log_warning("%s leaves JPEG coding to the CPU, which is much slower: %s", device->info.id,
                err.detail);
}

void gpu_jpeg_close(struct gpu_device *device)
{
    if (!device->jpeg)
        return;
    decode_queue_close(coder_of(device->jpeg)->queue);
    free(coder_of(device->jpeg));
    device->jpeg = NULL;
}
