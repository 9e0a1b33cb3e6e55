#include "compute/codecs/png/metadata.h"

#include "compute/codecs/exif.h"
#include "compute/codecs/metadata/iptc.h"
#include "compute/codecs/metadata/xmp.h"
#include "compute/codecs/png/format.h"
#include "compute/codecs/png/text.h"
#include "compute/codecs/support.h"
#include "compute/color/spaces.h"

#define XMP_KEYWORD "XML:com.adobe.xmp"
#define FIXED_POINT_ONE 100000.0
#define SMALL_CHUNKS_BYTES 128 /* All that is written beside the blocks' own bytes. */

enum { PHYS_RATIO, PHYS_METRE };
enum text { TEXT_EXIF, TEXT_XMP, TEXT_PROFILE, TEXT_IPTC, TEXT_AUTHOR, TEXT_COPYRIGHT, TEXT_COUNT };

static const struct {
    const char *keyword;
    enum text text;
} keywords[] = {
    {"Raw profile type exif", TEXT_EXIF},
    {"Raw profile type APP1", TEXT_EXIF},
    {"exif", TEXT_EXIF},
    {XMP_KEYWORD, TEXT_XMP},
    {"Raw profile type xmp", TEXT_XMP},
    {"Raw profile type icc", TEXT_PROFILE},
    {"Raw profile type icm", TEXT_PROFILE},
    {"Raw profile type iptc", TEXT_IPTC},
    {"Raw profile type 8bim", TEXT_IPTC},
    {"Author", TEXT_AUTHOR},
    {"Copyright", TEXT_COPYRIGHT},
};

/* The first of each kind. */
struct found {
    struct bytes exif, cicp, srgb, gamma, chromaticities, physical;
    struct png_cursor text_chunks[TEXT_COUNT];
    struct buffer *texts[TEXT_COUNT];
    bool ends_in_chunk; /* In one that comes after the pixels, and may have held any of these. */
};

static void note_chunk(const struct png_cursor *chunk, struct found *found)
{
    const struct {
        const char *type;
        struct bytes *data;
    } places[] = {
        {"eXIf", &found->exif},  {"cICP", &found->cicp},           {"sRGB", &found->srgb},
        {"gAMA", &found->gamma}, {"cHRM", &found->chromaticities}, {"pHYs", &found->physical},
    };
    for (int i = 0; i < COUNT_OF(places); i++)
        if (!places[i].data->size && png_chunk_is(chunk, places[i].type))
            *places[i].data = chunk->data;
    for (int i = 0; i < COUNT_OF(keywords); i++) {
        struct png_cursor *place = &found->text_chunks[keywords[i].text];
        if (!place->data.size && png_is_text(chunk, keywords[i].keyword))
            *place = *chunk;
    }
}

static bool gather(const struct codec_env *env, struct bytes file, struct found *found,
                   struct error *err)
{
    struct png_cursor cursor = {file};
    while (png_next_chunk(&cursor))
        note_chunk(&cursor, found);
    found->ends_in_chunk = cursor.type.size && cursor.type.data[0] >= 'a';
    for (int i = 0; i < (env->read.keeps_metadata ? TEXT_COUNT : TEXT_IPTC); i++)
        if (found->text_chunks[i].data.size &&
            !png_read_text(env, &found->text_chunks[i], &found->texts[i], err))
            return false;
    return true;
}

static struct bytes exif_of(const struct found *found)
{
    return found->exif.size ? found->exif : buffer_bytes(found->texts[TEXT_EXIF]);
}

static struct bytes profile_of_chunks(const struct found *found, int channels,
                                      struct profile_storage *storage)
{
    double stored = found->gamma.size == 4 ? load_be32(found->gamma.data) : 0;
    struct chromaticities colors;
    double *points[] = {colors.white, colors.red, colors.green, colors.blue};
    bool has_colors = found->chromaticities.size == 32;
    for (size_t i = 0; has_colors && i < 8; i++)
        points[i / 2][i % 2] = load_be32(found->chromaticities.data + 4 * i) / FIXED_POINT_ONE;
    return profile_of_gamma(stored > 0 ? FIXED_POINT_ONE / stored : 0, has_colors ? &colors : NULL,
                            channels, storage);
}

/* In the standard's order of precedence. EXIF counts only where nothing else does. */
static bool read_color_space(const struct codec_env *env, const struct found *found,
                             struct image_header *header, struct error *err)
{
    struct profile_storage storage;
    int channels = header->shape.channels;
    struct bytes profile = buffer_bytes(found->texts[TEXT_PROFILE]);
    if (found->cicp.size == 4) {
        buffer_release(header->profile);
        header->profile = NULL;
        profile = profile_of_cicp((struct cicp){found->cicp.data[0], found->cicp.data[1]}, channels,
                                  &storage);
    } else if (header->profile || found->srgb.size) {
        return true;
    } else if (!profile.size && (found->gamma.size || found->chromaticities.size)) {
        profile = profile_of_chunks(found, channels, &storage);
    } else if (!profile.size) {
        return exif_read_color_space(env, exif_directory(exif_of(found)), header, err);
    }
    return image_header_set_profile(env, header, profile, err);
}

