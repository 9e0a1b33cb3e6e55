#include "compute/codecs/jpeg/metadata.h"

#include "compute/codecs/exif.h"
#include "compute/codecs/jpeg/markers.h"
#include "compute/codecs/metadata/iptc.h"
#include "compute/codecs/support.h"
#include "compute/color/profile.h"

#define JFIF_LABEL "JFIF\0"
#define EXIF_LABEL "Exif\0"
#define XMP_LABEL "http://ns.adobe.com/xap/1.0/\0"
#define PHOTOSHOP_LABEL "Photoshop 3.0\0"
#define IPTC_RESOURCE "8BIM\4\4\0\0" /* With an empty name. Its length follows. */
#define SEGMENT_HEAD_BYTES 4
#define JFIF_BYTES 14
#define ICC_LABEL "ICC_PROFILE\0"
#define ICC_PREFIX_BYTES 14 /* The label, this segment's number, and their count. */
#define ICC_PART_BYTES (65535 - 2 - ICC_PREFIX_BYTES)
#define ICC_MAX_PARTS 255

_Static_assert(PROFILE_MAX_BYTES <= (size_t)ICC_PART_BYTES * ICC_MAX_PARTS, "any profile fits");

enum { APP_JFIF, APP_EXIF, APP_XMP = 1, APP_ICC, APP_PHOTOSHOP = 13 };
enum { JFIF_RATIO, JFIF_INCH, JFIF_CENTIMETRE };

/* The first such segment, from its label on. */
static struct bytes find_segment(struct bytes file, int app, struct bytes label)
{
    for (struct jpeg_cursor cursor = {file, 2};
         jpeg_next_segment(&cursor) && cursor.code != MARKER_SOS;)
        if (cursor.code == MARKER_APP0 + app && bytes_match(cursor.payload, 0, label))
            return cursor.payload;
    return LITERAL("");
}

static struct bytes find_payload(struct bytes file, int app, struct bytes label)
{
    return bytes_from(find_segment(file, app, label), label.size);
}

bool jpeg_join_profile(struct bytes file, struct buffer_pool *pool, struct buffer **profile,
                       struct error *err)
{
    *profile = NULL;
    struct bytes parts[ICC_MAX_PARTS + 1] = {0}; /* Numbered from 1. */
    int count = 0;
    for (struct jpeg_cursor cursor = {file, 2};
         jpeg_next_segment(&cursor) && cursor.code != MARKER_SOS;) {
        if (cursor.code == MARKER_APP0 + APP_ICC && cursor.payload.size >= ICC_PREFIX_BYTES &&
            bytes_match(cursor.payload, 0, LITERAL(ICC_LABEL))) {
            parts[cursor.payload.data[12]] = bytes_from(cursor.payload, ICC_PREFIX_BYTES);
            count = cursor.payload.data[13];
        }
    }
    size_t size = 0;
    for (int i = 1; i <= count; i++) {
        if (!parts[i].data)
            return true;
        size += parts[i].size;
    }
    if (size == 0)
        return true;
    *profile = buffer_new(pool, size, err);
    if (!*profile)
        return false;
    uint8_t *to = (*profile)->data;
    for (int i = 1; i <= count; i++)
        to = store_bytes(to, parts[i]);
    return true;
}

/* It replaces EXIF's, unless it is only a ratio. */
static void read_density(struct bytes jfif, struct image_header *header)
{
    if (jfif.size < JFIF_BYTES)
        return;
    int unit = jfif.data[7];
    double x = load_be16(jfif.data + 8), y = load_be16(jfif.data + 10);
    if (unit == JFIF_INCH || unit == JFIF_CENTIMETRE)
        image_header_set_resolution(header, x, y, unit == JFIF_INCH ? 1 : CENTIMETRES_PER_INCH);
    else if (header->resolution.x == 0)
        image_header_set_resolution(header, x, y, 0);
}

