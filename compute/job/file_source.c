#include "compute/job/file_source.h"

#include <stdlib.h>

#include "compute/sandbox/coding.h"

#include "compute/codecs/support.h"

/* Entropy decoding costs the same at every scale. */
#define UNSHRINKABLE_SHARE 0.5

static void destroy(struct source *source)
{
    struct file_source *file = (struct file_source *)source;
    source_release((struct source *)file->next_drawing);
    if (file->reader)
        file->reader->close(file->reader);
    image_header_release(&file->header);
    buffer_release(file->copy);
    buffer_release(file->file.buffer);
    free(file);
}

static const struct source_class file_class = {.destroy = destroy};

struct file_source *file_source_new(const struct codec_env *env, struct file file,
                                    struct shape bare, struct error *err)
{
    struct image_header header = {0};
    struct buffer *copy = NULL;
    if (!(bare.width ? codec_raw_header(env, file, bare, &header, err)
                     : sandbox_read_header(env, file, &copy, &header, err)))
        return NULL;
    if (!check_page(env, header.frames, err)) {
        image_header_release(&header);
        buffer_release(copy);
        return NULL;
    }
    if (env->read.has_page)
        header.warnings &= ~(1U << WARNING_FRAMES_DROPPED | 1U << WARNING_PAGES_DROPPED);
    /* Shrinking on load counts on the chain's first step to see the file's own proportions. */
    if (env->read.square_pixels && header.resolution.x != header.resolution.y)
        header.can_shrink = false;
    struct file_source *source = malloc(sizeof *source);
    if (!source) {
        image_header_release(&header);
        buffer_release(copy);
        (void)fail_no_memory(err);
        return NULL;
    }
    *source = (struct file_source){
        .source = {.class = &file_class,
                   .references = 1,
                   .shape = header.shape,
                   .orientation = header.orientation,
                   .profile = header.profile,
                   .format = header.codec->name,
                   .resolution = header.resolution,
                   .has_file_values = true},
        .file = {file.bytes, buffer_retain(file.buffer)},
        .copy = copy,
        .header = header,
        .read = env->read,
        .warnings = header.warnings,
    };
    return source;
}

struct file_source *file_source_of(struct source *source)
{
    return source && source->class == &file_class ? (struct file_source *)source : NULL;
}

struct file_source *file_source_pending(struct source *source)
{
    return source && !source->pixels ? file_source_of(source) : NULL;
}

void file_source_shrink(struct file_source *file, int eighths)
{
    struct source *source = &file->source;
    source->eighths = eighths;
    source->full_width = file->header.shape.width;
    source->full_height = file->header.shape.height;
    source->shape = shape_at_scale(file->header.shape, eighths);
}

double file_source_seconds(const struct file_source *file)
{
    int eighths = file_source_eighths(file);
    return file->header.decode_seconds *
           (UNSHRINKABLE_SHARE + (1 - UNSHRINKABLE_SHARE) * eighths * eighths / 64);
}

int file_source_eighths(const struct file_source *file)
{
    return file->source.eighths ? file->source.eighths : 8;
}

int file_source_frames(const struct file_source *file)
{
    return file && file->read.all_frames && file->header.is_animation ? file->header.frames : 1;
}

static bool read_frame(struct file_source *file, const struct codec_env *env, struct image *image,
                       struct error *err)
{
    struct frame frame;
    if (!file->reader)
        file->reader = sandbox_open_frames(env, file->file, &file->copy, &file->header, err);
    if (!file->reader || !file->reader->next(file->reader, env, &frame, err))
        return false;
    *image = frame.image;
    file->frame_seconds = frame.seconds;
    file->frames_read++;
    return true;
}

bool file_source_decode(struct file_source *file, const struct codec_env *env, struct error *err)
{
    struct image image = {0};
    struct codec_env own = *env;
    own.read = file->read;
    own.warnings = &file->warnings;
    if (!(file_source_frames(file) > 1
              ? read_frame(file, &own, &image, err)
              : sandbox_decode(&own, file->file, &file->copy, &file->header,
                               file_source_eighths(file), &image, err)))
        return false;
    file->source.pixels = source_of_image(&image, err);
    image_release(&image);
    return file->source.pixels;
}
