/* bench_npp CASE... prints the median seconds of NPP's way to do each, timed as bench_kernels is.
 */
#include <cuda_runtime_api.h>
#include <math.h>
#include <nppi.h>
#include <stdbool.h>
#include <string.h>

#include "bench/kernels/timing.h"

#define GAUSSIAN_TAPS 19
#define MAX_RADIUS 7
/* A slow case is repeated for no longer than this, but at least three times. */
#define ENOUGH_SECONDS 0.2
/* Every image has this stride, which NPP is fastest with, and room for f32 or RGBA. */
#define STRIDE(bytes) ((WIDTH * (bytes) + 511) / 512 * 512)
#define IMAGE_BYTES ((size_t)STRIDE(4) * HEIGHT)

struct images {
    Npp8u *grey, *rgb, *rgba, *out;
};

struct peer {
    NppStreamContext context;
    struct images copies[COPIES];
    Npp32f *gaussian;
    Npp8u *discs[MAX_RADIUS + 1]; /* Masks, by radius. */
    Npp8u *scratch;
};

static void check(cudaError_t status)
{
    must(status == cudaSuccess, cudaGetErrorString(status));
}

static void *allocate(size_t bytes)
{
    void *memory;
    check(cudaMalloc(&memory, bytes));
    return memory;
}

static Npp8u *upload(const unsigned char *rgba, int channels)
{
    unsigned char *packed = malloc(PIXELS * channels);
    must(packed != NULL, "out of memory");
    take_channels(packed, rgba, channels);
    Npp8u *image = allocate(IMAGE_BYTES);
    size_t row = (size_t)WIDTH * channels;
    check(cudaMemcpy2D(image, STRIDE(channels), packed, row, row, HEIGHT, cudaMemcpyHostToDevice));
    free(packed);
    return image;
}

/*
 * `name` is median, square or disc, then RADIUSxCHANNELS. NPP is spared the picture's border, but
 * for small medians, where its function with a border is the faster one.
 */
static NppStatus run_window(const struct peer *peer, const char *name, struct images images)
{
    char *end;
    int radius = (int)strtol(strpbrk(name, "1234567"), &end, 10), channels = end[1] - '0';
    bool grey = channels == 1;
    int stride = STRIDE(channels);
    const Npp8u *first = grey ? images.grey : images.rgb;
    const Npp8u *in = first + (size_t)radius * (stride + channels);
    NppiSize size = {WIDTH - 2 * radius, HEIGHT - 2 * radius};
    NppiSize window = {2 * radius + 1, 2 * radius + 1};
    NppiPoint centre = {radius, radius};
    NppiSize whole = {WIDTH, HEIGHT};
    if (name[0] == 'm' && radius <= 2)
        return (grey ? nppiFilterMedianBorder_8u_C1R_Ctx : nppiFilterMedianBorder_8u_C3R_Ctx)(
            first, stride, whole, (NppiPoint){0, 0}, images.out, stride, whole, window, centre,
            peer->scratch, NPP_BORDER_REPLICATE, peer->context);
    if (name[0] == 'm')
        return (grey ? nppiFilterMedian_8u_C1R_Ctx : nppiFilterMedian_8u_C3R_Ctx)(
            in, stride, images.out, stride, size, window, centre, peer->scratch, peer->context);
    if (name[0] == 'd')
        return (grey ? nppiErode_8u_C1R_Ctx : nppiErode_8u_C3R_Ctx)(in, stride, images.out, stride,
                                                                    size, peer->discs[radius],
                                                                    window, centre, peer->context);
    if (radius == 1 && name[0] == 's')
        return (grey ? nppiErode3x3_8u_C1R_Ctx : nppiErode3x3_8u_C3R_Ctx)(
            in, stride, images.out, stride, size, peer->context);
    return (grey ? nppiFilterMin_8u_C1R_Ctx : nppiFilterMin_8u_C3R_Ctx)(
        in, stride, images.out, stride, size, window, centre, peer->context);
}

