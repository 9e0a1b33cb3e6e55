/*
 * A large picture is coded in bands, each a restart interval. Any thread codes a band as a file
 * of its own, and their scans joined are what one encoder would have written.
 */
#include <stdlib.h>

#include "compute/base/parallel.h"
#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/preamble.h"

#define BAND_PIXELS (1 << 18)
/* Smaller pictures get no restart markers, which slow some decoders down. */
#define BANDED_FROM_PIXELS (1 << 20)
#define ROWS_PER_CALL 16
#define JFIF_END 20 /* SOI and APP0, as libjpeg writes them. */

struct writing {
    const struct codec_env *env;
    const struct image *image;
    int quality;
    int band_rows, band_count;
    int restart_interval; /* In MCUs; 0 for none. */
    struct buffer **bands;
};

struct encoder {
    struct jpeg_compress_struct jpeg;
    struct jpeg_trap trap;
    struct jpeg_destination_mgr destination;
    struct buffer **out;
};

static void offer_free_space(j_compress_ptr jpeg)
{
    struct buffer *out = *CONTAINER_OF(jpeg, struct encoder, jpeg)->out;
    jpeg->dest->next_output_byte = out->data + out->size;
    jpeg->dest->free_in_buffer = out->capacity - out->size;
}

static boolean on_output_full(j_compress_ptr jpeg)
{
    struct encoder *encoder = CONTAINER_OF(jpeg, struct encoder, jpeg);
    struct buffer *out = *encoder->out;
    out->size = out->capacity;
    if (!buffer_reserve(encoder->out, 2 * out->capacity, encoder->trap.err))
        longjmp(encoder->trap.escape, 1);
    offer_free_space(jpeg);
    return TRUE;
}

static void on_output_done(j_compress_ptr jpeg)
{
    struct buffer *out = *CONTAINER_OF(jpeg, struct encoder, jpeg)->out;
    out->size = out->capacity - jpeg->dest->free_in_buffer;
}

static void write_band(struct jpeg_compress_struct *jpeg, const struct writing *writing, int top)
{
    struct shape shape = writing->image->shape;
    int height = min_int(writing->band_rows, shape.height - top);
    jpeg->image_width = (JDIMENSION)shape.width;
    jpeg->image_height = (JDIMENSION)height;
    jpeg->input_components = shape.channels;
    jpeg->in_color_space = shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, writing->quality, TRUE);
    jpeg->restart_interval = (unsigned)writing->restart_interval;
    jpeg_start_compress(jpeg, TRUE);
    for (int y = 0; y < height; y += ROWS_PER_CALL) {
        JSAMPROW rows[ROWS_PER_CALL];
        int count = min_int(ROWS_PER_CALL, height - y);
        for (int i = 0; i < count; i++)
            rows[i] = image_at(writing->image, 0, top + y + i);
        jpeg_write_scanlines(jpeg, rows, (JDIMENSION)count);
    }
    jpeg_finish_compress(jpeg);
}

static bool run_encoder(struct encoder *encoder, const struct writing *writing, int top)
{
    if (setjmp(encoder->trap.escape))
        return false;
    jpeg_create_compress(&encoder->jpeg);
    encoder->jpeg.dest = &encoder->destination;
    write_band(&encoder->jpeg, writing, top);
    return true;
}

static bool encode_band(void *context, int index, int thread, struct error *err)
{
    (void)thread;
    const struct writing *writing = context;
    struct encoder encoder = {
        .destination = {NULL, 0, offer_free_space, on_output_full, on_output_done},
        .out = &writing->bands[index],
    };
    size_t pixels = (size_t)writing->image->shape.width * (size_t)writing->band_rows;
    *encoder.out = buffer_new(writing->env->pool, pixels / 2 + 4 * KIB, err);
    if (!*encoder.out)
        return false;
    (*encoder.out)->size = 0;
    encoder.jpeg.err = jpeg_trap_init(&encoder.trap, err);
    bool ok = run_encoder(&encoder, writing, index * writing->band_rows);
    jpeg_destroy_compress(&encoder.jpeg);
    return ok;
}

