/*
 * Netpbm: PBM, PGM and PPM as text (P1 to P3) or binary (P4 to P6), and PAM (P7). stb_image knows
 * only P5 and P6, and refuses 5 of 8 sample files.
 */
#include <ctype.h>

#include "compute/codecs/support.h"

#define NUMBER_LIMIT INT32_MAX /* Larger numbers read as this, which every check refuses. */

struct pnm {
    bool text, bitmap; /* In a bitmap, 1 is black. */
    int64_t width, height, channels, maximum;
    struct bytes samples;
};

static void skip_line(struct bytes *rest)
{
    while (rest->size && rest->data[0] != '\n' && rest->data[0] != '\r')
        *rest = bytes_from(*rest, 1);
}

/* Skips comments too. False if nothing is left. */
static bool skip_space(struct bytes *rest)
{
    while (rest->size && (isspace(rest->data[0]) || rest->data[0] == '#')) {
        if (rest->data[0] == '#')
            skip_line(rest);
        else
            *rest = bytes_from(*rest, 1);
    }
    return rest->size > 0;
}

static bool read_number(struct bytes *rest, size_t max_digits, int64_t *number, struct error *err)
{
    if (!skip_space(rest))
        return fail_cut_off(err, "PNM");
    size_t digits = 0, limit = min_size(rest->size, max_digits);
    for (*number = 0; digits < limit && isdigit(rest->data[digits]); digits++) {
        *number = *number * 10 + (rest->data[digits] - '0');
        if (*number > NUMBER_LIMIT)
            *number = NUMBER_LIMIT;
    }
    *rest = bytes_from(*rest, digits);
    return digits > 0 || fail_damaged(err, "PNM", "something else stands where a number belongs");
}

static bool take_word(struct bytes *rest, struct bytes word)
{
    bool found = bytes_match(*rest, 0, word);
    if (found)
        *rest = bytes_from(*rest, word.size);
    return found;
}

static bool read_pam_fields(struct bytes *rest, struct pnm *pnm, struct error *err)
{
    while (skip_space(rest)) {
        if (take_word(rest, LITERAL("ENDHDR")))
            return true;
        if (take_word(rest, LITERAL("TUPLTYPE CMYK")))
            return fail(err, ERR_UNSUPPORTED_FORMAT, "PAM in CMYK is not read");
        int64_t *field = take_word(rest, LITERAL("WIDTH"))    ? &pnm->width
                         : take_word(rest, LITERAL("HEIGHT")) ? &pnm->height
                         : take_word(rest, LITERAL("DEPTH"))  ? &pnm->channels
                         : take_word(rest, LITERAL("MAXVAL")) ? &pnm->maximum
                                                              : NULL;
        if (field && !read_number(rest, SIZE_MAX, field, err))
            return false;
        skip_line(rest);
    }
    return fail_cut_off(err, "PNM");
}

static bool parse(struct bytes file, struct pnm *pnm, struct error *err)
{
    int kind = file.data[1] - '0';
    struct bytes rest = bytes_from(file, 2);
    *pnm = (struct pnm){.text = kind <= 3, .bitmap = kind == 1 || kind == 4};
    if (kind == 7) {
        if (!read_pam_fields(&rest, pnm, err))
            return false;
    } else {
        pnm->channels = kind % 3 == 0 ? 3 : 1;
        pnm->maximum = 1;
        if (!read_number(&rest, SIZE_MAX, &pnm->width, err) ||
            !read_number(&rest, SIZE_MAX, &pnm->height, err) ||
            (!pnm->bitmap && !read_number(&rest, SIZE_MAX, &pnm->maximum, err)))
            return false;
    }
    if (bytes_match(rest, 0, LITERAL("#")))
        skip_line(&rest);
    /* One byte ends the header; two where its first line, too, ended as on Windows. */
    bool crlf = bytes_match(file, 2, LITERAL("\r\n")) && bytes_match(rest, 0, LITERAL("\r\n"));
    pnm->samples = bytes_from(rest, crlf ? 2 : 1);
    if (pnm->maximum < 1 || pnm->maximum > UINT16_MAX)
        return fail_damaged(err, "PNM", "its maximum is not 1 to 65535");
    if (pnm->channels < 1 || pnm->channels > 4)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "PAM of depth %d is not read, only 1 to 4",
                    (int)pnm->channels);
    return true;
}

