/* OpenRaster. An input that is no ZIP is the stack.xml of one, since few changes pass a checksum.
 */
#include <zip.h>

#include "compute/codecs/layer_stack.h"
#include "compute/codecs/support.h"
#include "tests/fuzz/decoding.h"
#include "worker/codec_list.h"

#define MOST_LAYERS 64

static void add_file(zip_t *archive, const char *name, struct bytes bytes)
{
    zip_int64_t index =
        zip_file_add(archive, name, zip_source_buffer(archive, bytes.data, bytes.size, 0), 0);
    require(index >= 0 && !zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0));
}

/* Beside it lies a small picture, "a". */
static struct buffer *wrap_stack(const struct codec_env *env, struct bytes xml)
{
    struct error err;
    struct image image;
    struct file png;
    require(image_new(&image, env->pool, (struct shape){5, 3, 4, SAMPLE_U8}, &err));
    memset(image.pixels, 0x90, shape_bytes(image.shape));
    require(codec_png.encode(env, &image, &(struct encode_options){0}, &png, &err));
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_source_keep(memory);
    zip_t *archive = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    add_file(archive, "stack.xml", xml);
    add_file(archive, "a", png.bytes);
    zip_stat_t status;
    require(!zip_close(archive) && !zip_source_stat(memory, &status) && !zip_source_open(memory));
    struct buffer *file = buffer_new(env->pool, status.size, &err);
    require(zip_source_read(memory, file->data, file->size) == (zip_int64_t)file->size);
    zip_source_free(memory);
    buffer_release(png.buffer);
    image_release(&image);
    return file;
}

static void read_file(const struct codec_env *env, struct file file)
{
    struct image_header header = {worker_codec(&codec_ora), .orientation = 1, .frames = 1};
    struct error err = {0};
    if (!header.codec->read_header(env, file, &header, &err))
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL && err.detail[0]);
    else if (env->read.most_layers)
        require(packed_stack_is_sound(buffer_bytes(header.layers), MOST_LAYERS));
    else if (header.decode_seconds < 0.02)
        decode_twice(*env, file, &header);
    image_header_release(&header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = FEW_PIXELS};
    struct file file = {{data, size}};
    if (!bytes_match(file.bytes, 0, LITERAL("PK")))
        file = file_of_buffer(wrap_stack(&env, file.bytes));
    read_file(&env, file);
    env.read.most_layers = MOST_LAYERS;
    read_file(&env, file);
    buffer_release(file.buffer);
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
