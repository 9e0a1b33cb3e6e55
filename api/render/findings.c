#include "api/render/findings.h"

#include <openssl/evp.h>

#include "api/render/document.h"
#include "api/render/writer.h"
#include "compute/base/image.h"

#define BYTES_PER_CORNER 64

static void write_coordinate(struct writer *out, unsigned pixel, bool subpixel, float offset)
{
    if (subpixel)
        write_double(out, pixel + (double)offset);
    else
        write_unsigned(out, pixel);
}

/* By hand, since jansson takes milliseconds over thousands of corners. */
static void write_corners(struct writer *out, const struct corners *corners)
{
    write_format(out, "{\"width\":%d,\"height\":%d,\"max_response\":", corners->width,
                 corners->height);
    write_float(out, corners->max_response);
    write_format(out, ",\"count\":%d,\"truncated\":%s,\"corners\":[", corners->count,
                 corners->truncated ? "true" : "false");
    for (int i = 0; i < corners->count; i++) {
        const struct peak *peak = &corners->peaks[i];
        write_text(out, i ? ",{\"x\":" : "{\"x\":");
        write_coordinate(out, peak->position & 0xffff, corners->subpixel, peak->offset_x);
        write_text(out, ",\"y\":");
        write_coordinate(out, peak->position >> 16, corners->subpixel, peak->offset_y);
        write_text(out, ",\"response\":");
        write_float(out, peak->response);
        write_text(out, "}");
    }
    write_text(out, "]}");
}

static void write_color(struct writer *out, const float color[4])
{
    for (int i = 0; i < 4; i++) {
        write_text(out, i ? "," : "{\"color\":[");
        write_float(out, color[i]);
    }
    write_text(out, "]}");
}

static void write_channel(struct writer *out, const struct statistics *statistics, int channel)
{
    const struct summary *summary = &statistics->channels[channel];
    const u32 *counts = statistics->counts + (size_t)channel * statistics->bins;
    write_text(out, "{\"min\":");
    write_float(out, summary->min);
    write_text(out, ",\"max\":");
    write_float(out, summary->max);
    write_text(out, ",\"mean\":");
    write_double(out, summary->mean);
    write_text(out, ",\"std\":");
    write_double(out, summary->deviation);
    for (int bin = 0; bin < statistics->bins; bin++) {
        write_text(out, bin ? "," : ",\"histogram\":[");
        write_unsigned(out, counts[bin]);
    }
    write_text(out, "]}");
}

static void write_statistics(struct writer *out, const struct statistics *statistics)
{
    struct shape shape = statistics->shape;
    write_format(out, "{\"width\":%d,\"height\":%d,\"type\":\"%s\",\"range\":[", shape.width,
                 shape.height, sample_type_name(shape.type));
    write_float(out, statistics->low);
    write_text(out, ",");
    write_float(out, statistics->high);
    for (int channel = 0; channel < shape.channels; channel++) {
        write_text(out, channel ? "," : "],\"channels\":[");
        write_channel(out, statistics, channel);
    }
    write_text(out, "]}");
}

static json_t *resolution_json(struct resolution resolution)
{
    if (resolution.x == 0)
        return json_null();
    return json_pack("{so so ss?}", "x", document_number(resolution.x), "y",
                     document_number(resolution.y), "unit", resolution.is_relative ? NULL : "inch");
}

/* Neither hash has a character that JSON escapes. */
static void write_placeholder(struct writer *out, const struct placeholder *placeholder)
{
    unsigned char thumbhash[(sizeof placeholder->thumbhash + 2) / 3 * 4 + 1];
    EVP_EncodeBlock(thumbhash, placeholder->thumbhash, placeholder->thumbhash_size);
    const u8 *color = placeholder->color;
    write_format(out,
                 "{\"width\":%d,\"height\":%d,\"color\":\"#%02x%02x%02x\",\"blurhash\":\"%s\","
                 "\"thumbhash\":\"%s\"}",
                 placeholder->width, placeholder->height, color[0], color[1], color[2],
                 placeholder->blurhash, (const char *)thumbhash);
}

static json_t *info_json(const struct image_info *info)
{
    json_t *profile = info->has_profile ? document_text(info->profile_name) : json_null();
    json_t *json = document_shape("format", info->format, info->shape);
    json = document_with(json, "profile", profile);
    json = document_with(json, "frames", json_integer(info->frames));
    json = document_with(json, "has_alpha", json_boolean(info->has_alpha));
    json = document_with(json, "orientation", json_integer(info->orientation));
    return document_with(json, "resolution", resolution_json(info->resolution));
}

struct buffer *findings_json(const struct findings *findings, struct buffer_pool *pool)
{
    if (findings->kind == FINDINGS_INFO)
        return document_dump(info_json(&findings->info), pool);
    bool has_corners = findings->kind == FINDINGS_CORNERS;
    size_t corners = has_corners ? (size_t)findings->corners.count : 0;
    struct writer out = writer_begin(pool, KIB + corners * BYTES_PER_CORNER);
    if (has_corners)
        write_corners(&out, &findings->corners);
    else if (findings->kind == FINDINGS_PLACEHOLDER)
        write_placeholder(&out, &findings->placeholder);
    else if (findings->kind == FINDINGS_STATISTICS)
        write_statistics(&out, &findings->statistics);
    else
        write_color(&out, findings->color);
    write_text(&out, "\n");
    return out.buffer;
}
