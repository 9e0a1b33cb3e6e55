#include "compute/codecs/exif.h"
#include "compute/codecs/jpeg_common.h"
#include "compute/color/cmyk.h"

/* Encoders write about ten. Each costs a pass over the whole picture, however short it is. */
#define MAX_SCANS 500
#define ROWS_PER_CALL 64

static bool check_kind(const struct jpeg_markers *markers, struct error *err)
{
    const enum error_code code = ERR_UNSUPPORTED_FORMAT;
    if (markers->frame == FRAME_OTHER)
        return fail(err, code, "lossless JPEG, hierarchical JPEG and JPEG-LS are not read");
    if (markers->precision != 8)
        return fail(err, code, "%d-bit JPEG is not read, only 8-bit", markers->precision);
    if (markers->color == COLOR_OTHER)
        return fail(err, code, "JPEG with %d components is not read", markers->components);
    if (markers->height == 0)
        return fail(err, code, "JPEG that gives its height only at its end (DNL) is not read");
    return true;
}

static size_t count_samples(const struct jpeg_markers *markers)
{
    size_t blocks = 0;
    for (int i = 0; i < markers->components; i++)
        blocks += (size_t)markers->sampling[i].across * (size_t)markers->sampling[i].down;
    if (markers->components == 1)
        blocks = 1;
    return blocks * DCTSIZE2 * (size_t)divide_up(markers->width, markers->mcu_width) *
           (size_t)divide_up(markers->height, markers->mcu_height);
}

static void estimate_costs(const struct jpeg_markers *markers, size_t file_size,
                           struct header *header)
{
    size_t samples = count_samples(markers);
    size_t rows = (size_t)markers->width * (size_t)markers->components * 2 * ROWS_PER_CALL;
    size_t coefficients = markers->single_scan ? 0 : samples * sizeof(JCOEF);
    header->working_bytes = 128 * KIB + rows + coefficients;

    double byte_ns = markers->arithmetic ? 90 : markers->frame == FRAME_PROGRESSIVE ? 28 : 9;
    double sample_ns = markers->single_scan ? 0.9 : 2.5;
    header->decode_seconds = 1e-9 * (byte_ns * (double)file_size + sample_ns * (double)samples);
    if (markers->color == COLOR_INK) {
        header->working_bytes += CMYK_WORKING_BYTES;
        header->decode_seconds += 1e-9 * CMYK_PIXEL_NS * markers->width * markers->height;
    }
}

bool jpeg_file_header(const struct codec_env *env, struct file file, struct header *header,
                      struct error *err)
{
    struct jpeg_markers markers;
    if (!jpeg_markers_head(file.bytes, &markers, err) || !check_kind(&markers, err) ||
        !header_set_shape(env, header, markers.width, markers.height,
                          markers.color == COLOR_GREY ? 1 : 3, SAMPLE_U8, err))
        return false;
    if (max_int(markers.width, markers.height) > JPEG_MAX_DIMENSION)
        return fail(err, ERR_TOO_LARGE, "the JPEG is %d x %d; that format's limit is %ld a side",
                    markers.width, markers.height, JPEG_MAX_DIMENSION);
    header->orientation = exif_orientation(markers.exif);
    header->can_shrink = markers.color != COLOR_INK; /* Inks do not average as light does. */
    estimate_costs(&markers, file.bytes.size, header);
    if (markers.color == COLOR_INK)
        return true;

    struct buffer *profile;
    bool ok = jpeg_join_profile(file.bytes, env->pool, &profile, err) &&
              header_set_profile(env, header, buffer_bytes(profile), err);
    buffer_release(profile);
    return ok;
}

/* What the decoders of one file share. */
struct reading {
    const struct codec_env *env;
    const struct header *header;
    struct bytes file;
    struct jpeg_markers markers;
    int eighths;
    struct cmyk *cmyk; /* NULL unless the file holds inks. */
    struct image *image;
};

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_trap trap;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const struct reading *reading;
};

static void do_nothing(j_decompress_ptr jpeg)
{
    (void)jpeg;
}

/*
 * A single Huffman scan may lack its EOI, since libjpeg warns if it misses any bits. With other
 * kinds nothing tells how much is lost.
 */
static boolean on_end_of_input(j_decompress_ptr jpeg)
{
    static const JOCTET end_of_image[] = {0xff, MARKER_EOI};
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    const struct jpeg_markers *markers = &decoder->reading->markers;
    if (!markers->single_scan || markers->arithmetic) {
        (void)fail_cut_off(decoder->trap.err, "JPEG");
        longjmp(decoder->trap.escape, 1);
    }
    jpeg->src->next_input_byte = end_of_image;
    jpeg->src->bytes_in_buffer = sizeof end_of_image;
    return TRUE;
}

static void skip_input(j_decompress_ptr jpeg, long count)
{
    size_t skipped = count > 0 ? min_size((size_t)count, jpeg->src->bytes_in_buffer) : 0;
    jpeg->src->next_input_byte += skipped;
    jpeg->src->bytes_in_buffer -= skipped;
}

