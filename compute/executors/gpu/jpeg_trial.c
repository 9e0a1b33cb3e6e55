#include "compute/executors/gpu/jpeg_trial.h"

#include <limits.h>
#include <semaphore.h>
#include <stdlib.h>

#define SIDE 128
#define QUALITY 95
#define ENCODING_TOLERANCE 8 /* Levels; a sound codec keeps these ramps within 4. */

struct trial {
    struct codec_env env;
    struct gpu_lane *lane;
    struct header header;
    struct image ramps, decoded;
    struct gpu_decode decode; /* Holds the file, and the device's image. */
    sem_t ended;
};

static int ramp(int x, int y, int channel)
{
    return channel == 0 ? 64 + x : channel == 1 ? 64 + y : 191 - (x + y) / 2;
}

static struct host_rows rows_of(const struct image *image)
{
    return (struct host_rows){image->pixels, image->stride};
}

static void on_decoded(struct gpu_decode *decode)
{
    sem_post(&CONTAINER_OF(decode, struct trial, decode)->ended);
}

/* End it after a failure too. */
static bool begin(struct trial *trial, struct gpu_device *device, struct buffer_pool *pool,
                  struct error *err)
{
    *trial = (struct trial){
        .env = {pool, .threads = 1, .max_pixels = SIDE * SIDE, .formats = UINT_MAX},
        .lane = device->backend->open_lane(device, false, err),
        .decode = {.header = &trial->header, .done = on_decoded},
    };
    sem_init(&trial->ended, 0, 0);
    if (!trial->lane || !image_new(&trial->ramps, pool, (struct shape){SIDE, SIDE, 3}, err))
        return false;
    for (int y = 0; y < SIDE; y++)
        for (int i = 0; i < SIDE * 3; i++)
            image_at(&trial->ramps, 0, y)[i] = (uint8_t)ramp(i / 3, y, i % 3);
    return true;
}

static void end(struct trial *trial)
{
    gpu_image_release(&trial->decode.image);
    buffer_release(trial->decode.file.buffer);
    header_release(&trial->header);
    image_release(&trial->ramps);
    image_release(&trial->decoded);
    sem_destroy(&trial->ended);
    if (trial->lane)
        trial->lane->device->backend->close_lane(trial->lane);
}

static bool decode_on_cpu(struct trial *trial, struct error *err)
{
    struct file file = trial->decode.file;
    return codec_read_header(&trial->env, file, &trial->header, err) &&
           trial->header.codec->decode(&trial->env, file, &trial->header, 8, &trial->decoded, err);
}

/* The pixels take the place of the ramps. */
static bool decode_on_device(struct trial *trial, struct decode_queue *queue, struct error *err)
{
    struct gpu_decode *decode = &trial->decode;
    if (decode_prepare(decode, trial->env.pool)) {
        decode_queue_add(queue, decode);
        while (sem_wait(&trial->ended))
            continue;
    }
    if (!decode->image.buffer) {
        *err = decode->err;
        return false;
    }
    memset(trial->ramps.pixels, 0, shape_bytes(trial->ramps.shape));
    bool queued = trial->lane->device->backend->download(trial->lane, rows_of(&trial->ramps),
                                                         gpu_image_rows(&decode->image, 0, 0),
                                                         trial->ramps.stride, SIDE, err);
    return gpu_settle(trial->lane, queued, err);
}

static bool encode_on_device(struct trial *trial, struct error *err)
{
    struct gpu_device *device = trial->lane->device;
    struct gpu_image *image = &trial->decode.image;
    if (!gpu_image_new(image, device, trial->ramps.shape, shape_rect(trial->ramps.shape), err))
        return false;
    bool queued = device->backend->upload(trial->lane, gpu_image_rows(image, 0, 0),
                                          rows_of(&trial->ramps), trial->ramps.stride, SIDE, err);
    return gpu_settle(trial->lane, queued, err) &&
           device->jpeg->encode(device->jpeg, trial->lane, image, &(struct encode_options){QUALITY},
                                &trial->decode.file, err);
}

static bool compare(const struct trial *trial, int tolerance, struct error *err)
{
    if (shape_bytes(trial->decoded.shape) != shape_bytes(trial->ramps.shape))
        return fail(err, ERR_DEVICE, "a test picture came back with another size");
    for (int y = 0; y < SIDE; y++)
        for (int i = 0; i < SIDE * 3; i++)
            if (abs(image_at(&trial->decoded, 0, y)[i] - image_at(&trial->ramps, 0, y)[i]) >
                tolerance)
                return fail(err, ERR_DEVICE, "a test picture came back wrong at (%d, %d)", i / 3,
                            y);
    return true;
}

bool jpeg_try_decoder(const struct decoder_kind *kind, struct decode_queue *queue,
                      struct error *err)
{
    struct trial trial;
    bool ok = begin(&trial, kind->device, kind->host_pool, err) &&
              codec_jpeg.encode(&trial.env, &trial.ramps, &(struct encode_options){QUALITY},
                                &trial.decode.file, err) &&
              decode_on_cpu(&trial, err) && decode_on_device(&trial, queue, err) &&
              compare(&trial, kind->tolerance, err);
    end(&trial);
    return ok;
}

bool jpeg_try_encoder(struct gpu_device *device, struct buffer_pool *pool, struct error *err)
{
    struct trial trial;
    bool ok = begin(&trial, device, pool, err) && encode_on_device(&trial, err) &&
              decode_on_cpu(&trial, err) && compare(&trial, ENCODING_TOLERANCE, err);
    end(&trial);
    return ok;
}
