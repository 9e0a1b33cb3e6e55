#include "compute/codecs/array.h"

#include "kernels/maths/pack.h"

/* Items from one to the next along each axis. */
struct steps {
    int64_t y, x, channel;
};

static struct steps steps_of(const struct array *array, struct shape shape)
{
    int64_t width = shape.width, height = shape.height, channels = shape.channels;
    if (array->layout == AXES_CHW)
        return array->column_major ? (struct steps){channels, channels * height, 1}
                                   : (struct steps){width, 1, height * width};
    return array->column_major ? (struct steps){1, height, height * width}
                               : (struct steps){width * channels, channels, 1};
}

bool array_is_image(const struct array *array, struct shape shape)
{
    struct number_format item = array->item;
    bool same_type = item.kind == 'f' ? item.bytes == 4 : item.kind == 'u' && item.bytes <= 2;
    return same_type && !array->column_major && (!item.big_endian || item.bytes == 1) &&
           (array->layout == AXES_HWC || shape.channels == 1);
}

static bool needs_only_swapping(struct array array, struct shape shape)
{
    array.item.big_endian = false;
    return array_is_image(&array, shape);
}

struct reading {
    struct number_format item;
    struct steps steps;
    const uint8_t *items;
    const struct image *image;
};

static bool read_row(const void *context, int y, struct error *err)
{
    const struct reading job = *(const struct reading *)context;
    struct shape shape = job.image->shape;
    uint8_t *row = image_at(job.image, 0, y);
    for (int x = 0, i = 0; x < shape.width; x++) {
        for (int c = 0; c < shape.channels; c++, i++) {
            int64_t index = y * job.steps.y + x * job.steps.x + c * job.steps.channel;
            double value = load_number(job.item, job.items + index * job.item.bytes);
            if (!check_exact(job.item, value, x, y, c, err))
                return false;
            set_sample(row, shape.type, (size_t)i, value);
        }
    }
    return true;
}

static bool swap_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct reading *job = context;
    const uint8_t *restrict in = job->items + y * job->steps.y * job->item.bytes;
    uint8_t *restrict out = image_at(job->image, 0, y);
    int64_t count = job->steps.y;
    if (job->item.bytes == 2)
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = (uint16_t)load_be16(in + 2 * i);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(out + 4 * i, &(uint32_t){load_be32(in + 4 * i)}, 4);
    return true;
}

bool array_read(const struct codec_env *env, struct file file, const struct array *array,
                struct shape shape, struct image *image, struct error *err)
{
    struct reading job = {array->item, steps_of(array, shape), file.bytes.data + array->offset,
                          image};
    row_work *work = needs_only_swapping(*array, shape) ? swap_row : read_row;
    bool filled = array_is_image(array, shape)
                      ? image_of_samples(env, file, array->offset, shape, image, err)
                      : image_new(image, env->pool, shape, err) &&
                            keep_image_if(for_each_row(env, shape, work, &job, err), image);
    return filled && keep_image_if(check_finite(env, image, err), image);
}

bool array_read_bare(const struct codec_env *env, struct file file,
                     const struct image_header *header, struct image *image, struct error *err)
{
    struct array array = {array_item(header->shape.type, header->samples.is_big_endian),
                          .offset = header->samples.offset};
    return array_read(env, file, &array, header->shape, image, err);
}

struct shape array_shape(struct shape shape, const struct encode_options *options)
{
    if (options->dtype != DTYPE_AUTO)
        shape.type = SAMPLE_U8 + (int)(options->dtype - DTYPE_U8);
    return shape;
}

struct packing {
    const struct image *image;
    int item_type, planes;
    uint8_t *items;
};

K_FN void pack_line(uint8_t *restrict out, const uint8_t *restrict in, int count, int step,
                    int type, int item_type)
{
    for (int i = 0; i < count; i++)
        store_item(out, i, item_type, pack_sample(in, i * step, type, item_type));
}

static bool write_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct packing *job = context;
    struct shape shape = job->image->shape;
    int count = shape.width * shape.channels / job->planes;
    size_t line_bytes = (size_t)count * (size_t)sample_bytes(job->item_type);
    for (size_t plane = 0; plane < (size_t)job->planes; plane++) {
        uint8_t *out = job->items + (plane * (size_t)shape.height + (size_t)y) * line_bytes;
        const uint8_t *in = image_at(job->image, 0, y) + plane * (size_t)sample_bytes(shape.type);
        /* Unrolled, this gives each pair of types a loop of its own. */
        UNROLL
        for (int type = SAMPLE_U8; type <= SAMPLE_F32; type++) {
            if (type == shape.type && job->item_type == SAMPLE_F16)
                pack_line(out, in, count, job->planes, type, SAMPLE_F16);
            else if (type == shape.type)
                pack_line(out, in, count, job->planes, type, type);
        }
    }
    return true;
}

bool array_needs_packing(struct shape shape, const struct encode_options *options)
{
    return options->dtype == DTYPE_F16 || (options->layout == AXES_CHW && shape.channels > 1);
}

bool array_write(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, uint8_t *to, struct error *err)
{
    struct shape shape = image->shape;
    if (!array_needs_packing(shape, options))
        return pack_rows(env, image, to, err);
    struct packing job = {image, array_shape(shape, options).type,
                          options->layout == AXES_CHW ? shape.channels : 1, to};
    return for_each_row(env, shape, write_row, &job, err);
}

struct encode_cost array_encode_cost(struct shape shape, const struct encode_options *options)
{
    struct shape written = array_shape(shape, options);
    double ns = array_needs_packing(shape, options) ? 1.0 / sample_bytes(written.type) : 0;
    return cost_by_bytes(written, ns, 1);
}