bool jpeg_read_metadata(const struct codec_env *env, struct bytes file, struct image_header *header,
                        struct error *err)
{
    struct bytes exif = find_segment(file, APP_EXIF, LITERAL(EXIF_LABEL));
    struct bytes xmp = find_payload(file, APP_XMP, LITERAL(XMP_LABEL));
    struct bytes resources = find_payload(file, APP_PHOTOSHOP, LITERAL(PHOTOSHOP_LABEL));
    struct buffer *profile;
    bool ok = jpeg_join_profile(file, env->pool, &profile, err) &&
              image_header_set_profile(env, header, buffer_bytes(profile), err) &&
              (profile || exif_read_color_space(env, exif_directory(exif), header, err)) &&
              exif_describe(env, exif, header, err) &&
              keep_metadata(env, &header->metadata.xmp, xmp, err) &&
              keep_metadata(env, &header->metadata.iptc, iptc_in_resources(resources), err);
    buffer_release(profile);
    read_density(find_segment(file, APP_JFIF, LITERAL(JFIF_LABEL)), header);
    return ok;
}

/* With no place to write to, it only counts. */
struct segments {
    uint8_t *to;
    size_t size;
};

/* Leaves out a segment without data. */
static void put_segment(struct segments *out, int app, struct bytes label, struct bytes data,
                        size_t padding)
{
    if (!data.size)
        return;
    size_t size = SEGMENT_HEAD_BYTES + label.size + data.size + padding;
    if (out->to) {
        uint8_t *to = store_be16(out->to + out->size, 0xff00 | (uint32_t)(MARKER_APP0 + app));
        to = store_bytes(store_be16(to, (uint32_t)size - 2), label);
        memset(store_bytes(to, data), 0, padding);
    }
    out->size += size;
}

/* JFIF has only whole numbers of 16 bits. */
static bool is_density(double value)
{
    return value >= 1 && value <= UINT16_MAX;
}

/* JFIF 1.01, with no thumbnail. */
static void put_jfif(struct segments *out, struct resolution resolution)
{
    if (resolution.x == 0)
        resolution = (struct resolution){1, 1, true};
    if (resolution.is_relative || !is_density(resolution.x) || !is_density(resolution.y))
        resolution = resolution_ratio(resolution);
    uint8_t fields[9] = {1, 1, resolution.is_relative ? JFIF_RATIO : JFIF_INCH};
    store_be16(store_be16(fields + 3, (uint32_t)round(resolution.x)),
               (uint32_t)round(resolution.y));
    put_segment(out, APP_JFIF, LITERAL(JFIF_LABEL), (struct bytes){fields, sizeof fields}, 0);
}

static void put_profile(struct segments *out, struct bytes profile)
{
    uint8_t prefix[ICC_PREFIX_BYTES] = ICC_LABEL;
    prefix[13] = (uint8_t)(round_up(profile.size, ICC_PART_BYTES) / ICC_PART_BYTES);
    for (; profile.size; profile = bytes_from(profile, ICC_PART_BYTES)) {
        prefix[12]++;
        put_segment(out, APP_ICC, (struct bytes){prefix, sizeof prefix},
                    (struct bytes){profile.data, min_size(profile.size, ICC_PART_BYTES)}, 0);
    }
}

static void put_iptc(struct segments *out, struct bytes iptc)
{
    uint8_t prefix[] = PHOTOSHOP_LABEL IPTC_RESOURCE "len"; /* Four bytes, with the final NUL. */
    store_be32(prefix + sizeof prefix - 4, (uint32_t)iptc.size);
    put_segment(out, APP_PHOTOSHOP, (struct bytes){prefix, sizeof prefix}, iptc, iptc.size % 2);
}

static size_t put_metadata(struct segments out, const struct encode_options *options)
{
    put_jfif(&out, options->resolution);
    put_segment(&out, APP_EXIF, LITERAL(EXIF_LABEL "\0"), buffer_bytes(options->metadata.exif), 0);
    put_segment(&out, APP_XMP, LITERAL(XMP_LABEL), buffer_bytes(options->metadata.xmp), 0);
    put_profile(&out, options->profile);
    put_iptc(&out, buffer_bytes(options->metadata.iptc));
    return out.size;
}

size_t jpeg_metadata_size(const struct encode_options *options)
{
    return put_metadata((struct segments){0}, options);
}

uint8_t *jpeg_write_metadata(uint8_t *to, const struct encode_options *options)
{
    return to + put_metadata((struct segments){to}, options);
}
