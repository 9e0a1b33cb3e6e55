/* bench_npp CASE... prints the median seconds of NPP's way to do each, timed as bench_kernels is.
 */
#include <cuda_runtime_api.h>
#include <math.h>
#include <nppi.h>
#include <string.h>

#include "bench/kernels/timing.h"

#define GAUSSIAN_TAPS 19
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
    must(strcmp(name, "harris") == 0, "no such case");
    return nppiFilterHarrisCornersBorder_8u32f_C1R_Ctx(
        in.grey, STRIDE(1), size, origin, (Npp32f *)in.out, STRIDE(4), size, NPP_FILTER_SOBEL,
        NPP_MASK_SIZE_3_X_3, NPP_MASK_SIZE_5_X_5, 0.04f, 1.0f, NPP_BORDER_REPLICATE, peer->scratch,
        context);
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
    peer->scratch = allocate(8 * IMAGE_BYTES);
}

int main(int argc, char **argv)
{
    struct peer peer;
    open_peer(&peer);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    for (int arg = 1; arg < argc; arg++) {
        double seconds[GPU_REPEATS];
        for (int i = 0; i < GPU_REPEATS; i++) {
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
            seconds[i] = milliseconds / 1000.0;
        }
        printf("%.9f\n", median(seconds, GPU_REPEATS));
    }
    return EXIT_SUCCESS;
}