static bool describe_preamble(struct jpeg_preamble *preamble, struct buffer *model,
                              struct shape shape, struct bytes profile, struct error *err)
{
    struct jpeg_markers markers;
    if (!jpeg_markers_head((struct bytes){model->data, model->size}, &markers, err))
        return false;
    size_t size = markers.entropy_offset + jpeg_profile_segments_size(profile);
    *preamble = (struct jpeg_preamble){
        model, shape, profile, size, markers.height_offset, markers.entropy_offset};
    return true;
}

uint8_t *jpeg_preamble_write(const struct jpeg_preamble *preamble, uint8_t *to)
{
    struct bytes model = {preamble->model->data, preamble->entropy_offset};
    to = store_bytes(to, (struct bytes){model.data, JFIF_END});
    to = jpeg_write_profile_segments(to, preamble->profile);
    uint8_t *sides = to + preamble->height_offset - JFIF_END;
    to = store_bytes(to, bytes_from(model, JFIF_END));
    store_be16(sides, (uint32_t)preamble->shape.height);
    store_be16(sides + 2, (uint32_t)preamble->shape.width);
    return to;
}

/* The bands' heads are equally long, so the first one's offsets hold for all. */
static bool join_bands(const struct writing *writing, struct bytes profile, struct file *file,
                       struct error *err)
{
    struct jpeg_preamble preamble;
    if (!describe_preamble(&preamble, writing->bands[0], writing->image->shape, profile, err))
        return false;
    size_t size = preamble.size;
    for (int i = 0; i < writing->band_count; i++)
        size += writing->bands[i]->size - preamble.entropy_offset;
    struct buffer *out = buffer_new(writing->env->pool, size, err);
    if (!out)
        return false;
    uint8_t *to = jpeg_preamble_write(&preamble, out->data);
    for (int i = 0; i < writing->band_count; i++) {
        if (i)
            to[-1] = (uint8_t)(MARKER_RST0 + (i - 1) % 8); /* It was the last band's EOI. */
        to = store_bytes(to, bytes_from(buffer_bytes(writing->bands[i]), preamble.entropy_offset));
    }
    *file = file_of_buffer(out);
    return true;
}

static struct writing plan_writing(const struct codec_env *env, struct shape shape, int quality)
{
    struct writing writing = {env, .quality = quality, .band_rows = shape.height};
    if ((int64_t)shape.width * shape.height >= BANDED_FROM_PIXELS)
        writing.band_rows = (int)round_up((size_t)divide_up(BAND_PIXELS, shape.width), 16);
    writing.band_count = divide_up(shape.height, writing.band_rows);
    int mcu_side = has_color(shape.channels) ? 2 * DCTSIZE : DCTSIZE;
    if (writing.band_count > 1)
        writing.restart_interval = writing.band_rows / mcu_side * divide_up(shape.width, mcu_side);
    return writing;
}

bool jpeg_preamble_new(struct jpeg_preamble *preamble, struct buffer_pool *pool, struct shape shape,
                       const struct encode_options *options, struct error *err)
{
    uint8_t black[3 * DCTSIZE] = {0};
    struct image block = {.shape = {DCTSIZE, DCTSIZE, shape.channels}, .pixels = black};
    struct codec_env env = {pool};
    struct buffer *model = NULL;
    struct writing writing = plan_writing(&env, shape, options->quality);
    writing.image = &block;
    writing.band_rows = DCTSIZE;
    writing.bands = &model;
    if (encode_band(&writing, 0, 0, err) &&
        describe_preamble(preamble, model, shape, options->profile, err))
        return true;
    buffer_release(model);
    return false;
}

bool jpeg_file_encode(const struct codec_env *env, const struct image *image,
                      const struct encode_options *options, struct file *file, struct error *err)
{
    struct writing writing = plan_writing(env, image->shape, options->quality);
    writing.image = image;
    writing.bands = calloc((size_t)writing.band_count, sizeof(struct buffer *));
    if (!writing.bands)
        return fail_no_memory(err);
    bool ok =
        parallel_for(env->threads, writing.band_count, encode_band, &writing, env->deadline, err) &&
        join_bands(&writing, options->profile, file, err);
    for (int i = 0; i < writing.band_count; i++)
        buffer_release(writing.bands[i]);
    free(writing.bands);
    return ok;
}
