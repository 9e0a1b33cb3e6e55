/*
 * NumPy's .npy: a signature, a Python dictionary that describes the array, and its elements. Debian
 * has no C library for it.
 */
#include "compute/codecs/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/codecs/support.h"

#define SIGNATURE "\x93NUMPY"
#define LONGEST_DICTIONARY 4096
#define WRITTEN_HEADER_BYTES 128 /* A multiple of 64, as numpy aligns its data. */

struct array {
    struct number_format item;
    bool column_major;
    int64_t height, width, channels;
    size_t offset; /* Of the elements. */
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* What follows `'key':`, or "" if the key is missing. */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    if (!at)
        return "";
    at += strlen(key);
    if (*at != '\'' && *at != '"')
        return "";
    at = skip_spaces(at + 1);
    return *at == ':' ? skip_spaces(at + 1) : "";
}

static bool parse_type(const char *value, struct array *array, struct error *err)
{
    static const char known[][3] = {"b1", "u1", "u2", "u4", "u8", "i1",
                                    "i2", "i4", "i8", "f2", "f4", "f8"};
    if (*value == '[')
        return fail(err, ERR_UNSUPPORTED_FORMAT, "the NPY array is structured; send plain numbers");
    if (*value != '\'' && *value != '"')
        return fail_damaged(err, "NPY", "its header has no descr");
    const char *type = value + 1;
    array->item.big_endian = *type == '>';
    const char *code = type + strspn(type, "<>|=");
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strncmp(code, known[i], 2) == 0 && code[2] == *value) {
            array->item.kind = code[0];
            array->item.bytes = code[1] - '0';
            return true;
        }
    }
    return fail(err, ERR_UNSUPPORTED_FORMAT,
                "the NPY array has dtype %.*s; send bool, integers, or floats of up to 64 bits",
                (int)min_size(strcspn(type, "'\""), 16), type);
}

static bool parse_shape(const char *value, struct array *array, struct error *err)
{
    if (*value != '(')
        return fail_damaged(err, "NPY", "its header has no shape");
    int64_t sides[3] = {0, 0, 1};
    int count = 0;
    const char *at = skip_spaces(value + 1);
    for (char *end; isdigit((uint8_t)*at); at = end + strspn(end, "L, "), count++) {
        int64_t side = strtoll(at, &end, 10);
        if (count < COUNT_OF(sides))
            sides[count] = side;
    }
    if (*at != ')')
        return fail_damaged(err, "NPY", "its shape is no tuple of sizes");
    if (count < 2 || count > 3 || sides[2] < 1 || sides[2] > 4)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the NPY array has shape %.*s; an image is (h, w) or (h, w, 1 to 4)%s",
                    (int)min_size((size_t)(at + 1 - value), 100), value,
                    count == 3 && sides[0] <= 4 ? ", so try transpose(1, 2, 0)" : "");
    array->height = sides[0];
    array->width = sides[1];
    array->channels = sides[2];
    return true;
}

static bool parse_array(struct bytes file, struct array *array, struct error *err)
{
    if (file.size < 12)
        return fail_cut_off(err, "NPY");
    int version = file.data[6];
    if (version < 1 || version > 3)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "NPY version %d is not read", version);
    size_t start = version == 1 ? 10 : 12;
    size_t length = version == 1 ? load_le16(file.data + 8) : load_le32(file.data + 8);
    if (!bytes_hold(file, start, length))
        return fail_cut_off(err, "NPY");
    array->offset = start + length;

    char dictionary[LONGEST_DICTIONARY + 1]; /* What lies beyond is padding. */
    length = min_size(length, LONGEST_DICTIONARY);
    memcpy(dictionary, file.data + start, length);
    dictionary[length] = '\0';
    const char *order = find_value(dictionary, "fortran_order");
    array->column_major = strncmp(order, "True", 4) == 0;
    if (!array->column_major && strncmp(order, "False", 5) != 0)
        return fail_damaged(err, "NPY", "its header has no fortran_order");
    return parse_type(find_value(dictionary, "descr"), array, err) &&
           parse_shape(find_value(dictionary, "shape"), array, err);
}

static enum sample_type decoded_type(const struct array *array)
{
    if (array->item.kind == 'b' || (array->item.kind == 'u' && array->item.bytes == 1))
        return SAMPLE_U8;
    return array->item.kind == 'u' && array->item.bytes == 2 ? SAMPLE_U16 : SAMPLE_F32;
}

