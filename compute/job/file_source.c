#include "compute/job/file_source.h"

#include <stdlib.h>

static const struct image *host_image(const struct source *source)
{
    const struct file_source *file = (const struct file_source *)source;
    return file->image.buffer ? &file->image : NULL;
}

static bool device_image(struct source *source, struct gpu_lane *lane, struct rect part,
                         struct gpu_image *image, struct error *err)
{
    const struct file_source *file = (const struct file_source *)source;
    (void)part;
    if (file->device_image.buffer->device != lane->device)
        return fail(err, ERR_INTERNAL, "the image was decoded on another device");
    *image = gpu_image_retain(&file->device_image);
    return true;
}

static void destroy(struct source *source)
{
    struct file_source *file = (struct file_source *)source;
    gpu_image_release(&file->device_image);
    image_release(&file->image);
    image_header_release(&file->header);
    buffer_release(file->file.buffer);
    free(file);
}

static const struct source_class on_host = {.image = host_image, .destroy = destroy};
static const struct source_class on_device = {
    .image = host_image, .read_on_device = device_image, .destroy = destroy};

struct file_source *file_source_new(const struct codec_env *env, struct file file,
                                    struct shape bare, struct error *err)
{
    struct image_header header = {0};
    if (!(bare.width ? codec_raw_header(env, file, bare, &header, err)
                     : codec_read_header(env, file, &header, err)))
        return NULL;
    struct file_source *source = malloc(sizeof *source);
    if (!source) {
        image_header_release(&header);
        (void)fail_no_memory(err);
        return NULL;
    }
    *source = (struct file_source){
        .source = {.class = &on_host,
                   .references = 1,
                   .shape = header.shape,
                   .orientation = header.orientation,
                   .profile = header.profile,
                   .format = header.codec->name},
        .file = {file.bytes, buffer_retain(file.buffer)},
        .header = header,
    };
    return source;
}

struct file_source *file_source_of(struct source *source)
{
    return source->class->destroy == destroy ? (struct file_source *)source : NULL;
}

struct shape file_source_shape(const struct file_source *file, int eighths)
{
    struct shape shape = file->header.shape;
    shape.width = divide_up(shape.width * eighths, 8);
    shape.height = divide_up(shape.height * eighths, 8);
    return shape;
}

void file_source_shrink(struct file_source *file, int eighths)
{
    file->source.shape = file_source_shape(file, eighths);
    file->source.eighths = eighths;
    file->source.full_width = file->header.shape.width;
    file->source.full_height = file->header.shape.height;
}

bool file_source_has_pixels(const struct file_source *file)
{
    return file->image.buffer || file->device_image.buffer;
}

bool file_source_decode(struct file_source *file, const struct codec_env *env, struct error *err)
{
    int eighths = file->source.eighths ? file->source.eighths : 8;
    struct image image = {0};
    if (!file->header.codec->decode(env, file->file, &file->header, eighths, &image, err))
        return false;
    file->image = image;
    return true;
}

void file_source_adopt(struct file_source *file, struct gpu_image image)
{
    file->device_image = image;
    file->source.class = &on_device;
}
