/* Decoding with the Huffman stage on the card's shaders. */
#include <stdlib.h>

#include "compute/executors/cuda/jpeg_decoders.h"

struct decoder {
    struct nvjpeg *nv;
    nvjpegJpegDecoder_t method;
    nvjpegJpegState_t state;
    nvjpegJpegStream_t parsed;
    nvjpegDecodeParams_t params;
    nvjpegBufferPinned_t host_memory;
    nvjpegBufferDevice_t device_memory;
};

static void close_decoder(void *opaque)
{
    struct decoder *decoder = opaque;
    const struct nvjpeg *nv = decoder->nv;
    if (cuda_is_lost(nv->device))
        *decoder = (struct decoder){0};
    if (decoder->state)
        nv->JpegStateDestroy(decoder->state);
    if (decoder->method)
        nv->DecoderDestroy(decoder->method);
    if (decoder->parsed)
        nv->JpegStreamDestroy(decoder->parsed);
    if (decoder->params)
        nv->DecodeParamsDestroy(decoder->params);
    if (decoder->host_memory)
        nv->BufferPinnedDestroy(decoder->host_memory);
    if (decoder->device_memory)
        nv->BufferDeviceDestroy(decoder->device_memory);
    free(decoder);
}

static nvjpegStatus_t create_parts(struct decoder *decoder)
{
    struct nvjpeg *nv = decoder->nv;
    nvjpegStatus_t status =
        nv->DecoderCreate(nv->handle, NVJPEG_BACKEND_GPU_HYBRID, &decoder->method);
    if (!status)
        status = nv->DecoderStateCreate(nv->handle, decoder->method, &decoder->state);
    if (!status)
        status = nv->JpegStreamCreate(nv->handle, &decoder->parsed);
    if (!status)
        status = nv->DecodeParamsCreate(nv->handle, &decoder->params);
    if (!status)
        status = nv->BufferPinnedCreate(nv->handle, &nv->host_allocator, &decoder->host_memory);
    if (!status)
        status = nv->BufferDeviceCreate(nv->handle, &nv->device_allocator, &decoder->device_memory);
    if (!status)
        status = nv->StateAttachPinnedBuffer(decoder->state, decoder->host_memory);
    if (!status)
        status = nv->StateAttachDeviceBuffer(decoder->state, decoder->device_memory);
    return status;
}

static void *open_decoder(void *context, struct error *err)
{
    struct nvjpeg *nv = context;
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        (void)fail_no_memory(err);
        return NULL;
    }
    decoder->nv = nv;
    if (nvjpeg_check(nv, create_parts(decoder), "setting up a JPEG decoder", err))
        return decoder;
    close_decoder(decoder);
    return NULL;
}

static bool decode(void *opaque, struct gpu_lane *lane, struct gpu_decode *const *batch, int count,
                   struct error *err)
{
    (void)count;
    struct decoder *decoder = opaque;
    const struct nvjpeg *nv = decoder->nv;
    cudaStream_t stream = cuda_lane_of(lane)->stream;
    struct bytes file = batch[0]->picture;
    nvjpegImage_t image = nvjpeg_image(&batch[0]->image);
    nvjpegStatus_t status =
        nv->DecodeParamsSetOutputFormat(decoder->params, nvjpeg_output_format(&batch[0]->image));
    if (!status)
        status = nv->JpegStreamParse(nv->handle, file.data, file.size, 0, 0, decoder->parsed);
    if (!status)
        status = nv->DecodeJpegHost(nv->handle, decoder->method, decoder->state, decoder->params,
                                    decoder->parsed);
    if (!status)
        status = nv->DecodeJpegTransferToDevice(nv->handle, decoder->method, decoder->state,
                                                decoder->parsed, stream);
    if (!status)
        status = nv->DecodeJpegDevice(nv->handle, decoder->method, decoder->state, &image, stream);
    return nvjpeg_finish(nv, status, stream, "decoding a JPEG", err);
}

struct decoder_kind shader_decoder(struct nvjpeg *nv, int threads)
{
    return (struct decoder_kind){
        .device = nv->device,
        .context = nv,
        .batch_size = 1,
        .threads = threads,
        .fixed_seconds = 2.3e-3,
        .pixel_seconds = 0.5e-9,
        .byte_seconds = 5e-9,
        .open = open_decoder,
        .close = close_decoder,
        .decode = decode,
    };
}
