#include "compute/executors/cuda/jpeg_encoder.h"

#include <stdlib.h>
#include <string.h>

#include "compute/codecs/jpeg_markers.h"

struct jpeg_encoder {
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t params;
    int quality, channels; /* What `params` holds. */
    struct jpeg_encoder *next;
};

void jpeg_encoders_init(struct jpeg_encoders *encoders, const struct nvjpeg *nv,
                        struct buffer_pool *host_pool)
{
    *encoders = (struct jpeg_encoders){nv, host_pool};
    pthread_mutex_init(&encoders->lock, NULL);
}

static void destroy(const struct nvjpeg *nv, struct jpeg_encoder *encoder)
{
    if (cuda_is_lost(nv->device))
        *encoder = (struct jpeg_encoder){0};
    if (encoder->params)
        nv->EncoderParamsDestroy(encoder->params);
    if (encoder->state)
        nv->EncoderStateDestroy(encoder->state);
    free(encoder);
}

void jpeg_encoders_destroy(struct jpeg_encoders *encoders)
{
    while (encoders->idle) {
        struct jpeg_encoder *encoder = encoders->idle;
        encoders->idle = encoder->next;
        destroy(encoders->nv, encoder);
    }
    pthread_mutex_destroy(&encoders->lock);
}

/* A new one is empty until its first use. NULL when out of memory. */
static struct jpeg_encoder *borrow(struct jpeg_encoders *encoders)
{
    pthread_mutex_lock(&encoders->lock);
    struct jpeg_encoder *encoder = encoders->idle;
    if (encoder)
        encoders->idle = encoder->next;
    pthread_mutex_unlock(&encoders->lock);
    return encoder ? encoder : calloc(1, sizeof *encoder);
}

static void give_back(struct jpeg_encoders *encoders, struct jpeg_encoder *encoder)
{
    pthread_mutex_lock(&encoders->lock);
    encoder->next = encoders->idle;
    encoders->idle = encoder;
    pthread_mutex_unlock(&encoders->lock);
}

/* The same sampling as on the CPU. */
static nvjpegStatus_t set_up(const struct nvjpeg *nv, struct jpeg_encoder *encoder, int channels,
                             int quality, cudaStream_t stream)
{
    nvjpegStatus_t status = NVJPEG_STATUS_SUCCESS;
    if (!encoder->state)
        status = nv->EncoderStateCreate(nv->handle, &encoder->state, stream);
    if (!status && !encoder->params)
        status = nv->EncoderParamsCreate(nv->handle, &encoder->params, stream);
    if (!status && encoder->channels != channels)
        status = nv->EncoderParamsSetSamplingFactors(
            encoder->params, has_color(channels) ? NVJPEG_CSS_420 : NVJPEG_CSS_GRAY, stream);
    if (!status && encoder->quality != quality)
        status = nv->EncoderParamsSetQuality(encoder->params, quality, stream);
    encoder->channels = channels;
    encoder->quality = quality;
    return status;
}

static bool compress(const struct nvjpeg *nv, struct jpeg_encoder *encoder,
                     const struct gpu_image *image, int quality, cudaStream_t stream,
                     struct error *err)
{
    nvjpegImage_t source = nvjpeg_image(image);
    int width = image->rect.width;
    int height = image->rect.height;
    nvjpegStatus_t status = set_up(nv, encoder, image->shape.channels, quality, stream);
    if (!status && has_color(image->shape.channels))
        status = nv->EncodeImage(nv->handle, encoder->state, encoder->params, &source,
                                 NVJPEG_INPUT_RGBI, width, height, stream);
    else if (!status)
        status = nv->EncodeYUV(nv->handle, encoder->state, encoder->params, &source,
                               NVJPEG_CSS_GRAY, width, height, stream);
    return nvjpeg_finish(nv, status, stream, "encoding a JPEG", err);
}

/* The file lies `gap` bytes after `to`. Moves its head there, and fills the gap behind that. */
static void insert_profile(uint8_t *to, size_t gap, struct bytes profile)
{
    const uint8_t *file = to + gap;
    size_t head = file[3] == MARKER_APP0 ? 4 + (size_t)(file[4] << 8 | file[5]) : 2;
    memmove(to, file, head);
    jpeg_write_profile_segments(to + head, profile);
}

static bool fetch(const struct jpeg_encoders *encoders, struct jpeg_encoder *encoder,
                  struct bytes profile, cudaStream_t stream, struct file *file, struct error *err)
{
    const struct nvjpeg *nv = encoders->nv;
    size_t size = 0;
    if (!nvjpeg_check(nv,
                      nv->EncodeRetrieveBitstream(nv->handle, encoder->state, NULL, &size, stream),
                      "measuring a JPEG", err))
        return false;
    size_t gap = jpeg_profile_segments_size(profile);
    struct buffer *buffer = buffer_new(encoders->host_pool, gap + size, err);
    if (!buffer)
        return false;
    cuda_pin(buffer);
    nvjpegStatus_t status =
        nv->EncodeRetrieveBitstream(nv->handle, encoder->state, buffer->data + gap, &size, stream);
    if (!nvjpeg_finish(nv, status, stream, "fetching a JPEG", err)) {
        buffer_release(buffer);
        return false;
    }
    buffer->size = gap + size;
    if (gap)
        insert_profile(buffer->data, gap, profile);
    *file = (struct file){buffer_bytes(buffer), buffer};
    return true;
}

bool jpeg_encoders_encode(struct jpeg_encoders *encoders, struct gpu_lane *lane,
                          const struct gpu_image *image, const struct encode_options *options,
                          struct file *file, struct error *err)
{
    if (!cuda_select(lane->device, err))
        return false;
    struct jpeg_encoder *encoder = borrow(encoders);
    if (!encoder)
        return fail_no_memory(err);
    cudaStream_t stream = cuda_lane_of(lane)->stream;
    bool ok = compress(encoders->nv, encoder, image, options->quality, stream, err) &&
              fetch(encoders, encoder, options->profile, stream, file, err);
    if (ok && (int64_t)image->rect.width * image->rect.height <= GPU_JPEG_RARE_PIXELS)
        give_back(encoders, encoder);
    else
        destroy(encoders->nv, encoder);
    return ok;
}