static bool needs_no_conversion(const struct array *array)
{
    bool same_type = array->item.kind == 'f' ? array->item.bytes == 4
                                             : array->item.kind == 'u' && array->item.bytes <= 2;
    return same_type && !array->column_major && (!array->item.big_endian || array->item.bytes == 1);
}

static bool npy_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL(SIGNATURE));
}

static bool npy_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct array array;
    if (!parse_array(file.bytes, &array, err) ||
        !image_header_set_shape(env, header, array.width, array.height, (int)array.channels,
                                decoded_type(&array), err))
        return false;
    size_t samples = (size_t)(array.width * array.height * array.channels);
    if (!bytes_hold(file.bytes, array.offset, samples * (size_t)array.item.bytes))
        return fail_cut_off(err, "NPY");
    header->holds_integers = header->shape.type == SAMPLE_F32 && array.item.kind != 'f';
    double sample_ns = !needs_no_conversion(&array) ? 3 : array.item.kind == 'f' ? 0.4 : 0;
    header->decode_seconds = 1e-9 * sample_ns * (double)samples;
    return true;
}

struct conversion {
    struct array array;
    const uint8_t *items;
    struct image *image;
};

static bool convert_row(const void *context, int y, struct error *err)
{
    const struct conversion *job = context;
    const struct array array = job->array;
    uint8_t *row = image_at(job->image, 0, y);
    int type = job->image->shape.type;
    for (int64_t x = 0, i = 0; x < array.width; x++) {
        for (int64_t c = 0; c < array.channels; c++, i++) {
            int64_t index = array.column_major ? (c * array.width + x) * array.height + y
                                               : y * array.width * array.channels + i;
            double value = load_number(array.item, job->items + index * array.item.bytes);
            if (!check_exact(array.item, value, (int)x, y, (int)c, err))
                return false;
            set_sample(row, type, (size_t)i, value);
        }
    }
    return true;
}

static bool npy_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct conversion job = {.image = image};
    if (!parse_array(file.bytes, &job.array, err))
        return false;
    job.items = file.bytes.data + job.array.offset;
    bool filled =
        needs_no_conversion(&job.array)
            ? image_of_samples(env, file, job.array.offset, header->shape, image, err)
            : image_new(image, env->pool, header->shape, err) &&
                  keep_image_if(for_each_row(env, header->shape, convert_row, &job, err), image);
    return filled && keep_image_if(check_finite(env, image, err), image);
}

/* With a `count`, there is a first axis of that length. */
static void write_header(struct shape shape, int count, uint8_t *to)
{
    static const char *const types[] = {"|u1", "<u2", "<f4"};
    char first[16] = "", channels[16] = "", dictionary[WRITTEN_HEADER_BYTES];
    if (count)
        snprintf(first, sizeof first, "%d, ", count);
    if (shape.channels > 1)
        snprintf(channels, sizeof channels, ", %d", shape.channels);
    int length = snprintf(dictionary, sizeof dictionary,
                          "{'descr': '%s', 'fortran_order': False, 'shape': (%s%d, %d%s), }",
                          types[shape.type], first, shape.height, shape.width, channels);
    memset(to, ' ', WRITTEN_HEADER_BYTES - 1);
    to[WRITTEN_HEADER_BYTES - 1] = '\n';
    uint8_t *at = store_bytes(to, LITERAL(SIGNATURE "\1\0"));
    at[0] = WRITTEN_HEADER_BYTES - 10;
    at[1] = 0;
    memcpy(at + 2, dictionary, (size_t)length);
}

struct buffer *npy_stack_header(struct buffer_pool *pool, struct shape shape, int count,
                                struct error *err)
{
    struct buffer *header = buffer_new(pool, WRITTEN_HEADER_BYTES, err);
    if (header)
        write_header(shape, count, header->data);
    return header;
}

static bool npy_encode(const struct codec_env *env, const struct image *image,
                       const struct encode_options *options, struct file *file, struct error *err)
{
    (void)options;
    struct buffer *out =
        buffer_new(env->pool, WRITTEN_HEADER_BYTES + shape_bytes(image->shape), err);
    if (!out)
        return false;
    write_header(image->shape, 0, out->data);
    return keep_file_if(pack_rows(env, image, out->data + WRITTEN_HEADER_BYTES, err), out, file);
}

const struct codec codec_npy = {
    .name = "npy",
    .media_type = "application/x-npy",
    .sniff = npy_sniff,
    .read_header = npy_read_header,
    .decode = npy_decode,
    .encode = npy_encode,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_ns = 0.1,
    .encode_overhead = 1,
};
