/* The frames of GIF, APNG and WebP, read one by one and as a page, and written again. */
#include "tests/fuzz/decoding.h"

#define MOST_FRAMES 12

static void require_page(struct codec_env env, struct file file, const struct image *frame)
{
    env.read = (struct read_options){.page = 1, .has_page = true};
    struct image_header header;
    struct error err;
    if (!codec_read_header(&env, file, &header, &err))
        return;
    struct image page = decode_over(&env, file, &header, 0xff);
    require(page.buffer);
    /* With alpha, the colours under transparent pixels may differ. */
    if (!has_alpha(frame->shape.channels))
        require(memcmp(page.pixels, frame->pixels, shape_bytes(frame->shape)) == 0);
    image_release(&page);
    image_header_release(&header);
}

static void require_frames(const struct codec_env *env, struct frame_writer *writer, int count)
{
    struct file file;
    struct image_header header;
    struct error err;
    require(writer->finish(writer, env, &file, &err));
    require(codec_read_header(env, file, &header, &err) && header.frames == count);
    image_header_release(&header);
    buffer_release(file.buffer);
}

static void play(const struct codec_env *env, struct file file, const struct image_header *header)
{
    const struct codec *format = file.bytes.size % 4 ? &codec_gif : &codec_webp;
    struct encode_options options = {50, file.bytes.size % 8,
                                     .colors = file.bytes.size % 2 ? 0 : 5};
    bool can_write = header->shape.type == SAMPLE_U8 && has_color(header->shape.channels) &&
                     max_int(header->shape.width, header->shape.height) <= format->max_side;
    struct error err;
    struct frame_reader *reader = header->codec->open_frames(env, file, header, &err);
    struct frame_writer *writer = format->open_animation(format, &options, header->plays, &err);
    int count = 0;
    for (struct frame frame; count < min_int(header->frames, MOST_FRAMES); count++) {
        if (!reader->next(reader, env, &frame, &err)) {
            require(err.code != ERR_INTERNAL);
            break;
        }
        require(shape_equal(frame.image.shape, header->shape) && frame.seconds >= 0);
        if (count == 1)
            require_page(*env, file, &frame.image);
        require(!can_write || writer->add(writer, env, &frame, &err));
        image_release(&frame.image);
    }
    if (can_write && count > 1)
        require_frames(env, writer, count);
    writer->close(writer);
    reader->close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = FEW_PIXELS / 8,
                            .read = {.all_frames = true, .lenient = true}};
    env.formats = 1u << codec_index(&codec_gif) | 1u << codec_index(&codec_png) |
                  1u << codec_index(&codec_webp);
    struct file file = {{data, size}};
    struct image_header header;
    struct error err = {0};
    if (codec_read_header(&env, file, &header, &err)) {
        if (header.is_animation)
            play(&env, file, &header);
        image_header_release(&header);
    } else {
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL && err.detail[0]);
    }
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
