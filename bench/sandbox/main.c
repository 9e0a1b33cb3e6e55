/*
 * What the sandbox adds to reading a file: its header and pixels in a worker, against the same
 * codec called in this process. Both count the CPU time of every process, on one thread. They
 * take turns, and what is added is the median over the pairs, so that a machine's drift cancels.
 *
 *   build/bench_sandbox FILE...
 */
#include <math.h>
#include <time.h>

#include "bench/median.h"
#include "bench/program.h"
#include "compute/codecs/support.h"
#include "compute/sandbox/child.h"
#include "compute/sandbox/coding.h"
#include "worker/codec_list.h"

#define ROUNDS 61
#define PAGE_BYTES 4096

typedef bool reader(const struct codec_env *env, struct file file, struct image_header *header,
                    struct image *image, struct error *err);

static bool read_here(const struct codec_env *env, struct file file, struct image_header *header,
                      struct image *image, struct error *err)
{
    if (!codec_identify(env, file, header, err) ||
        !sandbox_check_reading(env->sandbox, header->codec, err))
        return false;
    const struct codec *codec = worker_codec(header->codec);
    return codec->read_header(env, file, header, err) &&
           codec->decode(env, file, header, 8, image, err);
}

static bool read_in_worker(const struct codec_env *env, struct file file,
                           struct image_header *header, struct image *image, struct error *err)
{
    struct buffer *copy = NULL;
    return sandbox_read_header(env, file, &copy, header, err) &&
           sandbox_decode(env, file, &copy, header, 8, image, err);
}

/* Of this process, and of the worker that the next call will get. */
static double cpu_seconds(struct sandbox *sandbox)
{
    struct error err;
    struct child *child = sandbox_take(sandbox, NULL, &err);
    clockid_t clock;
    struct timespec time;
    if (!child || clock_getcpuclockid(child->pid, &clock) || clock_gettime(clock, &time))
        die("cannot read a worker's clock");
    sandbox_put_back(sandbox, child);
    return clock_thread_seconds() + (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* It includes a look at each page of the pixels, and freeing them. */
static double time_reading(reader *read, const struct codec_env *env, struct file file)
{
    struct image_header header;
    struct image image = {0};
    struct error err;
    double start = cpu_seconds(env->sandbox);
    if (!read(env, file, &header, &image, &err))
        die(err.detail);
    for (size_t at = 0; at < shape_bytes(image.shape); at += PAGE_BYTES)
        (void)*(volatile uint8_t *)(image.pixels + at);
    image_release(&image);
    image_header_release(&header);
    double seconds = cpu_seconds(env->sandbox) - start;
    /* A worker that was replaced took its clock with it. */
    return seconds > 0 ? seconds : INFINITY;
}

int main(int argc, char **argv)
{
    struct error err;
    struct codec_env env = {buffer_pool_new(GIB),
                            NULL,
                            1,
                            256000000,
                            ~0U,
                            .sandbox = sandbox_open((struct sandbox_settings){~0U}, &err)};
    if (argc < 2 || !env.pool || !env.sandbox)
        die("give it some image files");
    worker_codecs_load();
    printf("%-32s %10s %10s %8s\n", "file", "here, ms", "added, ms", "added");
    for (int i = 1; i < argc; i++) {
        struct file file = load(env.pool, argv[i]);
        double here[ROUNDS], added[ROUNDS], shares[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            here[round] = time_reading(read_here, &env, file);
            added[round] = time_reading(read_in_worker, &env, file) - here[round];
            shares[round] = added[round] / here[round];
        }
        printf("%-32s %10.1f %10.1f %7.1f%%\n", argv[i], 1e3 * median(here, ROUNDS),
               1e3 * median(added, ROUNDS), 100 * median(shares, ROUNDS));
        buffer_release(file.buffer);
    }
    sandbox_close(env.sandbox);
    buffer_pool_free(env.pool);
}
