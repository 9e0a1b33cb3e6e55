/* HEIF's boxes and HEVC's parameters, and the stream that is made of them for NVDEC. */
#include "compute/executors/gpu/heif/stream.h"
#include "tests/fuzz/decoding.h"
#include "worker/codec_list.h"

#define MAX_PIXELS 200000 /* NVDEC takes no small tiles. */

static void read_page(const struct codec_env *env, struct file file)
{
    struct image_header header = {&worker_codec_heif};
    struct error err = {0};
    if (!worker_codec_heif.read_header(env, file, &header, &err)) {
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL && err.detail[0]);
        image_header_release(&header);
        return;
    }
    require(header.orientation >= 1 && header.orientation <= 8);
    const struct heif_layout *layout = heif_checked_layout(file.bytes, &header);
    struct buffer *stream = layout ? heif_stream_new(file.bytes, layout, env->pool, &err) : NULL;
    require(!stream || stream->size <= heif_stream_bytes(layout));
    buffer_release(stream);

    struct image first = decode_over(env, file, &header, 0), second = {0};
    if (first.buffer)
        second = decode_over(env, file, &header, 0xff);
    require(!first.buffer ||
            (second.buffer && memcmp(first.pixels, second.pixels, shape_bytes(first.shape)) == 0));
    image_release(&first);
    image_release(&second);
    image_header_release(&header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = MAX_PIXELS,
                            .read = {.keeps_metadata = true}};
    for (; env.read.page < 2; env.read.page++)
        read_page(&env, (struct file){{data, size}});
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