/* libjpeg calls it for each row of MCUs in each scan. */
static void on_progress(j_common_ptr jpeg)
{
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    if (decoder->jpeg.input_scan_number > MAX_SCANS)
        set_error(decoder->trap.err, ERR_DAMAGED_IMAGE, "the JPEG has over %d scans", MAX_SCANS);
    else if (deadline_check(decoder->reading->env->deadline, decoder->trap.err))
        return;
    longjmp(decoder->trap.escape, 1);
}

static void read_rows(struct jpeg_decompress_struct *jpeg, const struct image *image)
{
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW rows[ROWS_PER_CALL];
        int top = (int)jpeg->output_scanline;
        int count = min_int(ROWS_PER_CALL, image->shape.height - top);
        for (int i = 0; i < count; i++)
            rows[i] = image_at(image, 0, top + i);
        jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
}

/* Every program that writes inks into JPEG inverts them, as Photoshop does. */
static void read_ink_rows(struct jpeg_decompress_struct *jpeg, const struct image *image,
                          const struct cmyk *cmyk)
{
    size_t size = (size_t)image->shape.width * 4;
    JSAMPARRAY inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, (JDIMENSION)size, 1);
    uint8_t *row = inks[0];
    for (int y = 0; y < image->shape.height; y++) {
        jpeg_read_scanlines(jpeg, inks, 1);
        for (size_t i = 0; i < size; i++)
            row[i] = (uint8_t)~row[i];
        cmyk_to_srgb(cmyk, row, image_at(image, 0, y), image->shape.width);
    }
}

static bool check_matches_header(const struct jpeg_decompress_struct *jpeg,
                                 const struct reading *reading, struct error *err)
{
    struct shape shape = reading->image->shape;
    if ((int)jpeg->output_width != shape.width || (int)jpeg->output_height != shape.height ||
        jpeg->output_components != (reading->cmyk ? 4 : shape.channels))
        return fail_damaged(err, "JPEG", "its headers contradict each other");
    for (int i = 0; i < jpeg->num_components; i++)
        if (!jpeg->comp_info[i].quant_table) /* A component's first scan sets it. */
            return fail_damaged(err, "JPEG", "no scan holds one of its components");
    return true;
}

static bool run_decoder(struct decoder *decoder)
{
    if (setjmp(decoder->trap.escape))
        return false;
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    const struct reading *reading = decoder->reading;
    jpeg_create_decompress(jpeg);
    jpeg->src = &decoder->source;
    jpeg->progress = &decoder->progress;
    jpeg->mem->max_memory_to_use = (long)(2 * reading->header->working_bytes);
    jpeg_read_header(jpeg, TRUE);
    jpeg->scale_num = (unsigned)reading->eighths;
    jpeg->scale_denom = 8;
    jpeg_start_decompress(jpeg);
    if (!check_matches_header(jpeg, reading, decoder->trap.err))
        return false;
    if (reading->cmyk)
        read_ink_rows(jpeg, reading->image, reading->cmyk);
    else
        read_rows(jpeg, reading->image);
    /* Arithmetic decoding reads zeros past any marker, so only the EOI shows a whole file. */
    if (reading->markers.arithmetic)
        jpeg_finish_decompress(jpeg);
    return true;
}

static bool decode_whole(const struct reading *reading, struct error *err)
{
    struct decoder decoder = {
        .source = {reading->file.data, reading->file.size, do_nothing, on_end_of_input, skip_input,
                   jpeg_resync_to_restart, do_nothing},
        .progress = {on_progress},
        .reading = reading,
    };
    decoder.jpeg.err = jpeg_trap_init(&decoder.trap, err);
    bool ok = run_decoder(&decoder);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}

static bool open_inks(struct reading *reading, struct error *err)
{
    struct buffer *profile;
    if (!jpeg_join_profile(reading->file, reading->env->pool, &profile, err))
        return false;
    reading->cmyk = cmyk_new(buffer_bytes(profile), SAMPLE_U8, false, err);
    buffer_release(profile);
    return reading->cmyk != NULL;
}

bool jpeg_file_decode(const struct codec_env *env, struct file file, const struct header *header,
                      int eighths, struct image *image, struct error *err)
{
    struct reading reading = {env, header, file.bytes, .eighths = eighths, .image = image};
    if (!jpeg_markers_head(file.bytes, &reading.markers, err) ||
        (reading.markers.color == COLOR_INK && !open_inks(&reading, err)))
        return false;
    struct shape shape = header->shape;
    shape.width = divide_up(shape.width * eighths, 8);
    shape.height = divide_up(shape.height * eighths, 8);
    bool ok = image_new(image, env->pool, shape, err) &&
              keep_image_if(decode_whole(&reading, err), image);
    cmyk_free(reading.cmyk);
    return ok;
}
