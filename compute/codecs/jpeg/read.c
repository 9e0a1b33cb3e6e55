/*
 * Where restart markers fall on the start of a row, threads decode bands side by side: each is
 * shown the file as if it began at such a marker. The pixels are those of a single decoder.
 * Of any other regular file, libjpeg gets only the coefficients.
 */
#include "compute/base/parallel.h"
#include "compute/codecs/jpeg/inject.h"
#include "compute/codecs/jpeg/metadata.h"
#include "compute/color/cmyk.h"

#include <jerror.h>
#include <jpegint.h>

/* Encoders write about ten. Each costs a pass over the whole picture, however short it is. */
#define MAX_SCANS 500
#define ROWS_PER_CALL 64
#define MAX_BANDS 64
#define LEAST_BAND_PIXELS (1 << 17)

static bool check_kind(const struct jpeg_markers *markers, struct error *err)
{
    const enum error_code code = ERR_UNSUPPORTED_FORMAT;
    if (markers->frame == FRAME_OTHER)
        return fail(err, code, "lossless JPEG, hierarchical JPEG and JPEG-LS are not read");
    if (markers->precision != 8)
        return fail(err, code, "%d-bit JPEG is not read, only 8-bit", markers->precision);
    if (markers->color == COLOR_OTHER)
        return fail(err, code, "JPEG with %d components is not read", markers->components);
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
                           struct image_header *header)
{
    size_t samples = count_samples(markers);
    size_t rows = (size_t)markers->width * (size_t)markers->components * 2 * ROWS_PER_CALL;
    header->working_bytes = 128 * KIB + rows;
    /* libjpeg, which gets the file if it proves irregular, keeps all its coefficients. */
    if (!markers->single_scan)
        header->working_bytes += samples * sizeof(JCOEF);

    double byte_ns = markers->arithmetic ? 150 : markers->frame == FRAME_PROGRESSIVE ? 60 : 12;
    header->decode_seconds = 2e-9 * (double)samples;
    if (jpeg_entropy_takes(markers)) {
        header->working_bytes += jpeg_entropy_bytes(markers, file_size);
        header->decode_seconds += jpeg_entropy_seconds(markers, file_size);
    } else {
        header->decode_seconds += 1e-9 * byte_ns * (double)file_size;
    }
    if (markers->color == COLOR_INK) {
        header->working_bytes += CMYK_WORKING_BYTES;
        header->decode_seconds += 1e-9 * CMYK_PIXEL_NS * markers->width * markers->height;
    }
}

bool jpeg_file_header(const struct codec_env *env, struct file file, struct image_header *header,
                      struct error *err)
{
    struct jpeg_markers markers;
    if (!jpeg_markers_head(file.bytes, &markers, err) || !check_kind(&markers, err) ||
        !image_header_set_shape(env, header, markers.width, markers.height,
                                markers.color == COLOR_GREY ? 1 : 3, SAMPLE_U8, err))
        return false;
    if (max_int(markers.width, markers.height) > JPEG_MAX_DIMENSION)
        return fail(err, ERR_TOO_LARGE, "the JPEG is %d x %d; that format's limit is %ld a side",
                    markers.width, markers.height, JPEG_MAX_DIMENSION);
    header->can_shrink = markers.color != COLOR_INK; /* Inks do not average as light does. */
    estimate_costs(&markers, file.bytes.size, header);
    return jpeg_read_metadata(env, file.bytes, header, err);
}

/* Rows are those of the full size. */
struct band {
    int top, bottom;
    int first_row; /* Above `top`, since chroma is interpolated between rows. */
    size_t offset; /* Of the coded data for `first_row`. */
};

