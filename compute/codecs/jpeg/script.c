#include "compute/codecs/jpeg/script.h"

#include "compute/base/bytes.h"

/* Where one of these first coefficients lacks bits, libjpeg guesses them from the neighbours. */
#define SMOOTHED_COEFFICIENTS 10

/* jpeg_markers_head() has checked the length and the sampling factors. */
static bool read_frame(struct jpeg_script *script, struct bytes payload)
{
    int count = script->markers.components, blocks = 0;
    for (int i = 0; i < count; i++) {
        const uint8_t *fields = payload.data + 6 + 3 * i;
        struct jpeg_component *component = &script->components[i];
        *component = (struct jpeg_component){fields[0], fields[2], 1, 1};
        if (count > 1) {
            component->across = script->markers.sampling[i].across;
            component->down = script->markers.sampling[i].down;
        }
        memset(component->missing_bits, -1, sizeof component->missing_bits);
        blocks += component->across * component->down;
        if (component->quantizer_slot >= JPEG_TABLE_SLOTS)
            return false;
        for (int other = 0; other < i; other++)
            if (script->components[other].id == component->id)
                return false;
    }
    return blocks <= JPEG_MAX_MCU_BLOCKS;
}

/* The number of codes, or -1 if they do not fit their lengths. The code of all ones is barred. */
static int count_codes(const uint8_t *counts)
{
    int total = 0;
    for (int length = 1, code = 0; length <= 16; length++, code *= 2) {
        total += counts[length - 1];
        code += counts[length - 1];
        if (code >= 1 << length)
            return -1;
    }
    return total;
}

/* A DC symbol is the number of bits in a difference. */
static bool has_dc_symbols(struct huffman_spec spec)
{
    for (int i = 0; i < spec.symbol_count; i++)
        if (spec.symbols[i] > 11)
            return false;
    return true;
}

static bool read_huffman_tables(struct jpeg_script *script, struct bytes payload)
{
    while (payload.size > 17) {
        int kind = payload.data[0] >> 4, slot = payload.data[0] & 15;
        int codes = count_codes(payload.data + 1);
        struct huffman_spec spec = {payload.data + 1, payload.data + 17, codes};
        if (kind > 1 || slot >= JPEG_TABLE_SLOTS || codes < 1 || codes > 256 ||
            !bytes_hold(payload, 17, (size_t)codes) || (!kind && !has_dc_symbols(spec)))
            return false;
        (kind ? script->ac : script->dc)[slot] = spec;
        payload = bytes_from(payload, 17 + (size_t)codes);
    }
    return !payload.size;
}

static bool read_quantizers(struct jpeg_script *script, struct bytes payload)
{
    while (payload.size) {
        int wide = payload.data[0] >> 4, slot = payload.data[0] & 15;
        size_t size = wide ? 128 : 64;
        if (wide > 1 || slot >= JPEG_TABLE_SLOTS || !bytes_hold(payload, 1, size))
            return false;
        script->quantizers[slot] = (struct bytes){payload.data + 1, size};
        payload = bytes_from(payload, 1 + size);
    }
    return true;
}

/* `fields` are the last three bytes of a scan's header. */
static bool read_band(struct jpeg_scan *scan, const uint8_t *fields, bool progressive)
{
    int high_bit = fields[2] >> 4;
    scan->first = fields[0];
    scan->last = fields[1];
    scan->low_bit = fields[2] & 15;
    if (!progressive)
        return scan->first == 0 && scan->last == 63 && fields[2] == 0;
    if (scan->low_bit > JPEG_HIGHEST_LOW_BIT || (high_bit && high_bit != scan->low_bit + 1))
        return false;
    if (scan->first == 0) {
        scan->kind = high_bit ? SCAN_DC_REFINE : SCAN_DC_FIRST;
        return scan->last == 0;
    }
    scan->kind = high_bit ? SCAN_AC_REFINE : SCAN_AC_FIRST;
    return scan->first <= scan->last && scan->last <= 63 && scan->part_count == 1;
}

/* A scan must give the very bits that come next, and DC comes before the rest. */
static bool advance(struct jpeg_component *component, const struct jpeg_scan *scan)
{
    bool refines = scan->kind == SCAN_DC_REFINE || scan->kind == SCAN_AC_REFINE;
    for (int k = scan->first; k <= scan->last; k++) {
        if (component->missing_bits[k] != (refines ? scan->low_bit + 1 : -1))
            return false;
        component->missing_bits[k] = (int8_t)scan->low_bit;
    }
    return component->missing_bits[0] >= 0;
}