static size_t binary_row_bytes(const struct pnm *pnm, struct shape shape)
{
    return pnm->bitmap ? (size_t)divide_up(shape.width, 8) : shape_row_bytes(shape);
}

static bool pnm_sniff(struct bytes start)
{
    return start.size >= 3 && start.data[0] == 'P' && start.data[1] >= '1' &&
           start.data[1] <= '7' && (isspace(start.data[2]) || start.data[2] == '#');
}

static bool pnm_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct pnm pnm;
    if (!parse(file.bytes, &pnm, err) ||
        !image_header_set_shape(env, header, pnm.width, pnm.height, (int)pnm.channels,
                                pnm.maximum > UINT8_MAX ? SAMPLE_U16 : SAMPLE_U8, err))
        return false;
    size_t samples = (size_t)(pnm.width * pnm.height * pnm.channels);
    size_t least_bytes =
        pnm.text ? samples : binary_row_bytes(&pnm, header->shape) * (size_t)pnm.height;
    if (pnm.samples.size < least_bytes)
        return fail_cut_off(err, "PNM");
    header->is_indexed = pnm.channels == 1 && pnm.maximum < 16;
    double sample_ns = pnm.text ? 15 : pnm.maximum == UINT8_MAX ? 0 : 3;
    header->decode_seconds = 1e-9 * sample_ns * (double)samples;
    return true;
}

struct conversion {
    struct pnm pnm;
    const struct image *image;
};

static bool put_sample(const struct conversion *job, int y, size_t index, int64_t value,
                       struct error *err)
{
    if (value > job->pnm.maximum)
        return fail_damaged(err, "PNM", "a sample is above its header's maximum");
    int type = job->image->shape.type;
    uint32_t light = (uint32_t)(job->pnm.bitmap ? !value : value);
    set_sample(image_at(job->image, 0, y), type, index,
               scale_sample(light, (uint32_t)job->pnm.maximum, type));
    return true;
}

static bool convert_binary_row(const void *context, int y, struct error *err)
{
    const struct conversion *job = context;
    struct shape shape = job->image->shape;
    const uint8_t *row = job->pnm.samples.data + (size_t)y * binary_row_bytes(&job->pnm, shape);
    int bits = job->pnm.bitmap ? 1 : 8 * sample_bytes(shape.type);
    for (size_t i = 0; i < (size_t)shape.width * (size_t)shape.channels; i++)
        if (!put_sample(job, y, i, load_bits(row, i, bits), err))
            return false;
    return true;
}

static bool convert_text(const struct codec_env *env, const struct conversion *job,
                         struct error *err)
{
    const struct pnm *pnm = &job->pnm;
    struct bytes rest = pnm->samples;
    int64_t value = 0;
    for (int y = 0; y < pnm->height; y++) {
        if (!deadline_check(env->deadline, err))
            return false;
        for (size_t i = 0; i < (size_t)(pnm->width * pnm->channels); i++)
            if (!read_number(&rest, pnm->bitmap ? 1 : SIZE_MAX, &value, err) ||
                !put_sample(job, y, i, value, err))
                return false;
    }
    bool may_lack_digits = rest.size == 0 && value > 0 && value * 10 <= pnm->maximum;
    if (may_lack_digits)
        codec_warn(env, WARNING_INCOMPLETE);
    return true;
}

static bool pnm_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct conversion job = {.image = image};
    if (!parse(file.bytes, &job.pnm, err))
        return false;
    if (!job.pnm.text && job.pnm.maximum == UINT8_MAX)
        return image_of_samples(env, file, file.bytes.size - job.pnm.samples.size, header->shape,
                                image, err);
    if (!image_new(image, env->pool, header->shape, err))
        return false;
    return keep_image_if(job.pnm.text
                             ? convert_text(env, &job, err)
                             : for_each_row(env, header->shape, convert_binary_row, &job, err),
                         image);
}

const struct codec codec_pnm = {
    .name = "pnm",
    .media_type = "image/x-portable-anymap",
    .sniff = pnm_sniff,
    .read_header = pnm_read_header,
    .decode = pnm_decode,
};
