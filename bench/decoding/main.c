/*
 * One core's time for a JPEG or a lossy WebP: in the system's library alone, in rasterd without a
 * GPU, and as the host's share of decoding it on a GPU. It needs no GPU.
 *
 *   build/bench_decoding FILE...
 */
#include <math.h>

#include "bench/program.h"
#include "compute/executors/gpu/codec.h"
#include "tests/unit/jpeg_checks.h"

#define ROUNDS 15

struct times {
    double library, cpu, host;
};

/* Keeps the shortest time since `*start`, and starts the next. */
static void lap(double *best, double *start)
{
    double now = clock_thread_seconds();
    *best = fmin(*best, now - *start);
    *start = now;
}

static const struct gpu_codec *gpu_codec_for(struct file file, const struct image_header *header)
{
    for (const struct gpu_codec *const *codec = gpu_codecs; *codec; codec++)
        if ((*codec)->format == header->codec && !(*codec)->open && (*codec)->can_decode &&
            (*codec)->can_decode(file, header))
            return *codec;
    die("no GPU decodes such a file");
}

static void time_round(const struct codec_env *env, struct file file,
                       const struct image_header *header, struct times *best)
{
    struct gpu_decode decode = {file, header, 8};
    struct image image;
    double start = clock_thread_seconds();
    if (!gpu_codec_for(file, header)->prepare(&decode, env->pool))
        die(decode.err.detail);
    lap(&best->host, &start);
    if (!header->codec->decode(env, file, header, 8, &image, &decode.err))
        die(decode.err.detail);
    lap(&best->cpu, &start);
    if (header->codec != &codec_jpeg)
        best->library = best->cpu;
    else if (libjpeg_gives(file.bytes, 8, &image))
        lap(&best->library, &start);
    else
        die("libjpeg gives other pixels");
    image_release(&image);
    buffer_release(decode.scan);
}

int main(int argc, char **argv)
{
    struct codec_env env = {buffer_pool_new(GIB), .threads = 1, .max_pixels = 256000000,
                            .formats = ~0U};
    if (argc < 2 || !env.pool)
        die("give it some JPEG or WebP files");
    printf("%-32s %11s %8s %6s %13s %6s\n", "file", "library, ms", "CPU, ms", "ratio",
           "for a GPU, ms", "ratio");
    for (int i = 1; i < argc; i++) {
        struct file file = load(env.pool, argv[i]);
        struct image_header header;
        struct error err;
        struct times best = {INFINITY, INFINITY, INFINITY};
        if (!codec_read_header(&env, file, &header, &err))
            die(err.detail);
        for (int round = 0; round < ROUNDS; round++)
            time_round(&env, file, &header, &best);
        printf("%-32s %11.1f %8.1f %6.2f %13.2f %6.2f\n", argv[i], 1e3 * best.library,
               1e3 * best.cpu, best.library / best.cpu, 1e3 * best.host, best.library / best.host);
        image_header_release(&header);
        buffer_release(file.buffer);
    }
    buffer_pool_free(env.pool);
}
