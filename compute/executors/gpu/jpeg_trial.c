#include "compute/executors/gpu/jpeg_trial.h"

#include <semaphore.h>
#include <stdlib.h>

#define SIDE 128
#define QUALITY 95
#define TOLERANCE 8 /* Levels; a sound codec keeps these ramps within 4. */

struct trial {
    struct gpu_decode decode;
    sem_t ended;
    struct header header;
    struct image pixels;
};

static int ramp(int x, int y, int channel)
{
    return channel == 0 ? 64 + x : channel == 1 ? 64 + y : 191 - (x + y) / 2;
}

static struct host_rows rows_of(const struct image *image)
{
    return (struct host_rows){image->pixels, image->stride};
}

static bool encode_ramps(struct trial *trial, struct gpu_jpeg *jpeg, struct gpu_lane *lane,
                         struct error *err)
{
    for (int y = 0; y < SIDE; y++)
        for (int i = 0; i < SIDE * 3; i++)
            image_at(&trial->pixels, 0, y)[i] = (uint8_t)ramp(i / 3, y, i % 3);
    const struct gpu_backend *backend = lane->device->backend;
    struct gpu_image image;
    if (!gpu_image_new(&image, lane->device, trial->header.shape, make_rect(0, 0, SIDE, SIDE), err))
        return false;
    bool ok = backend->upload(lane, gpu_image_rows(&image, 0, 0), rows_of(&trial->pixels),
                              trial->pixels.stride, SIDE, err) &&
              backend->wait(lane, err) &&
              jpeg->encode(jpeg, lane, &image, &(struct encode_options){QUALITY},
                           &trial->decode.file, err);
    gpu_image_release(&image);
    return ok;
}

static void on_decoded(struct gpu_decode *decode)
{
    sem_post(&CONTAINER_OF(decode, struct trial, decode)->ended);
}

static bool decode_ramps(struct trial *trial, struct decode_queue *queue, struct gpu_lane *lane,
                         struct buffer_pool *pool, struct error *err)
{
    struct gpu_decode *decode = &trial->decode;
    if (decode_prepare(decode, pool)) {
        decode_queue_add(queue, decode);
        while (sem_wait(&trial->ended))
            continue;
    }
    if (!decode->image.buffer) {
        *err = decode->err;
        return false;
    }
    const struct gpu_backend *backend = lane->device->backend;
    return backend->download(lane, rows_of(&trial->pixels), gpu_image_rows(&decode->image, 0, 0),
                             trial->pixels.stride, SIDE, err) &&
           backend->wait(lane, err);
}

static bool check_ramps(const struct image *pixels, struct error *err)
{
    for (int y = 0; y < SIDE; y++)
        for (int i = 0; i < SIDE * 3; i++)
            if (abs(image_at(pixels, 0, y)[i] - ramp(i / 3, y, i % 3)) > TOLERANCE)
                return fail(err, ERR_DEVICE, "a test picture came back wrong at (%d, %d)", i / 3,
                            y);
    return true;
}

bool jpeg_trial(struct gpu_jpeg *jpeg, struct decode_queue *queue, struct gpu_lane *lane,
                struct buffer_pool *pool, struct error *err)
{
    struct trial trial = {
        .decode = {.header = &trial.header, .done = on_decoded},
        .header = {.shape = {SIDE, SIDE, 3, SAMPLE_U8}},
    };
    sem_init(&trial.ended, 0, 0);
    bool ok = image_new(&trial.pixels, pool, trial.header.shape, err) &&
              encode_ramps(&trial, jpeg, lane, err) &&
              decode_ramps(&trial, queue, lane, pool, err) && check_ramps(&trial.pixels, err);
    gpu_image_release(&trial.decode.image);
    buffer_release(trial.decode.file.buffer);
    image_release(&trial.pixels);
    sem_destroy(&trial.ended);
    return ok;
}
