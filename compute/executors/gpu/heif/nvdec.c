#include "compute/executors/gpu/heif/nvdec.h"

#define FFNV_LOG_FUNC(...)
#define FFNV_DEBUG_LOG_FUNC(...)
#include <ffnvcodec/dynlink_loader.h>

#include "compute/executors/gpu/heif/blank.h"

/* Tiles are converted in rounds, and the engine decodes the next round meanwhile. */
#define ROUND_TILES 3
#define SURFACES (2 * ROUND_TILES)
/* Opening a decoder takes longer than a photo does, but its surfaces are in no pool. */
#define MAX_IDLE_DECODERS 16
#define MAX_IDLE_PIXELS 32000000
#define DRIVER_OUT_OF_MEMORY 2

struct video_decoder {
    struct hevc_format format;
    CUvideodecoder handle;  /* Made once the parser has said how it rounds the sides. */
    unsigned width, height; /* Of its surfaces. */
    struct video_decoder *next_idle;
};

struct nvdec {
    struct gpu_device *device;
    struct buffer_pool *pool;
    CuvidFunctions *api;
    pthread_mutex_t lock;
    struct video_decoder *idle; /* The last used comes first. */
};

/* One stream on its way through the parser, whose callbacks run on the caller's thread. */
struct video_pass {
    const struct nvdec *nvdec;
    struct video_decoder *decoder;
    struct gpu_lane *lane;
    void *cuda_stream;
    const struct deadline *deadline;
    const struct heif_grid *grid;
    const struct gpu_image *image;
    int frames, started, converted;
    bool failed;
    struct error *err;
};

static bool check(const struct video_pass *pass, CUresult status, const char *doing)
{
    return status == CUDA_SUCCESS ||
           fail(pass->err, (int)status == DRIVER_OUT_OF_MEMORY ? ERR_DEVICE_MEMORY : ERR_DEVICE,
                "%s: %s failed in NVDEC, with error %d", pass->lane->device->info.id, doing,
                (int)status);
}

static bool create_decoder(const struct video_pass *pass, const CUVIDEOFORMAT *video)
{
    struct video_decoder *decoder = pass->decoder;
    decoder->width = video->coded_width;
    decoder->height = video->coded_height;
    CUVIDDECODECREATEINFO info = {
        .ulWidth = decoder->width,
        .ulHeight = decoder->height,
        .ulNumDecodeSurfaces = (tcu_ulong)SURFACES,
        .CodecType = cudaVideoCodec_HEVC,
        .ChromaFormat = cudaVideoChromaFormat_420,
        .ulCreationFlags = cudaVideoCreate_PreferCUVID,
        .bitDepthMinus8 = video->bit_depth_luma_minus8,
        .ulMaxWidth = decoder->width,
        .ulMaxHeight = decoder->height,
        .display_area = {.right = (short)decoder->width, .bottom = (short)decoder->height},
        .OutputFormat = video->bit_depth_luma_minus8 ? cudaVideoSurfaceFormat_P016
                                                     : cudaVideoSurfaceFormat_NV12,
        .DeinterlaceMode = cudaVideoDeinterlaceMode_Weave,
        .ulTargetWidth = decoder->width,
        .ulTargetHeight = decoder->height,
        .ulNumOutputSurfaces = ROUND_TILES,
    };
    CUvideodecoder handle = NULL;
    if (!check(pass, pass->nvdec->api->cuvidCreateDecoder(&handle, &info), "opening a decoder"))
        return false;
    decoder->handle = handle;
    return true;
}

static bool is_rounded_from(unsigned side, int exact)
{
    return side >= (unsigned)exact && side <= round_up((size_t)exact, 64);
}