static NppStatus run(const struct peer *peer, const char *name, struct images in,
                     struct images other)
{
    NppStreamContext context = peer->context;
    NppiSize size = {WIDTH, HEIGHT}, quarter = {WIDTH / 4, HEIGHT / 4};
    NppiRect whole = {0, 0, WIDTH, HEIGHT}, small = {0, 0, WIDTH / 4, HEIGHT / 4};
    NppiPoint origin = {0, 0};
    if (strcmp(name, "invert") == 0)
        return nppiNot_8u_C3R_Ctx(in.rgb, STRIDE(3), in.out, STRIDE(3), size, context);
    if (strncmp(name, "blur", 4) == 0) {
        int radius = (int)strtol(name + 4, NULL, 10);
        return nppiFilterBoxBorder_8u_C3R_Ctx(in.rgb, STRIDE(3), size, origin, in.out, STRIDE(3),
                                              size, (NppiSize){2 * radius + 1, 2 * radius + 1},
                                              (NppiPoint){radius, radius}, NPP_BORDER_REPLICATE,
                                              context);
    }
    if (strchr(name, 'x') && strpbrk(name, "1234567"))
        return run_window(peer, name, in);
    if (strcmp(name, "gaussian") == 0)
        return nppiFilterGaussAdvancedBorder_8u_C3R_Ctx(
            in.rgb, STRIDE(3), size, origin, in.out, STRIDE(3), size, GAUSSIAN_TAPS, peer->gaussian,
            NPP_BORDER_REPLICATE, context);
    if (strcmp(name, "box") == 0 || strcmp(name, "lanczos") == 0)
        return nppiResize_8u_C3R_Ctx(in.rgb, STRIDE(3), size, whole, in.out, STRIDE(1), quarter,
                                     small, name[0] == 'b' ? NPPI_INTER_SUPER : NPPI_INTER_LANCZOS,
                                     context);
    if (strcmp(name, "blend") == 0)
        return nppiAlphaComp_8u_AC4R_Ctx(other.rgba, STRIDE(4), in.rgba, STRIDE(4), in.out,
                                         STRIDE(4), size, NPPI_OP_ALPHA_OVER, context);
    if (strcmp(name, "affine") == 0) {
        const double turn[2][3] = {{0.984808, -0.173648, 290.857}, {0.173648, 0.984808, -324.508}};
        return nppiWarpAffine_8u_C3R_Ctx(in.rgb, size, STRIDE(3), whole, in.out, STRIDE(3), whole,
                                         turn, NPPI_INTER_LINEAR, context);
    }
    const double tilt[3][3] = {{0.97, -0.09, 190}, {0.08, 0.99, -170}, {-2e-5, 1.5e-5, 1}};
    if (strcmp(name, "perspective1") == 0)
        return nppiWarpPerspective_8u_C1R_Ctx(in.grey, size, STRIDE(1), whole, in.out, STRIDE(1),
                                              whole, tilt, NPPI_INTER_LINEAR, context);
    if (strcmp(name, "perspective3") == 0)
        return nppiWarpPerspective_8u_C3R_Ctx(in.rgb, size, STRIDE(3), whole, in.out, STRIDE(3),
                                              whole, tilt, NPPI_INTER_LINEAR, context);
    if (strcmp(name, "perspective4") == 0)
        return nppiWarpPerspective_8u_C4R_Ctx(in.rgba, size, STRIDE(4), whole, in.out, STRIDE(4),
                                              whole, tilt, NPPI_INTER_LINEAR, context);
    must(strcmp(name, "harris") == 0, "no such case");
    return nppiFilterHarrisCornersBorder_8u32f_C1R_Ctx(
        in.grey, STRIDE(1), size, origin, (Npp32f *)in.out, STRIDE(4), size, NPP_FILTER_SOBEL,
        NPP_MASK_SIZE_3_X_3, NPP_MASK_SIZE_5_X_5, 0.04f, 1.0f, NPP_BORDER_REPLICATE, peer->scratch,
        context);
}

static Npp8u *upload_disc(int radius)
{
    unsigned char mask[(2 * MAX_RADIUS + 1) * (2 * MAX_RADIUS + 1)];
    size_t count = 0;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            mask[count++] = abs(x) <= lround(sqrt(radius * radius - y * y));
    Npp8u *disc = allocate(count);
    check(cudaMemcpy(disc, mask, count, cudaMemcpyHostToDevice));
    return disc;
}

/* Room for any case, of which the largest median takes most. */
static size_t scratch_bytes(NppStreamContext context)
{
    Npp32u bytes;
    NppiSize window = {2 * MAX_RADIUS + 1, 2 * MAX_RADIUS + 1};
    must(nppiFilterMedianGetBufferSize_8u_C3R_Ctx((NppiSize){WIDTH, HEIGHT}, window, &bytes,
                                                  context) == NPP_SUCCESS,
         "NPP gave no size for its buffer");
    return 8 * IMAGE_BYTES + bytes;
}

static void open_peer(struct peer *peer)
{
    struct cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    peer->context = (NppStreamContext){
        .nMultiProcessorCount = device.multiProcessorCount,
        .nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor,
        .nMaxThreadsPerBlock = device.maxThreadsPerBlock,
        .nSharedMemPerBlock = device.sharedMemPerBlock,
        .nCudaDevAttrComputeCapabilityMajor = device.major,
        .nCudaDevAttrComputeCapabilityMinor = device.minor,
    };
    unsigned char *rgba = read_picture();
    for (int i = 0; i < COPIES; i++)
        peer->copies[i] = (struct images){upload(rgba, 1), upload(rgba, 3), upload(rgba, 4),
                                          allocate(IMAGE_BYTES)};
    free(rgba);

    float bell[GAUSSIAN_TAPS];
    for (int i = 0, from_centre = -GAUSSIAN_TAPS / 2; i < GAUSSIAN_TAPS; i++, from_centre++)
        bell[i] = (float)(exp(-from_centre * from_centre / 18.0) / (3 * sqrt(2 * M_PI)));
    peer->gaussian = allocate(sizeof bell);
    check(cudaMemcpy(peer->gaussian, bell, sizeof bell, cudaMemcpyHostToDevice));
    for (int radius = 1; radius <= MAX_RADIUS; radius++)
        peer->discs[radius] = upload_disc(radius);
    peer->scratch = allocate(scratch_bytes(peer->context));
}

int main(int argc, char **argv)
{
    struct peer peer;
    open_peer(&peer);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    for (int arg = 1; arg < argc; arg++) {
        double seconds[GPU_REPEATS], total = 0;
        int i = 0;
        for (; i < GPU_REPEATS && (i < 3 || total < ENOUGH_SECONDS); i++) {
            for (int filler = 0; filler < 4; filler++)
                check(cudaMemcpyAsync(peer.scratch, peer.scratch + IMAGE_BYTES, 3 * PIXELS,
                                      cudaMemcpyDeviceToDevice, NULL));
            check(cudaEventRecord(start, NULL));
            NppStatus status = run(&peer, argv[arg], peer.copies[i % COPIES],
                                   peer.copies[(i + COPIES / 2) % COPIES]);
            must(status >= NPP_SUCCESS, "NPP refused the call");
            check(cudaEventRecord(end, NULL));
            check(cudaEventSynchronize(end));
            float milliseconds;
            check(cudaEventElapsedTime(&milliseconds, start, end));
            total += seconds[i] = milliseconds / 1000.0;
        }
        printf("%.9f\n", median(seconds, i));
    }
    return EXIT_SUCCESS;
}
