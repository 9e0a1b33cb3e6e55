#include "compute/executors/gpu/jpeg/layout.h"

#include <string.h>

#include "compute/codecs/jpeg/markers.h"

enum { MARKER_APP14 = 0xEE };

/* libjpeg does not interpolate the chroma of the narrowest pictures, and our kernels do. */
#define SMALLEST_SIDE 8

struct component {
    uint8_t id, sampling, quantizer;
};

struct reading {
    struct jpeg_layout *layout;
    struct component components[3];
    int component_count;
    const uint8_t *quantizers[4];
};

static int read_u16(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

static bool is_plain_sampling(const struct component *components, int count)
{
    int luma = components[0].sampling;
    if (count == 1)
        return luma == 0x11;
    /* Rising names rule out components called R, G and B, which are just that. */
    return (luma == 0x11 || luma == 0x21 || luma == 0x22) && components[1].sampling == 0x11 &&
           components[2].sampling == 0x11 && components[0].id < components[1].id &&
           components[1].id < components[2].id;
}

static bool read_frame(struct reading *reading, struct bytes body)
{
    if (reading->component_count || body.size < 6 || body.data[0] != 8)
        return false;
    int height = read_u16(body.data + 1);
    int width = read_u16(body.data + 3);
    int count = body.data[5];
    if ((count != 1 && count != 3) || body.size != 6 + 3 * (size_t)count)
        return false;
    memcpy(reading->components, body.data + 6, 3 * (size_t)count);
    reading->component_count = count;
    if (min_int(width, height) < SMALLEST_SIDE || !is_plain_sampling(reading->components, count))
        return false;
    int luma = reading->components[0].sampling;
    reading->layout->grid = jpeg_grid_of(width, height, luma >> 4, luma & 15, count);
    return true;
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
static bool are_dc_symbols(const uint8_t *symbols, int count)
{
    for (int i = 0; i < count; i++)
        if (symbols[i] > 11)
            return false;
    return true;
}

static bool read_huffman_tables(struct jpeg_layout *layout, struct bytes body)
{
    while (body.size > 17) {
        int kind = body.data[0] >> 4;
        int index = body.data[0] & 15;
        int codes = count_codes(body.data + 1);
        if (kind > 1 || index >= JPEG_TABLES || codes < 1 || codes > (kind ? 162 : 12) ||
            body.size < 17 + (size_t)codes)
            return false;
        struct huffman_spec *spec = kind ? &layout->ac[index] : &layout->dc[index];
        if (spec->counts || (!kind && !are_dc_symbols(body.data + 17, codes)))
            return false;
        *spec = (struct huffman_spec){body.data + 1, body.data + 17};
        body = (struct bytes){body.data + 17 + codes, body.size - 17 - (size_t)codes};
    }
    return !body.size;
}

static bool read_quantizers(struct reading *reading, struct bytes body)
{
    if (body.size % 65)
        return false;
    for (size_t at = 0; at < body.size; at += 65) {
        if (body.data[at] > 3)
            return false;
        reading->quantizers[body.data[at]] = body.data + at + 1;
    }
    return true;
}

static bool read_scan_header(struct reading *reading, struct bytes body)
{
    static const uint8_t all_coefficients[] = {0, 63, 0};
    struct jpeg_layout *layout = reading->layout;
    int count = reading->component_count;
    if (!count || body.size != 4 + 2 * (size_t)count || body.data[0] != count ||
        memcmp(body.data + body.size - 3, all_coefficients, 3))
        return false;
    for (int i = 0, block = 0; i < count; i++) {
        struct component component = reading->components[i];
        uint8_t dc = body.data[2 + 2 * i] >> 4;
        uint8_t ac = body.data[2 + 2 * i] & 15;
        if (body.data[1 + 2 * i] != component.id || dc >= JPEG_TABLES || ac >= JPEG_TABLES ||
            !layout->dc[dc].counts || !layout->ac[ac].counts || component.quantizer > 3 ||
            !reading->quantizers[component.quantizer])
            return false;
        layout->quantizers[i] = reading->quantizers[component.quantizer];
        for (int n = (component.sampling >> 4) * (component.sampling & 15); n > 0; n--) {
            layout->blocks[block].dc = dc;
            layout->blocks[block++].ac = ac;
        }
    }
    return true;
}

static bool read_segment(struct reading *reading, int marker, struct bytes body)
{
    switch (marker) {
    case MARKER_SOF0:
        return read_frame(reading, body);
    case MARKER_DHT:
        return read_huffman_tables(reading->layout, body);
    case MARKER_DQT:
        return read_quantizers(reading, body);
    case MARKER_SOS:
        return read_scan_header(reading, body);
    case MARKER_DRI:
        if (body.size != 2 || reading->layout->restart_interval)
            return false;
        reading->layout->restart_interval = read_u16(body.data);
        return true;
    case MARKER_APP14: /* Adobe's segment may say that the samples are not YCbCr. */
        return body.size < 12 || memcmp(body.data, "Adobe", 5) || body.data[11] == 1;
    default:
        return marker == MARKER_COM || (marker >= MARKER_APP0 && marker <= MARKER_APP15);
    }
}

bool jpeg_layout_read(struct bytes file, struct jpeg_layout *layout)
{
    *layout = (struct jpeg_layout){0};
    struct reading reading = {layout};
    if (file.size < 2 || file.data[0] != 0xFF || file.data[1] != MARKER_SOI)
        return false;
    for (size_t at = 2; file.size - at >= 4 && file.data[at] == 0xFF;) {
        int marker = file.data[at + 1];
        size_t length = (size_t)read_u16(file.data + at + 2);
        if (length < 2 || length > file.size - at - 2 ||
            !read_segment(&reading, marker, (struct bytes){file.data + at + 4, length - 2}))
            return false;
        at += 2 + length;
        if (marker == MARKER_SOS) {
            layout->scan = (struct bytes){file.data + at, file.size - at};
            return true;
        }
    }
    return false;
}