static bool begin_sequence(const struct video_pass *pass, const CUVIDEOFORMAT *video)
{
    const struct video_decoder *decoder = pass->decoder;
    const struct hevc_format *format = &decoder->format;
    bool fits = decoder->handle
                    ? video->coded_width == decoder->width && video->coded_height == decoder->height
                    : is_rounded_from(video->coded_width, format->width) &&
                          is_rounded_from(video->coded_height, format->height);
    if (!fits || video->chroma_format != cudaVideoChromaFormat_420 ||
        video->bit_depth_luma_minus8 + 8 != format->luma_bits ||
        video->bit_depth_chroma_minus8 + 8 != format->chroma_bits)
        return fail(pass->err, ERR_DAMAGED_IMAGE,
                    "NVDEC finds frames of %u x %u and %d bits, not %d x %d and %d",
                    video->coded_width, video->coded_height, video->bit_depth_luma_minus8 + 8,
                    format->width, format->height, format->luma_bits);
    return decoder->handle || create_decoder(pass, video);
}

/* Waits for the engine to finish that tile. `address` stays 0 after a failure. */
static bool map_frame(const struct video_pass *pass, int tile, unsigned long long *address,
                      unsigned *stride)
{
    CUVIDPROCPARAMS how = {.progressive_frame = 1, .output_stream = pass->cuda_stream};
    CUresult status = pass->nvdec->api->cuvidMapVideoFrame(pass->decoder->handle, tile % SURFACES,
                                                           address, stride, &how);
    if (status != CUDA_SUCCESS)
        *address = 0;
    return check(pass, status, "mapping a frame");
}

static bool launch_conversion(const struct video_pass *pass, int tile, unsigned long long address,
                              unsigned stride)
{
    const struct gpu_image *image = pass->image;
    struct heif_placement at = heif_place_tile(pass->grid, tile);
    if (rect_is_empty(at.rect))
        return true;
    struct gpu_buffer frame = {.device = pass->lane->device};
    memcpy(&frame.handle, &address, sizeof frame.handle);
    struct ycbcr_args args = {
        .matrix = pass->grid->matrix,
        .x = at.x,
        .y = at.y,
        .stride = (i32)stride,
        .luma_rows = (i32)pass->decoder->height,
        .spare_bits = 8 * sample_bytes(image->shape.type) - pass->grid->format.luma_bits,
    };
    struct gpu_launch launch = {
        .grid = {GPU_ycbcr, divide_up(at.rect.width, GPU_GROUP_WIDTH),
                 divide_up(at.rect.height, GPU_GROUP_HEIGHT)},
        .buffers = {image->buffer, &frame},
        .frame = {at.rect, {image->shape, .stride = (i32)image->stride}},
        .args = &args,
        .args_size = sizeof args,
    };
    return pass->lane->device->backend->launch(pass->lane, &launch, pass->err);
}

static bool check_undamaged(const struct video_pass *pass, int tile)
{
    CUVIDGETDECODESTATUS report = {0};
    (void)pass->nvdec->api->cuvidGetDecodeStatus(pass->decoder->handle, tile % SURFACES, &report);
    return (report.decodeStatus != cuvidDecodeStatus_Error &&
            report.decodeStatus != cuvidDecodeStatus_Error_Concealed) ||
           fail(pass->err, ERR_DAMAGED_IMAGE, "NVDEC finds tile %d damaged", tile);
}

/* Afterwards nothing reads the round's surfaces, so they may be decoded into again. */
static bool convert_round(struct video_pass *pass)
{
    int first = pass->converted, count = min_int(ROUND_TILES, pass->started - first);
    unsigned long long addresses[ROUND_TILES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        unsigned stride = 0;
        ok = map_frame(pass, first + i, &addresses[i], &stride) &&
             launch_conversion(pass, first + i, addresses[i], stride);
    }
    ok = gpu_settle(pass->lane, ok, pass->err);
    for (int i = 0; i < count && addresses[i]; i++) {
        ok = ok && check_undamaged(pass, first + i);
        CUresult status =
            pass->nvdec->api->cuvidUnmapVideoFrame(pass->decoder->handle, addresses[i]);
        ok = ok && check(pass, status, "unmapping a frame");
    }
    pass->converted += count;
    return ok;
}