/* What the decoders of one file share. */
struct reading {
    const struct codec_env *env;
    const struct image_header *header;
    struct bytes file;
    struct jpeg_markers markers;
    int eighths;
    struct cmyk *cmyk;            /* NULL unless the file holds inks. */
    struct jpeg_entropy *entropy; /* NULL where libjpeg reads the codes. */
    struct image *image;
    struct band bands[MAX_BANDS];
};

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_trap trap;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const struct reading *reading;
    struct band band;
    struct bytes pieces[4]; /* The file as libjpeg sees it. */
    int next_piece;         /* Past the last piece, it has been shown an EOI that the file lacks. */

    /* libjpeg's own methods, which ours go on to. */
    void (*emit_message)(j_common_ptr jpeg, int level);
    boolean (*decode_mcu)(j_decompress_ptr jpeg, JBLOCKROW *blocks);
    int scan;
    int64_t mcus_left; /* In that scan, after the one that is being decoded. */
};

static void do_nothing(j_decompress_ptr jpeg)
{
    (void)jpeg;
}

/* After the file comes an EOI, so that libjpeg makes the most of what there is. */
static boolean on_input_used_up(j_decompress_ptr jpeg)
{
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    int index = decoder->next_piece++, count = COUNT_OF(decoder->pieces);
    struct bytes piece = index < count ? decoder->pieces[index] : LITERAL("\xff\xd9");
    if (index > count || piece.size == 0) {
        (void)fail_cut_off(decoder->trap.err, "JPEG");
        longjmp(decoder->trap.escape, 1);
    }
    jpeg->src->next_input_byte = piece.data;
    jpeg->src->bytes_in_buffer = piece.size;
    return TRUE;
}

/* A band's restart markers do not count from 0. jpeg_markers_scan() has checked their order. */
static boolean accept_restart(j_decompress_ptr jpeg, int expected)
{
    (void)expected;
    jpeg->unread_marker = 0;
    return TRUE;
}

/* Skips a segment, and no segment that libjpeg skips is split between pieces. */
static void skip_input(j_decompress_ptr jpeg, long count)
{
    size_t skipped = count > 0 ? min_size((size_t)count, jpeg->src->bytes_in_buffer) : 0;
    jpeg->src->next_input_byte += skipped;
    jpeg->src->bytes_in_buffer -= skipped;
}

static boolean count_mcu(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    decoder->mcus_left--;
    return decoder->decode_mcu(jpeg, blocks);
}

/* libjpeg tells in which row the data ran out, but not where in the row. */
static void watch_scan(struct decoder *decoder)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (decoder->scan == jpeg->input_scan_number)
        return;
    decoder->scan = jpeg->input_scan_number;
    decoder->mcus_left = (int64_t)jpeg->MCUs_per_row * jpeg->MCU_rows_in_scan;
    if (jpeg->entropy->decode_mcu != count_mcu)
        decoder->decode_mcu = jpeg->entropy->decode_mcu;
    jpeg->entropy->decode_mcu = count_mcu;
}

/* Some phones lose the end of a file's last MCU, which nobody would call a cut-off picture. */
static void on_message(j_common_ptr jpeg, int level)
{
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    const struct codec_env *env = decoder->reading->env;
    int code = jpeg->err->msg_code;
    if (code == JWRN_MUST_RESYNC && decoder->jpeg.unread_marker == MARKER_EOI)
        return; /* The next MCU finds that its data is missing. */
    if (code == JWRN_HIT_MARKER && (env->read.lenient || decoder->mcus_left == 0))
        codec_warn(env, WARNING_INCOMPLETE);
    else
        decoder->emit_message(jpeg, level);
}

/* libjpeg calls it for each row of MCUs in each scan. */
static void on_progress(j_common_ptr jpeg)
{
    struct decoder *decoder = CONTAINER_OF(jpeg, struct decoder, jpeg);
    watch_scan(decoder);
    if (decoder->jpeg.input_scan_number > MAX_SCANS)
        set_error(decoder->trap.err, ERR_DAMAGED_IMAGE, "the JPEG has over %d scans", MAX_SCANS);
    else if (deadline_check(decoder->reading->env->deadline, decoder->trap.err))
        return;
    longjmp(decoder->trap.escape, 1);
}

static int scaled(const struct reading *reading, int length)
{
    return divide_up(length * reading->eighths, 8);
}

