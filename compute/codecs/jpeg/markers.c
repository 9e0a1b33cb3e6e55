#include "compute/codecs/jpeg/markers.h"

#include "compute/codecs/support.h"

enum { MARKER_TEM = 0x01, MARKER_SOF55 = 0xf7 };

/* What decides the colour space of three components. */
struct color_hints {
    bool jfif, adobe, adobe_rgb, named_rgb;
};

size_t jpeg_next_marker(struct bytes file, size_t offset)
{
    while (offset + 1 < file.size) {
        const uint8_t *at = memchr(file.data + offset, 0xff, file.size - 1 - offset);
        if (!at)
            break;
        offset = (size_t)(at - file.data);
        if (at[1] != 0 && at[1] != 0xff)
            return offset;
        offset++;
    }
    return file.size;
}

int jpeg_unstuff(struct bytes *coded, uint8_t **to)
{
    for (;;) {
        const uint8_t *escape = coded->size < 2 ? NULL : memchr(coded->data, 0xff, coded->size - 1);
        if (!escape)
            return 0;
        size_t length = (size_t)(escape - coded->data);
        memcpy(*to, coded->data, length + 1);
        *coded = (struct bytes){escape + 2, coded->size - length - 2};
        *to += length;
        if (escape[1])
            return escape[1];
        ++*to;
    }
}

bool jpeg_next_segment(struct jpeg_cursor *cursor)
{
    size_t at = jpeg_next_marker(cursor->file, cursor->offset);
    if (at == cursor->file.size)
        return false;
    int code = cursor->code = cursor->file.data[at + 1];
    cursor->offset = at + 2;
    cursor->payload = (struct bytes){0};
    if (jpeg_is_restart(code) || code == MARKER_SOI || code == MARKER_EOI || code == MARKER_TEM)
        return true;
    if (!bytes_hold(cursor->file, cursor->offset, 2))
        return false;
    size_t length = max_size(load_be16(cursor->file.data + cursor->offset), 2);
    if (!bytes_hold(cursor->file, cursor->offset, length))
        return false;
    cursor->payload = (struct bytes){cursor->file.data + cursor->offset + 2, length - 2};
    cursor->offset += length;
    return true;
}

/* Three codes among the frame markers mean something else: DHT, JPG and DAC. */
static bool is_frame(int code)
{
    return code == MARKER_SOF55 ||
           ((code & 0xf0) == MARKER_SOF0 && (code == MARKER_SOF0 || code % 4 != 0));
}

static bool read_frame(const struct jpeg_cursor *cursor, struct jpeg_markers *markers,
                       struct color_hints *hints, struct error *err)
{
    const uint8_t *data = cursor->payload.data;
    if (markers->components)
        return fail_damaged(err, "JPEG", "it has two frame headers");
    if (cursor->payload.size < 9 || cursor->payload.size != 6 + 3 * (size_t)data[5])
        return fail_damaged(err, "JPEG", "its frame header has a wrong length");
    int process = cursor->code & 7;
    markers->frame = process == 0   ? FRAME_BASELINE
                     : process == 1 ? FRAME_EXTENDED
                     : process == 2 ? FRAME_PROGRESSIVE
                                    : FRAME_OTHER;
    markers->arithmetic = cursor->code & 8;
    markers->precision = data[0];
    markers->height_offset = (size_t)(data + 1 - cursor->file.data);
    markers->height = (int)load_be16(data + 1);
    markers->width = (int)load_be16(data + 3);
    markers->components = data[5];
    markers->mcu_width = markers->mcu_height = 8;
    for (int i = 0; i < min_int(markers->components, COUNT_OF(markers->sampling)); i++) {
        int across = data[7 + 3 * i] >> 4, down = data[7 + 3 * i] & 15;
        if (across < 1 || across > 4 || down < 1 || down > 4)
            return fail_damaged(err, "JPEG", "a sampling factor is not 1 to 4");
        markers->sampling[i].across = across;
        markers->sampling[i].down = down;
        if (markers->components > 1) {
            markers->mcu_width = max_int(markers->mcu_width, 8 * across);
            markers->mcu_height = max_int(markers->mcu_height, 8 * down);
        }
    }
    hints->named_rgb = data[5] == 3 && data[6] == 'R' && data[9] == 'G' && data[12] == 'B';
    return true;
}