static bool start_frame(struct video_pass *pass, const CUVIDPICPARAMS *parsed)
{
    if (!pass->decoder->handle || pass->started == pass->frames)
        return fail(pass->err, ERR_DAMAGED_IMAGE, "NVDEC finds a frame that is no tile");
    if (!deadline_check(pass->deadline, pass->err) ||
        (pass->started - pass->converted == SURFACES && !convert_round(pass)))
        return false;
    /* An IDR picture refers to no other, so we may choose its surface. */
    CUVIDPICPARAMS frame = *parsed;
    frame.CurrPicIdx = pass->started++ % SURFACES;
    for (int i = 0; i < COUNT_OF(frame.CodecSpecific.hevc.RefPicIdx); i++)
        frame.CodecSpecific.hevc.RefPicIdx[i] = -1;
    return check(pass, pass->nvdec->api->cuvidDecodePicture(pass->decoder->handle, &frame),
                 "decoding a frame");
}

/* Returns how many surfaces the parser is to think that it has, or 0. */
static int CUDAAPI on_sequence(void *context, CUVIDEOFORMAT *video)
{
    struct video_pass *pass = context;
    pass->failed = pass->failed || !begin_sequence(pass, video);
    return pass->failed ? 0 : max_int(video->min_num_decode_surfaces, SURFACES);
}

static int CUDAAPI on_frame(void *context, CUVIDPICPARAMS *parsed)
{
    struct video_pass *pass = context;
    pass->failed = pass->failed || !start_frame(pass, parsed);
    return !pass->failed;
}

/* Tiles are taken in the order of decoding instead. */
static int CUDAAPI on_display(void *context, CUVIDPARSERDISPINFO *frame)
{
    return 1;
}

static bool feed(const struct video_pass *pass, CUvideoparser parser, struct bytes stream,
                 tcu_ulong flags)
{
    CUVIDSOURCEDATAPACKET packet = {flags, stream.size, stream.data};
    CUresult status = pass->nvdec->api->cuvidParseVideoData(parser, &packet);
    return !pass->failed && check(pass, status, "parsing");
}

/* A parser remembers parameter sets, so each stream has a new one. */
static bool start_frames(struct video_pass *pass, struct bytes stream, int repeats)
{
    const CuvidFunctions *api = pass->nvdec->api;
    CUVIDPARSERPARAMS how = {
        .CodecType = cudaVideoCodec_HEVC,
        .ulMaxNumDecodeSurfaces = SURFACES,
        .pUserData = pass,
        .pfnSequenceCallback = on_sequence,
        .pfnDecodePicture = on_frame,
        .pfnDisplayPicture = on_display,
    };
    CUvideoparser parser = NULL;
    if (!check(pass, api->cuvidCreateVideoParser(&parser, &how), "opening a parser"))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < repeats; i++)
        ok = feed(pass, parser, stream, 0);
    ok = ok && feed(pass, parser, (struct bytes){0}, CUVID_PKT_ENDOFSTREAM);
    (void)api->cuvidDestroyVideoParser(parser);
    return ok && (pass->started == pass->frames ||
                  fail(pass->err, ERR_DAMAGED_IMAGE, "NVDEC finds %d frames, not %d", pass->started,
                       pass->frames));
}

/*
 * A slice may end before its picture does. Whether or not the engine reports that, the rest of the
 * surface must not show another client's photo.
 */
static bool wipe_surfaces(struct video_pass pass)
{
    pass.frames = min_int(pass.frames, SURFACES);
    struct buffer *blank = hevc_blank_new(&pass.grid->format, pass.nvdec->pool, pass.err);
    bool ok = blank && start_frames(&pass, buffer_bytes(blank), pass.frames);
    buffer_release(blank);
    return ok;
}

static bool decode_tiles(struct video_pass pass, struct bytes stream)
{
    bool ok = start_frames(&pass, stream, 1);
    while (ok && pass.converted < pass.frames)
        ok = convert_round(&pass);
    return ok;
}

/* The device's context must be the calling thread's. */
static void destroy_decoders(const struct nvdec *nvdec, struct video_decoder *first)
{
    for (struct video_decoder *next; first; first = next) {
        next = first->next_idle;
        if (first->handle)
            (void)nvdec->api->cuvidDestroyDecoder(first->handle);
        free(first);
    }
}