/* Every program that writes inks into JPEG inverts them, as Photoshop does. */
static void convert_inks(const struct reading *reading, uint8_t *inks, int y)
{
    int width = reading->image->shape.width;
    for (int i = 0; i < 4 * width; i++)
        inks[i] = (uint8_t)~inks[i];
    cmyk_to_srgb(reading->cmyk, inks, image_at(reading->image, 0, y), width);
}

static void read_rows(struct decoder *decoder)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    const struct reading *reading = decoder->reading;
    int top = scaled(reading, decoder->band.top), bottom = scaled(reading, decoder->band.bottom);
    JSAMPARRAY spare =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    for (int y = scaled(reading, decoder->band.first_row); y < bottom;) {
        if (y < top || reading->cmyk) {
            jpeg_read_scanlines(jpeg, spare, 1);
            if (y >= top)
                convert_inks(reading, spare[0], y);
            y++;
            continue;
        }
        JSAMPROW rows[ROWS_PER_CALL];
        int count = min_int(ROWS_PER_CALL, bottom - y);
        for (int i = 0; i < count; i++)
            rows[i] = image_at(reading->image, 0, y + i);
        y += (int)jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
}

static bool check_matches_header(const struct decoder *decoder, struct error *err)
{
    const struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    const struct reading *reading = decoder->reading;
    struct shape shape = reading->image->shape;
    int height = shape.height - scaled(reading, decoder->band.first_row);
    if ((int)jpeg->output_width != shape.width || (int)jpeg->output_height != height ||
        jpeg->output_components != (reading->cmyk ? 4 : shape.channels))
        return fail_damaged(err, "JPEG", "its headers contradict each other");
    return true;
}

/*
 * Without an EOI, a file is whole if its scans have given every bit of every coefficient. That
 * holds only for Huffman codes: arithmetic decoding reads zeros past the end, and never complains.
 */
static bool has_all_scans(const struct decoder *decoder)
{
    const struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    bool lacks_end = decoder->next_piece > COUNT_OF(decoder->pieces);
    for (int i = 0; i < jpeg->num_components; i++) {
        if (!jpeg->comp_info[i].quant_table) /* A component's first scan sets it. */
            return false;
        for (int k = 0; lacks_end && jpeg->progressive_mode && k < DCTSIZE2; k++)
            if (jpeg->coef_bits[i][k] != 0)
                return false;
    }
    return !(lacks_end && jpeg->arith_code);
}

static bool check_whole(const struct decoder *decoder, struct error *err)
{
    const struct codec_env *env = decoder->reading->env;
    if (has_all_scans(decoder))
        return true;
    codec_warn(env, WARNING_INCOMPLETE);
    return env->read.lenient || fail(err, ERR_DAMAGED_IMAGE,
                                     "the JPEG file is cut off, or has lost a scan" LENIENT_HINT);
}

static bool run_decoder(struct decoder *decoder)
{
    if (setjmp(decoder->trap.escape))
        return false;
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    const struct reading *reading = decoder->reading;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg->mem->max_memory_to_use = (long)(2 * reading->header->working_bytes);
    if (reading->entropy) {
        jpeg_inject(jpeg, reading->entropy, reading->eighths);
    } else {
        jpeg->src = &decoder->source;
        jpeg_read_header(jpeg, TRUE);
        jpeg_start_at_scale(jpeg, reading->eighths);
    }
    if (!check_matches_header(decoder, decoder->trap.err))
        return false;
    read_rows(decoder);
    if (reading->markers.arithmetic) /* Only the EOI shows that such a file is whole. */
        while (!jpeg_input_complete(jpeg))
            jpeg_consume_input(jpeg);
    return check_whole(decoder, decoder->trap.err);
}