static void read_other_segment(const struct jpeg_cursor *cursor, struct jpeg_markers *markers,
                               struct color_hints *hints)
{
    struct bytes payload = cursor->payload;
    if (cursor->code == MARKER_DRI && payload.size == 2) {
        markers->restart_interval = (int)load_be16(payload.data);
    } else if (cursor->code == MARKER_APP0 && payload.size >= 14) {
        hints->jfif |= bytes_match(payload, 0, LITERAL("JFIF\0"));
    } else if (cursor->code == MARKER_APP0 + 14 && payload.size >= 12 &&
               bytes_match(payload, 0, LITERAL("Adobe"))) {
        hints->adobe = true;
        hints->adobe_rgb = payload.data[11] == 0;
    }
}

static void decide_color(struct jpeg_markers *markers, struct color_hints hints)
{
    bool rgb = !hints.jfif && (hints.adobe ? hints.adobe_rgb : hints.named_rgb);
    if (markers->components == 1)
        markers->color = COLOR_GREY;
    else if (markers->components == 3)
        markers->color = rgb ? COLOR_RGB : COLOR_YCBCR;
    else
        markers->color = markers->components == 4 ? COLOR_INK : COLOR_OTHER;
}

/* A scanner that does not know the height at the start gives it after the first scan. */
static int find_late_height(struct jpeg_cursor cursor)
{
    while (jpeg_next_segment(&cursor))
        if (!jpeg_is_restart(cursor.code))
            break;
    bool found = cursor.code == MARKER_DNL && cursor.payload.size == 2;
    return found ? (int)load_be16(cursor.payload.data) : 0;
}

bool jpeg_markers_head(struct bytes file, struct jpeg_markers *markers, struct error *err)
{
    *markers = (struct jpeg_markers){0};
    struct color_hints hints = {0};
    struct jpeg_cursor cursor = {file, 2};
    while (cursor.code != MARKER_SOS) {
        if (!jpeg_next_segment(&cursor))
            return fail_cut_off(err, "JPEG");
        if (cursor.code == MARKER_EOI)
            return fail_damaged(err, "JPEG", "it ends before any picture");
        if (!is_frame(cursor.code))
            read_other_segment(&cursor, markers, &hints);
        else if (!read_frame(&cursor, markers, &hints, err))
            return false;
    }
    if (!markers->components || !cursor.payload.size)
        return fail_damaged(err, "JPEG", "its frame or scan header is missing");
    decide_color(markers, hints);
    if (markers->height == 0)
        markers->height = find_late_height(cursor);
    markers->single_scan =
        markers->frame <= FRAME_EXTENDED && cursor.payload.data[0] == markers->components;
    markers->entropy_offset = cursor.offset;
    return true;
}

static int expected_restarts(const struct jpeg_markers *markers)
{
    int mcus = divide_up(markers->width, markers->mcu_width) *
               divide_up(markers->height, markers->mcu_height);
    return markers->restart_interval ? (mcus - 1) / markers->restart_interval : 0;
}

bool jpeg_markers_scan(struct bytes file, struct jpeg_markers *markers, struct error *err)
{
    if (!jpeg_markers_head(file, markers, err))
        return false;
    markers->scans = 1;
    markers->length = file.size;
    struct jpeg_cursor cursor = {file, markers->entropy_offset};
    bool in_scan = true, in_order = true;
    for (int64_t restarts = 0; jpeg_next_segment(&cursor);) {
        if (jpeg_is_restart(cursor.code)) {
            in_order &= in_scan && cursor.code == MARKER_RST0 + restarts++ % 8;
            continue;
        }
        if (cursor.code == MARKER_EOI) {
            markers->length = cursor.offset;
            markers->complete =
                in_order && (!markers->single_scan ||
                             (markers->scans == 1 && restarts == expected_restarts(markers)));
            break;
        }
        in_scan = cursor.code == MARKER_SOS;
        if (in_scan) {
            markers->scans++;
            restarts = 0;
        }
    }
    return true;
}

struct bytes jpeg_whole_segments(struct bytes file, size_t offset)
{
    struct jpeg_cursor cursor = {file, offset};
    while (cursor.code != MARKER_EOI && jpeg_next_segment(&cursor) && cursor.code != MARKER_SOI)
        offset = cursor.offset;
    return (struct bytes){file.data, jpeg_next_marker(file, offset)};
}
