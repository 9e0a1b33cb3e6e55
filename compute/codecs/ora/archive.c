#include "compute/codecs/ora/archive.h"

#include "compute/codecs/png/chunks.h"
#include "compute/codecs/png/format.h"

/* Of a PNG: its signature, and its first chunk as far as the bit depth. */
#define PNG_START LITERAL(PNG_SIGNATURE "\0\0\0\rIHDR")
#define PNG_START_BYTES 25

static bool explain(zip_error_t *error, struct error *err)
{
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_MEMORY)
        return fail_no_memory(err);
    if (code == ZIP_ER_NOZIP)
        return fail_cut_off(err, ORA_FORMAT);
    return fail_damaged(err, ORA_FORMAT, zip_error_strerror(error));
}

zip_t *archive_open(struct bytes bytes, struct error *err)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive) {
        explain(&error, err);
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return archive;
}

struct archive_entry archive_find(zip_t *archive, const char *name)
{
    zip_stat_t status;
    /* Names are UTF-8, whether or not the archive says so. */
    if (zip_stat(archive, name, ZIP_FL_ENC_RAW, &status) != 0 &&
        zip_stat(archive, name, 0, &status) != 0)
        return (struct archive_entry){-1};
    return (struct archive_entry){(zip_int64_t)status.index, status.size};
}

bool archive_read(zip_t *archive, struct archive_entry entry, uint8_t *to, size_t size,
                  struct error *err)
{
    zip_file_t *file = zip_fopen_index(archive, (zip_uint64_t)entry.index, 0);
    if (!file)
        return explain(zip_get_error(archive), err);
    /* libzip compares the checksum only when it is asked for more than there is. */
    bool ok = zip_fread(file, to, size) == (zip_int64_t)size &&
              (size < entry.size || zip_fread(file, &(char){0}, 1) == 0);
    if (!ok && zip_error_code_zip(zip_file_get_error(file)) != ZIP_ER_OK)
        explain(zip_file_get_error(file), err);
    else if (!ok)
        (void)fail_damaged(err, ORA_FORMAT, "a file in it is not of the size that it states");
    zip_fclose(file);
    return ok;
}

struct buffer *archive_load(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                            struct error *err)
{
    struct buffer *buffer =
        quota_take(env->quota, entry.size, err) ? buffer_new(env->pool, entry.size, err) : NULL;
    if (buffer && archive_read(archive, entry, buffer->data, entry.size, err))
        return buffer;
    buffer_release(buffer);
    return NULL;
}

bool archive_measure_png(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                         struct shape *shape, struct error *err)
{
    uint8_t start[PNG_START_BYTES];
    *shape = (struct shape){0};
    if (entry.size < sizeof start)
        return true;
    if (!archive_read(archive, entry, start, sizeof start, err))
        return false;
    if (!bytes_match((struct bytes){start, sizeof start}, 0, PNG_START))
        return true;
    struct image_header header = {&codec_png};
    if (!image_header_set_shape(env, &header, load_be32(start + 16), load_be32(start + 20), 4,
                                start[24] == 16 ? SAMPLE_U16 : SAMPLE_U8, err))
        return false;
    *shape = header.shape;
    return true;
}

/* No option of the request is meant for a PNG in there, but the wish for metadata. */
static bool read_png_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct codec_env own = *env;
    own.read = (struct read_options){.keeps_metadata = env->read.keeps_metadata};
    *header = (struct image_header){&codec_png, .orientation = 1, .frames = 1};
    return codec_png.read_header(&own, file, header, err);
}

bool archive_read_png_header(const struct codec_env *env, zip_t *archive,
                             struct archive_entry entry, struct image_header *header,
                             struct error *err)
{
    *header = (struct image_header){0};
    struct buffer *file = archive_load(env, archive, entry, err);
    bool ok = file && read_png_header(env, file_of_buffer(file), header, err);
    buffer_release(file);
    if (!ok)
        image_header_release(header);
    return ok;
}

/* Removes the chunks that the pixels do not need. In each layer they could inflate to megabytes. */
static struct file strip_png(struct buffer *png)
{
    struct png_cursor cursor = {buffer_bytes(png)};
    size_t start = LITERAL(PNG_SIGNATURE).size, kept = start;
    for (; png_next_chunk(&cursor) && cursor.offset <= png->size; start = cursor.offset) {
        bool is_critical = !(cursor.type.data[0] & 0x20);
        if (!is_critical && !bytes_equal(cursor.type, LITERAL("tRNS")))
            continue;
        memmove(png->data + kept, png->data + start, cursor.offset - start);
        kept += cursor.offset - start;
    }
    memmove(png->data + kept, png->data + start, png->size - start);
    return (struct file){{png->data, kept + png->size - start}, png};
}

bool archive_decode_png(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                        struct image *image, struct error *err)
{
    struct buffer *png = archive_load(env, archive, entry, err);
    if (!png)
        return false;
    struct file file = strip_png(png);
    struct image_header header;
    bool ok = read_png_header(env, file, &header, err) &&
              codec_png.decode(env, file, &header, 8, image, err);
    image_header_release(&header);
    buffer_release(png);
    return ok;
}