/* PNG's own words for the maker and the rights join its XMP. */
static bool keep_texts(const struct codec_env *env, const struct found *found,
                       struct metadata *metadata, struct error *err)
{
    struct bytes iptc = buffer_bytes(found->texts[TEXT_IPTC]);
    if (bytes_match(iptc, 0, LITERAL("8BIM")))
        iptc = iptc_in_resources(iptc);
    struct bytes xmp = buffer_bytes(found->texts[TEXT_XMP]);
    struct xmp_credits credits = {buffer_bytes(found->texts[TEXT_AUTHOR]),
                                  buffer_bytes(found->texts[TEXT_COPYRIGHT])};
    struct buffer *joined = NULL;
    bool has_credits = credits.creator.size || credits.rights.size;
    bool ok = (!has_credits || xmp_filter(env, xmp, false, credits, &joined, err)) &&
              keep_metadata(env, &metadata->xmp, joined ? buffer_bytes(joined) : xmp, err) &&
              keep_metadata(env, &metadata->iptc, iptc, err);
    buffer_release(joined);
    return ok;
}

static bool describe(const struct codec_env *env, const struct found *found,
                     struct image_header *header, struct error *err)
{
    if (!exif_describe(env, exif_of(found), header, err))
        return false;
    if (!ifd_find(exif_directory(exif_of(found)), TAG_ORIENTATION).value.size)
        header->orientation = xmp_orientation(buffer_bytes(found->texts[TEXT_XMP]));
    const uint8_t *physical = found->physical.data;
    if (found->physical.size == 9)
        image_header_set_resolution(header, load_be32(physical), load_be32(physical + 4),
                                    physical[8] == PHYS_METRE ? METRES_PER_INCH : 0);
    if (found->ends_in_chunk)
        header->warnings |= 1U << WARNING_INCOMPLETE;
    return read_color_space(env, found, header, err) &&
           keep_texts(env, found, &header->metadata, err);
}

bool png_read_metadata(const struct codec_env *env, struct bytes file, struct image_header *header,
                       struct error *err)
{
    struct found found = {0};
    bool ok = gather(env, file, &found, err) && describe(env, &found, header, err);
    for (int i = 0; i < TEXT_COUNT; i++) {
        /* A failure ends the work, and with it the quota. */
        if (ok && found.texts[i])
            quota_return(env->quota, found.texts[i]->capacity);
        buffer_release(found.texts[i]);
    }
    return ok;
}

size_t png_metadata_bound(const struct encode_options *options)
{
    const struct metadata *metadata = &options->metadata;
    return SMALL_CHUNKS_BYTES + buffer_bytes(metadata->exif).size +
           buffer_bytes(metadata->xmp).size +
           png_raw_profile_bound(buffer_bytes(metadata->iptc).size);
}

/* It is not compressed, and has no language and no translated keyword. */
static uint8_t *write_xmp(uint8_t *chunk, struct bytes xmp)
{
    if (!xmp.size)
        return chunk;
    uint8_t *text = store_bytes(chunk + PNG_CHUNK_HEAD, LITERAL(XMP_KEYWORD "\0\0\0\0\0"));
    return png_close_chunk(chunk, "iTXt", store_bytes(text, xmp));
}

static uint8_t *write_resolution(uint8_t *chunk, struct resolution resolution)
{
    if (resolution.x == 0)
        return chunk;
    double x = round(resolution.x / METRES_PER_INCH), y = round(resolution.y / METRES_PER_INCH);
    bool is_ratio = resolution.is_relative || fmin(x, y) < 1 || fmax(x, y) > INT32_MAX;
    struct resolution ratio = resolution_ratio(resolution);
    uint8_t *to = store_be32(chunk + PNG_CHUNK_HEAD, (uint32_t)(is_ratio ? ratio.x : x));
    to = store_be32(to, (uint32_t)(is_ratio ? ratio.y : y));
    *to++ = is_ratio ? PHYS_RATIO : PHYS_METRE;
    return png_close_chunk(chunk, "pHYs", to);
}

uint8_t *png_write_metadata(uint8_t *to, const struct encode_options *options)
{
    struct cicp cicp;
    if (profile_is_hdr(options->profile, &cicp)) {
        /* RGB, at the full range. */
        const uint8_t codes[] = {(uint8_t)cicp.primaries, (uint8_t)cicp.transfer, 0, 1};
        to = png_store_chunk(to, "cICP", (struct bytes){codes, sizeof codes});
    }
    to = write_resolution(to, options->resolution);
    to = png_store_chunk(to, "eXIf", buffer_bytes(options->metadata.exif));
    to = write_xmp(to, buffer_bytes(options->metadata.xmp));
    struct bytes iptc = buffer_bytes(options->metadata.iptc);
    return iptc.size ? png_write_raw_profile(to, "iptc", iptc) : to;
}
