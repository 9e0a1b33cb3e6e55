#include "tests/nvdec/mock.h"

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>
#include <libde265/de265.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SURFACES 32
#define PARSER_SURFACES 20
#define STALE_BYTE 0x40

tcuvidCreateDecoder cuvidCreateDecoder;
tcuvidDestroyDecoder cuvidDestroyDecoder;
tcuvidDecodePicture cuvidDecodePicture;
tcuvidGetDecodeStatus cuvidGetDecodeStatus;
tcuvidMapVideoFrame64 cuvidMapVideoFrame64;
tcuvidUnmapVideoFrame64 cuvidUnmapVideoFrame64;
tcuvidCreateVideoParser cuvidCreateVideoParser;
tcuvidParseVideoData cuvidParseVideoData;
tcuvidDestroyVideoParser cuvidDestroyVideoParser;

struct nvcuvid_mock nvcuvid_mock;

struct decoder {
    CUVIDDECODECREATEINFO info;
    size_t stride, size, mapped;
    struct surface {
        uint8_t *samples;
        void *copy; /* While it is mapped. */
        unsigned long long address;
    } surfaces[MAX_SURFACES];
};

struct parser {
    CUVIDPARSERPARAMS how;
    de265_decoder_context *decoder;
    int frames;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The loader wants these too. */
static void never_called(void)
{
    abort();
}

#define UNUSED(name) void cuvid##name(void) __attribute__((alias("never_called")))
UNUSED(ReconfigureDecoder);
UNUSED(CtxLockCreate);
UNUSED(CtxLockDestroy);
UNUSED(CtxLock);
UNUSED(CtxUnlock);
UNUSED(CreateVideoSource);
UNUSED(CreateVideoSourceW);
UNUSED(DestroyVideoSource);
UNUSED(SetVideoSourceState);
UNUSED(GetVideoSourceState);
UNUSED(GetSourceVideoFormat);
UNUSED(GetSourceAudioFormat);

CUresult cuvidCreateDecoder(CUvideodecoder *handle, CUVIDDECODECREATEINFO *info)
{
    if (nvcuvid_mock.fault == FAULT_NO_DECODER)
        return CUDA_ERROR_UNKNOWN;
    bool is_deep = info->OutputFormat == cudaVideoSurfaceFormat_P016;
    struct decoder *decoder = calloc(1, sizeof *decoder);
    require(decoder && is_deep == (info->bitDepthMinus8 > 0) &&
            info->ulNumDecodeSurfaces <= MAX_SURFACES && info->ulTargetWidth == info->ulWidth &&
            info->ulTargetHeight == info->ulHeight);
    decoder->info = *info;
    decoder->stride = ((info->ulWidth << is_deep) + 511) / 512 * 512;
    decoder->size = decoder->stride * info->ulHeight * 3 / 2;
    for (size_t i = 0; i < info->ulNumDecodeSurfaces; i++) {
        decoder->surfaces[i].samples = malloc(decoder->size);
        require(decoder->surfaces[i].samples);
        memset(decoder->surfaces[i].samples, STALE_BYTE, decoder->size);
    }
    nvcuvid_mock.created++;
    *handle = decoder;
    return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle)
{
    struct decoder *decoder = handle;
    require(!decoder->mapped);
    for (int i = 0; i < MAX_SURFACES; i++)
        free(decoder->surfaces[i].samples);
    free(decoder);
    nvcuvid_mock.destroyed++;
    return CUDA_SUCCESS;
}

static struct surface *surface_at(struct decoder *decoder, int index)
{
    require(index >= 0 && (size_t)index < decoder->info.ulNumDecodeSurfaces);
    return &decoder->surfaces[index];
}

static void write_plane(const struct decoder *decoder, uint8_t *surface,
                        const struct de265_image *image, int plane, int rows)
{
    int stride, bits = de265_get_bits_per_pixel(image, plane);
    const uint8_t *from = de265_get_image_plane(image, plane, &stride);
    uint8_t *to = surface + (plane ? decoder->stride * decoder->info.ulHeight : 0);
    for (int y = 0; y < rows; y++, from += stride, to += decoder->stride) {
        for (int x = 0, width = de265_get_image_width(image, plane); x < width; x++) {
            int index = plane ? 2 * x + plane - 1 : x;
            if (bits > 8)
                ((uint16_t *)to)[index] = (uint16_t)(((const uint16_t *)from)[x] << (16 - bits));
            else
                to[index] = from[x];
        }
    }
}

/* The parser below has done the decoding, and passes its image in place of the bits. */
CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS *frame)
{
    const struct de265_image *image = (const struct de265_image *)frame->pBitstreamData;
    struct surface *surface = surface_at(handle, frame->CurrPicIdx);
    require(!surface->copy);
    int stride;
    const uint8_t *luma = de265_get_image_plane(image, 0, &stride);
    bool has_detail = memcmp(luma, luma + 2, (size_t)de265_get_image_width(image, 0) - 2) != 0;
    int shift = nvcuvid_mock.fault == FAULT_SILENT_HALF && has_detail;
    for (int i = 0; i < 3; i++)
        write_plane(handle, surface->samples, image, i, de265_get_image_height(image, i) >> shift);
    return CUDA_SUCCESS;
}

CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *report)
{
    require(surface_at(handle, index)->copy);
    report->decodeStatus = nvcuvid_mock.fault == FAULT_REPORTED && index == 1
                               ? cuvidDecodeStatus_Error_Concealed
                               : cuvidDecodeStatus_Success;
    return CUDA_SUCCESS;
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *address,
                              unsigned *stride, CUVIDPROCPARAMS *how)
{
    struct decoder *decoder = handle;
    struct surface *surface = surface_at(decoder, index);
    if (nvcuvid_mock.fault == FAULT_NO_MAP && index == 1)
        return CUDA_ERROR_UNKNOWN;
    require(!surface->copy && how->progressive_frame &&
            ++decoder->mapped <= decoder->info.ulNumOutputSurfaces);
    void *memory;
    surface->copy =
        nvcuvid_mock.upload(how->output_stream, surface->samples, decoder->size, &memory);
    *address = surface->address = (uintptr_t)memory;
    *stride = (unsigned)decoder->stride;
    return CUDA_SUCCESS;
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long address)
{
    struct decoder *decoder = handle;
    int index = 0;
    while (!surface_at(decoder, index)->copy || decoder->surfaces[index].address != address)
        index++;
    nvcuvid_mock.release(decoder->surfaces[index].copy);
    decoder->surfaces[index].copy = NULL;
    decoder->mapped--;
    return CUDA_SUCCESS;
}

CUresult cuvidCreateVideoParser(CUvideoparser *handle, CUVIDPARSERPARAMS *how)
{
    struct parser *parser = malloc(sizeof *parser);
    require(parser && how->CodecType == cudaVideoCodec_HEVC);
    *parser = (struct parser){*how, de265_new_decoder()};
    *handle = parser;
    return CUDA_SUCCESS;
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle)
{
    struct parser *parser = handle;
    de265_free_decoder(parser->decoder);
    free(parser);
    return CUDA_SUCCESS;
}

static bool deliver(struct parser *parser, const struct de265_image *image)
{
    CUVIDEOFORMAT video = {
        .bit_depth_luma_minus8 = (unsigned char)(de265_get_bits_per_pixel(image, 0) - 8),
        .bit_depth_chroma_minus8 = (unsigned char)(de265_get_bits_per_pixel(image, 1) - 8),
        .min_num_decode_surfaces = PARSER_SURFACES,
        .coded_width = (unsigned)(de265_get_image_width(image, 0) + 63) / 64 * 64,
        .coded_height = (unsigned)(de265_get_image_height(image, 0) + 63) / 64 * 64,
        .chroma_format = (cudaVideoChromaFormat)de265_get_chroma_format(image),
    };
    CUVIDPICPARAMS frame = {.CurrPicIdx = PARSER_SURFACES - 1,
                            .pBitstreamData = (const unsigned char *)image};
    int number = parser->frames++;
    return (number || parser->how.pfnSequenceCallback(parser->how.pUserData, &video)) &&
           ((nvcuvid_mock.fault == FAULT_LOST_FRAME && number == 1) ||
            parser->how.pfnDecodePicture(parser->how.pUserData, &frame));
}

/* Like the real one, it holds the last picture back until the stream ends. */
CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET *packet)
{
    struct parser *parser = handle;
    if (packet->payload_size)
        de265_push_data(parser->decoder, packet->payload, (int)packet->payload_size, 0, NULL);
    if (packet->flags & CUVID_PKT_ENDOFSTREAM)
        de265_flush_data(parser->decoder);
    for (int more = 1; more && de265_decode(parser->decoder, &more) == DE265_OK;) {
        for (const struct de265_image *image; (image = de265_peek_next_picture(parser->decoder));
             de265_release_next_picture(parser->decoder))
            if (de265_get_warning(parser->decoder) != DE265_OK || !deliver(parser, image))
                return CUDA_ERROR_UNKNOWN;
    }
    return CUDA_SUCCESS;
}
