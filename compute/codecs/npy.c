/*
 * NumPy's .npy: a signature, a Python dictionary that describes the array, and its elements. Debian
 * has no C library for it.
 */
#include "compute/codecs/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/codecs/array.h"

#define SIGNATURE "\x93NUMPY"
#define LONGEST_DICTIONARY 4096
#define WRITTEN_HEADER_BYTES 128 /* A multiple of 64, as numpy aligns its data. */

struct npy {
    struct array array;
    int64_t height, width, channels;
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

/* What would make an image of an array with three sides. */
static const char *shape_hint(const int64_t sides[3], enum axes layout)
{
    if (layout == AXES_HWC && sides[0] <= 4)
        return ", so try input_layout=chw, or transpose(1, 2, 0)";
    return layout == AXES_CHW && sides[2] <= 4 ? ", so try input_layout=hwc" : "";
}

static bool parse_shape(const char *value, const struct read_options *read, struct npy *npy,
                        struct error *err)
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
    int first = count == 3 && read->layout == AXES_CHW;
    *npy = (struct npy){npy->array, sides[first], sides[first + 1], sides[first ? 0 : 2]};
    if (count < 2 || count > 3 || npy->channels < 1 ||
        npy->channels > (read->all_bands ? MAX_CHANNELS : 4))
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the NPY array has shape %.*s; an image is (h, w) or %s, with up to %d "
                    "channels if alpha=false%s",
                    (int)min_size((size_t)(at + 1 - value), 100), value,
                    read->layout == AXES_CHW ? "(1 to 4, h, w)" : "(h, w, 1 to 4)", MAX_CHANNELS,
                    count == 3 ? shape_hint(sides, read->layout) : "");
    return true;
}

static bool parse_npy(struct bytes file, const struct read_options *read, struct npy *npy,
                      struct error *err)
{
    struct array *array = &npy->array;
    array->layout = read->layout;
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
           parse_shape(find_value(dictionary, "shape"), read, npy, err);
}

static enum sample_type decoded_type(const struct array *array)
{
    if (array->item.kind == 'b' || (array->item.kind == 'u' && array->item.bytes == 1))
        return SAMPLE_U8;
    return array->item.kind == 'u' && array->item.bytes == 2 ? SAMPLE_U16 : SAMPLE_F32;
}

static bool npy_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL(SIGNATURE));
}

static bool npy_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct npy npy;
    if (!parse_npy(file.bytes, &env->read, &npy, err) ||
        !image_header_set_shape(env, header, npy.width, npy.height, (int)npy.channels,
                                decoded_type(&npy.array), err))
        return false;
    struct number_format item = npy.array.item;
    size_t samples = (size_t)(npy.width * npy.height * npy.channels);
    if (!bytes_hold(file.bytes, npy.array.offset, samples * (size_t)item.bytes))
        return fail_cut_off(err, "NPY");
    header->holds_integers = header->shape.type == SAMPLE_F32 && item.kind != 'f';
    double sample_ns = !array_is_image(&npy.array, header->shape) ? 3 : item.kind == 'f' ? 0.4 : 0;
    header->decode_seconds = 1e-9 * sample_ns * (double)samples;
    return true;
}

static bool npy_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct npy npy;
    return parse_npy(file.bytes, &env->read, &npy, err) &&
           array_read(env, file, &npy.array, header->shape, image, err);
}

/* With a `count`, there is a first axis of that length. A lone channel has one only in CHW. */
static void write_header(struct shape shape, enum axes layout, int count, uint8_t *to)
{
    static const char *const types[] = {
        [SAMPLE_U8] = "|u1", [SAMPLE_U16] = "<u2", [SAMPLE_F32] = "<f4", [SAMPLE_F16] = "<f2"};
    char first[16] = "", before[16] = "", after[16] = "", dictionary[WRITTEN_HEADER_BYTES];
    if (count)
        snprintf(first, sizeof first, "%d, ", count);
    if (layout == AXES_CHW)
        snprintf(before, sizeof before, "%d, ", shape.channels);
    else if (shape.channels > 1)
        snprintf(after, sizeof after, ", %d", shape.channels);
    int length = snprintf(dictionary, sizeof dictionary,
                          "{'descr': '%s', 'fortran_order': False, 'shape': (%s%s%d, %d%s), }",
                          types[shape.type], first, before, shape.height, shape.width, after);
    memset(to, ' ', WRITTEN_HEADER_BYTES - 1);
    to[WRITTEN_HEADER_BYTES - 1] = '\n';
    uint8_t *at = store_bytes(to, LITERAL(SIGNATURE "\1\0"));
    at[0] = WRITTEN_HEADER_BYTES - 10;
    at[1] = 0;
    memcpy(at + 2, dictionary, (size_t)length);
}

struct buffer *npy_stack_header(struct buffer_pool *pool, struct shape shape, enum axes layout,
                                int count, struct error *err)
{
    struct buffer *header = buffer_new(pool, WRITTEN_HEADER_BYTES, err);
    if (header)
        write_header(shape, layout, count, header->data);
    return header;
}

static bool npy_encode(const struct codec_env *env, const struct image *image,
                       const struct encode_options *options, struct file *file, struct error *err)
{
    struct shape shape = array_shape(image->shape, options);
    struct buffer *out = buffer_new(env->pool, WRITTEN_HEADER_BYTES + shape_bytes(shape), err);
    if (!out)
        return false;
    write_header(shape, options->layout, 0, out->data);
    return keep_file_if(array_write(env, image, options, out->data + WRITTEN_HEADER_BYTES, err),
                        out, file);
}

static struct encode_cost npy_encode_cost(struct shape shape, const struct encode_options *options)
{
    struct encode_cost cost = array_encode_cost(shape, options);
    cost.seconds += 0.1e-9 * (double)cost.bytes;
    return cost;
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
    .holds_bands = true,
    .is_array = true,
    .keeps_hdr = true,
    .max_side = MAX_SIDE,
    .encode_cost = npy_encode_cost,
};
