#include "compute/executors/cuda/jpeg_engines.h"

#include <stdlib.h>

struct decoder {
    const struct nvjpeg *nv;
    nvjpegJpegState_t state;
    int count; /* What the state is set up for. */
    nvjpegOutputFormat_t format;
};

static void close_decoder(void *opaque)
{
    struct decoder *decoder = opaque;
    if (decoder->state && !cuda_is_lost(decoder->nv->device))
        decoder->nv->JpegStateDestroy(decoder->state);
    free(decoder);
}

static void *open_decoder(void *context, struct error *err)
{
    const struct nvjpeg *nv = context;
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        (void)fail_no_memory(err);
        return NULL;
    }
    decoder->nv = nv;
    if (nvjpeg_check(nv, nv->JpegStateCreate(nv->hardware, &decoder->state),
                     "setting up a JPEG decoder", err))
        return decoder;
    close_decoder(decoder);
    return NULL;
}

static bool decode(void *opaque, struct gpu_lane *lane, const struct screening *screening,
                   struct gpu_decode *const *batch, int count, struct error *err)
{
    (void)screening;
    struct decoder *decoder = opaque;
    const struct nvjpeg *nv = decoder->nv;
    cudaStream_t stream = cuda_lane_of(lane)->stream;
    const unsigned char *files[MAX_DECODE_BATCH];
    size_t sizes[MAX_DECODE_BATCH];
    nvjpegImage_t images[MAX_DECODE_BATCH];
    for (int i = 0; i < count; i++) {
        files[i] = batch[i]->picture.data;
        sizes[i] = batch[i]->picture.size;
        images[i] = nvjpeg_image(&batch[i]->image);
    }
    nvjpegOutputFormat_t format = nvjpeg_output_format(&batch[0]->image);
    nvjpegStatus_t status = NVJPEG_STATUS_SUCCESS;
    if (count != decoder->count || format != decoder->format)
        status = nv->DecodeBatchedInitialize(nv->hardware, decoder->state, count, 1, format);
    decoder->count = count;
    decoder->format = format;
    if (!status)
        status = nv->DecodeBatched(nv->hardware, decoder->state, files, sizes, images, stream);
    return nvjpeg_finish(nv, status, stream, "decoding a JPEG", err);
}

struct decoder_kind engine_decoder(struct nvjpeg *nv)
{
    return (struct decoder_kind){
        .device = nv->device,
        .context = nv,
        .batch_size = min_int(nv->engine_count, MAX_DECODE_BATCH),
        .max_side = 16384,
        .tolerance = 3,
        .threads = 3, /* Two batches keep the engines busy while a third is screened. */
        .batches_take_turns = true,
        .fixed_seconds = 0.5e-3,
        .pixel_seconds = 0.4e-9,
        .byte_seconds = 1.3e-9,
        .open = open_decoder,
        .close = close_decoder,
        .decode = decode,
    };
}
