#include "compute/executors/gpu/coders.h"

#include <ctype.h>

#include "compute/base/log.h"
#include "compute/executors/gpu/decode_queue.h"

static bool open_coder(struct gpu_coder *coder, struct gpu_lane *lane, struct error *err)
{
    const struct gpu_codec *codec = coder->codec;
    if (codec->open) {
        coder->state = codec->open(lane->device, coder->host_pool, err);
        if (!coder->state)
            return false;
    }
    if (!codec->selftest(lane, coder->host_pool, err))
        return false;
    if (codec->decode)
        coder->queue = decode_queue_open(lane->device, coder->host_pool, codec->decode, err);
    return coder->queue || !codec->decode;
}

static void close_coder(const struct gpu_coder *coder)
{
    decode_queue_close(coder->queue);
    if (coder->state)
        coder->codec->close(coder->state);
}

static void warn_of_failure(const struct gpu_device *device, const struct codec *format,
                            const struct error *err)
{
    char name[16] = "";
    for (size_t i = 0; format->name[i] && i < sizeof name - 1; i++)
        name[i] = (char)toupper((unsigned char)format->name[i]);
    log_warning("%s leaves %s coding to the CPU, which is much slower: %s", device->info.id, name,
                err->detail);
}

void gpu_coders_open(struct gpu_coders *coders, struct gpu_lane *lane,
                     struct buffer_pool *host_pool, bool may_use_nvdec)
{
    bool has_nvdec = may_use_nvdec && lane->device->backend->cuda_stream;
    for (const struct gpu_codec *const *codec = gpu_codecs; *codec; codec++) {
        if ((*codec)->needs_nvdec && !has_nvdec)
            continue;
        struct gpu_coder coder = {*codec, host_pool};
        struct error err;
        if (open_coder(&coder, lane, &err)) {
            coders->items[coders->count++] = coder;
        } else {
            warn_of_failure(lane->device, coder.codec->format, &err);
            close_coder(&coder);
        }
    }
}

void gpu_coders_close(struct gpu_coders *coders)
{
    while (coders->count)
        close_coder(&coders->items[--coders->count]);
}

const struct gpu_coder *gpu_find_decoder(const struct gpu_coders *coders, struct file file,
                                         const struct image_header *header)
{
    for (int i = 0; i < coders->count; i++) {
        const struct gpu_codec *codec = coders->items[i].codec;
        if (codec->format == header->codec && codec->decode && codec->can_decode(file, header))
            return &coders->items[i];
    }
    return NULL;
}

const struct gpu_coder *gpu_find_encoder(const struct gpu_coders *coders,
                                         const struct codec *format, struct shape shape,
                                         const struct encode_options *options)
{
    for (int i = 0; i < coders->count; i++) {
        const struct gpu_codec *codec = coders->items[i].codec;
        if (codec->format == format && codec->encode && codec->can_encode(shape, options))
            return &coders->items[i];
    }
    return NULL;
}

double gpu_decode_seconds(const struct gpu_coder *coder, struct file file,
                          const struct image_header *header)
{
    return decode_queue_wait(coder->queue) + coder->codec->decode_seconds(file, header);
}

bool gpu_decode_prepare(const struct gpu_coder *coder, struct gpu_decode *decode)
{
    decode->state = coder->state;
    decode->modelled_seconds = coder->codec->decode_seconds(decode->file, decode->header);
    return coder->codec->prepare(decode, coder->host_pool);
}

void gpu_decode_start(const struct gpu_coder *coder, struct gpu_decode *decode)
{
    decode_queue_add(coder->queue, decode);
}