static bool decode_band(void *context, int index, int thread, struct error *err)
{
    (void)thread;
    const struct reading *reading = context;
    struct band band = reading->bands[index];
    size_t height_at = reading->markers.height_offset;
    uint8_t height[2];
    store_be16(height, (uint32_t)(reading->markers.height - band.first_row));
    struct bytes head = {reading->file.data, reading->markers.entropy_offset};
    struct decoder decoder = {
        .source = {NULL, 0, do_nothing, on_input_used_up, skip_input,
                   index > 0 ? accept_restart : jpeg_resync_to_restart, do_nothing},
        .progress = {on_progress},
        .reading = reading,
        .band = band,
        .pieces = {{head.data, height_at},
                   {height, 2},
                   bytes_from(head, height_at + 2),
                   bytes_from(reading->file, band.offset)},
    };
    decoder.jpeg.err = jpeg_trap_init(&decoder.trap, err);
    decoder.emit_message = decoder.jpeg.err->emit_message;
    decoder.jpeg.err->emit_message = on_message;
    bool ok = run_decoder(&decoder);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}

/* Returns how many there are. */
static int plan_bands(struct reading *reading)
{
    struct jpeg_markers *markers = &reading->markers;
    int interval = markers->restart_interval, height = markers->height;
    reading->bands[0] = (struct band){0, height, 0, markers->entropy_offset};
    if (!interval || !markers->single_scan || markers->arithmetic)
        return 1;

    /* A step is the fewest whole rows of MCUs that are whole intervals too. */
    int across = divide_up(markers->width, markers->mcu_width), step = markers->mcu_height;
    int64_t step_mcus = across;
    for (; step_mcus % interval != 0 && step < height; step_mcus += across)
        step += markers->mcu_height;
    int steps = divide_up(height, step);
    int count = min_int(min_int(reading->env->threads, MAX_BANDS), steps / 3);
    count = min_int(count, (int)((int64_t)markers->width * height / LEAST_BAND_PIXELS));
    struct error ignored;
    if (count < 2 || !jpeg_markers_scan(reading->file, markers, &ignored) || !markers->complete)
        return 1;

    size_t offset = markers->entropy_offset;
    for (int i = 1, passed = 0; i < count; i++) {
        int start = steps * i / count;
        for (; passed < (start - 1) * (step_mcus / interval); passed++)
            offset = jpeg_next_marker(reading->file, offset) + 2;
        reading->bands[i - 1].bottom = start * step;
        reading->bands[i] = (struct band){start * step, height, (start - 1) * step, offset};
    }
    return count;
}

static bool decode_with_own_entropy(struct reading *reading, struct error *err)
{
    const struct codec_env *env = reading->env;
    struct jpeg_entropy entropy;
    reading->entropy = &entropy;
    bool ok = jpeg_entropy_open(&entropy, reading->file, env->pool, env->deadline, err) &&
              decode_band(reading, 0, 0, err);
    reading->entropy = NULL;
    jpeg_entropy_close(&entropy);
    return ok;
}

static bool decode_bands(struct reading *reading, struct error *err)
{
    const struct codec_env *env = reading->env;
    int bands = plan_bands(reading);
    if (bands == 1 && jpeg_entropy_takes(&reading->markers)) {
        struct error first;
        if (decode_with_own_entropy(reading, &first))
            return true;
        if (first.code != ERR_UNSUPPORTED_FORMAT) {
            *err = first;
            return false;
        }
    }
    if (!reading->markers.single_scan)
        reading->file = jpeg_whole_segments(reading->file, reading->markers.entropy_offset);
    return parallel_for(env->threads, bands, decode_band, reading, env->deadline, err);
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

bool jpeg_file_decode(const struct codec_env *env, struct file file,
                      const struct image_header *header, int eighths, struct image *image,
                      struct error *err)
{
    struct reading reading = {env, header, file.bytes, .eighths = eighths, .image = image};
    if (!jpeg_markers_head(file.bytes, &reading.markers, err) ||
        (reading.markers.color == COLOR_INK && !open_inks(&reading, err)))
        return false;
    struct shape shape = header->shape;
    shape.width = scaled(&reading, shape.width);
    shape.height = scaled(&reading, shape.height);
    bool ok = image_new(image, env->pool, shape, err) &&
              keep_image_if(decode_bands(&reading, err), image);
    cmyk_free(reading.cmyk);
    return ok;
}