static bool has_tables(const struct jpeg_script *script, int dc, int ac)
{
    const struct jpeg_scan *scan = &script->scan;
    bool needs_dc = scan->kind == SCAN_SEQUENTIAL || scan->kind == SCAN_DC_FIRST;
    return (!needs_dc || (dc < JPEG_TABLE_SLOTS && script->dc[dc].counts)) &&
           (!scan->last || (ac < JPEG_TABLE_SLOTS && script->ac[ac].counts));
}

static bool read_scan_header(struct jpeg_script *script, struct bytes payload)
{
    int count = payload.size ? payload.data[0] : 0, components = script->markers.components;
    struct jpeg_scan *scan = &script->scan;
    *scan = (struct jpeg_scan){SCAN_SEQUENTIAL, count,
                               .coded = bytes_from(script->cursor.file, script->cursor.offset)};
    if (count < 1 || count > components || payload.size != 4 + 2 * (size_t)count ||
        !read_band(scan, payload.data + payload.size - 3,
                   script->markers.frame == FRAME_PROGRESSIVE))
        return false;
    /* The components come in the frame's order. */
    for (int i = 0, index = 0; i < count; i++, index++) {
        const uint8_t *fields = payload.data + 1 + 2 * i;
        while (index < components && script->components[index].id != fields[0])
            index++;
        if (index == components)
            return false;
        struct jpeg_component *component = &script->components[index];
        scan->parts[i].component = index;
        scan->parts[i].dc = fields[1] >> 4;
        scan->parts[i].ac = fields[1] & 15;
        if (!component->quantizer.size)
            component->quantizer = script->quantizers[component->quantizer_slot];
        if (!component->quantizer.size || !advance(component, scan) ||
            !has_tables(script, scan->parts[i].dc, scan->parts[i].ac))
            return false;
    }
    script->scan_count++;
    return true;
}

static bool read_segment(struct jpeg_script *script)
{
    struct bytes payload = script->cursor.payload;
    int code = script->cursor.code;
    if (code >= MARKER_SOF0 && code <= MARKER_SOF2)
        return !script->scan_count && read_frame(script, payload);
    switch (code) {
    case MARKER_DHT:
        return payload.size && read_huffman_tables(script, payload);
    case MARKER_DQT:
        return payload.size && read_quantizers(script, payload);
    case MARKER_SOS:
        return read_scan_header(script, payload);
    case MARKER_DRI:
        if (payload.size != 2)
            return false;
        script->restart_interval = (int)load_be16(payload.data);
        return true;
    default:
        return code == MARKER_COM || (code >= MARKER_APP0 && code <= MARKER_APP15);
    }
}

bool jpeg_script_next(struct jpeg_script *script)
{
    struct jpeg_cursor *cursor = &script->cursor;
    bool in_scan = script->scan_count > 0;
    for (size_t end = cursor->offset; jpeg_next_segment(cursor); end = cursor->offset) {
        if (in_scan && jpeg_is_restart(cursor->code))
            continue;
        bool follows_directly = cursor->offset == end + 4 + cursor->payload.size;
        if ((!in_scan && !follows_directly) || !read_segment(script))
            return false;
        if (cursor->code == MARKER_SOS)
            return true;
        in_scan = false;
    }
    return false;
}

bool jpeg_script_open(struct bytes file, struct jpeg_script *script)
{
    *script = (struct jpeg_script){.cursor = {file, 2}};
    const struct jpeg_markers *markers = &script->markers;
    struct error ignored;
    return bytes_match(file, 0, LITERAL("\xff\xd8")) &&
           jpeg_markers_head(file, &script->markers, &ignored) && markers->frame != FRAME_OTHER &&
           !markers->arithmetic && markers->precision == 8 && markers->width && markers->height &&
           (markers->components == 1 || markers->components == 3) && jpeg_script_next(script);
}

bool jpeg_script_is_whole(const struct jpeg_script *script)
{
    for (int i = 0; i < script->markers.components; i++)
        for (int k = 0; k < SMOOTHED_COEFFICIENTS; k++)
            if (script->components[i].missing_bits[k])
                return false;
    return script->cursor.code == MARKER_EOI;
}

int jpeg_quantizer_step(const struct jpeg_component *component, int index)
{
    const uint8_t *steps = component->quantizer.data;
    return component->quantizer.size == 64 ? steps[index] : (int)load_be16(steps + 2 * index);
}
