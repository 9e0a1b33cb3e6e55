#include "compute/job/drawings.h"

static struct file_source *pending_vector_file(struct source *source)
{
    struct file_source *file = file_source_pending(source);
    return file && file->header.codec->is_vector ? file : NULL;
}

/* The size that the file states. */
static struct shape own_shape(const struct source *source)
{
    struct rect all = make_rect(0, 0, source->full_width, source->full_height);
    return source->is_drawn_to_size ? shape_of_part(source->shape, all) : source->shape;
}

/* Its own, unless the chain resizes it to a size within the limits. */
static struct shape wanted_shape(const struct source *source, struct chain chain,
                                 int64_t max_pixels)
{
    struct shape own = own_shape(source);
    const struct op *first = chain.count ? chain.calls->op : NULL;
    double width, height;
    struct error ignored;
    if (!first || !first->scaled_size || chain.calls->mask ||
        !first->scaled_size(chain.calls->args, own, &width, &height) ||
        !check_image_size("", width, height, max_pixels, &ignored))
        return own;
    return shape_of_part(own, make_rect(0, 0, (int)width, (int)height));
}

static struct file_source *new_drawing(const struct file_source *file, struct shape shape,
                                       const struct codec_env *env, struct error *err)
{
    struct codec_env sized = *env;
    sized.read = file->read;
    sized.read.width = shape.width;
    sized.read.height = shape.height;
    struct file_source *drawing = file_source_new(&sized, file->file, (struct shape){0}, err);
    struct shape own = own_shape(&file->source);
    if (drawing && !shape_equal(shape, own)) {
        drawing->source.is_drawn_to_size = true;
        drawing->source.full_width = own.width;
        drawing->source.full_height = own.height;
    }
    return drawing;
}

struct file_source *drawing_open(const struct codec_env *env, struct file file, struct shape bare,
                                 struct error *err)
{
    const struct codec *format = bare.width ? NULL : codec_sniff(file.bytes);
    struct codec_env reading = *env;
    if (format && format->is_vector)
        reading.max_pixels = (int64_t)MAX_SIDE * MAX_SIDE;
    return file_source_new(&reading, file, bare, err);
}

bool drawing_check_own_size(struct source *input, int64_t max_pixels, struct error *err)
{
    return !pending_vector_file(input) ||
           check_image_size("the image", input->shape.width, input->shape.height, max_pixels, err);
}

bool drawing_choose(struct source **input, struct chain chain, const struct codec_env *env,
                    struct error *err)
{
    const struct file_source *file = pending_vector_file(*input);
    if (!file)
        return true;
    struct file_source *drawing =
        new_drawing(file, wanted_shape(*input, chain, env->max_pixels), env, err);
    if (!drawing)
        return false;
    source_release(*input);
    *input = &drawing->source;
    return true;
}

struct source *drawing_for(struct source *input, struct chain chain, const struct codec_env *env,
                           struct error *err)
{
    struct file_source *file = pending_vector_file(input);
    if (!file)
        return input;
    struct shape shape = wanted_shape(input, chain, env->max_pixels);
    for (; file && !shape_equal(file->source.shape, shape); file = file->next_drawing)
        if (!file->next_drawing) {
            file->next_drawing = new_drawing(file, shape, env, err);
            return (struct source *)file->next_drawing;
        }
    return (struct source *)file;
}