static struct video_decoder *take_decoder(struct nvdec *nvdec, const struct hevc_format *format)
{
    pthread_mutex_lock(&nvdec->lock);
    struct video_decoder **link = &nvdec->idle;
    while (*link && memcmp(&(*link)->format, format, sizeof *format) != 0)
        link = &(*link)->next_idle;
    struct video_decoder *decoder = *link;
    if (decoder)
        *link = decoder->next_idle;
    pthread_mutex_unlock(&nvdec->lock);
    if (decoder)
        decoder->next_idle = NULL;
    else if ((decoder = malloc(sizeof *decoder)))
        *decoder = (struct video_decoder){*format};
    return decoder;
}

static int64_t pixels_of(const struct video_decoder *decoder)
{
    return (int64_t)decoder->width * decoder->height;
}

static void keep_decoder(struct nvdec *nvdec, struct video_decoder *decoder)
{
    pthread_mutex_lock(&nvdec->lock);
    decoder->next_idle = nvdec->idle;
    nvdec->idle = decoder;
    struct video_decoder **link = &nvdec->idle;
    int64_t pixels = 0;
    for (int kept = 0; *link && kept < MAX_IDLE_DECODERS; kept++, link = &(*link)->next_idle) {
        pixels += pixels_of(*link);
        if (pixels > MAX_IDLE_PIXELS)
            break;
    }
    struct video_decoder *oldest = *link;
    *link = NULL;
    pthread_mutex_unlock(&nvdec->lock);
    destroy_decoders(nvdec, oldest);
}

bool nvdec_decode(struct nvdec *nvdec, struct gpu_lane *lane, const struct heif_grid *grid,
                  struct bytes stream, const struct deadline *deadline, struct gpu_image *image,
                  struct error *err)
{
    struct video_pass pass = {nvdec,        .lane = lane,   .deadline = deadline,
                              .grid = grid, .image = image, .frames = heif_tile_count(grid),
                              .err = err};
    struct shape shape = heif_grid_shape(grid);
    *image = (struct gpu_image){0};
    if (!lane->device->backend->cuda_stream(lane, &pass.cuda_stream, err))
        return false;
    pass.decoder = take_decoder(nvdec, &grid->format);
    if (!pass.decoder)
        return fail_no_memory(err);
    bool ok = gpu_image_new(image, lane->device, shape, shape_rect(shape), err) &&
              wipe_surfaces(pass) && decode_tiles(pass, stream);
    if (ok && pixels_of(pass.decoder) <= MAX_IDLE_PIXELS)
        keep_decoder(nvdec, pass.decoder);
    else
        destroy_decoders(nvdec, pass.decoder);
    if (!ok)
        gpu_image_release(image);
    return ok;
}

struct nvdec *nvdec_open(struct gpu_device *device, struct buffer_pool *pool, struct error *err)
{
    struct nvdec *nvdec = malloc(sizeof *nvdec);
    if (!nvdec) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *nvdec = (struct nvdec){device, pool};
    if (cuvid_load_functions(&nvdec->api, NULL) < 0) {
        set_error(err, ERR_DEVICE,
                  "the driver's libnvcuvid.so.1 cannot be loaded; a container needs the driver "
                  "capability video");
        free(nvdec);
        return NULL;
    }
    pthread_mutex_init(&nvdec->lock, NULL);
    return nvdec;
}

void nvdec_close(struct nvdec *nvdec)
{
    /* Opening a lane selects the device. If that is lost, the driver only refuses the calls. */
    const struct gpu_backend *backend = nvdec->device->backend;
    struct error ignored;
    struct gpu_lane *lane = nvdec->idle ? backend->open_lane(nvdec->device, false, &ignored) : NULL;
    destroy_decoders(nvdec, nvdec->idle);
    if (lane)
        backend->close_lane(lane);
    cuvid_free_functions(&nvdec->api);
    pthread_mutex_destroy(&nvdec->lock);
    free(nvdec);
}
