#include "compute/codecs/tiff/metadata.h"

#include <stdlib.h>

#include "compute/codecs/exif.h"
#include "compute/codecs/metadata/exif_writing.h"
#include "compute/codecs/metadata/iptc.h"

bool tiff_read_metadata(const struct codec_env *env, struct ifd page, struct image_header *header,
                        struct error *err)
{
    exif_read_resolution(page, header);
    if (!env->read.keeps_metadata)
        return true;
    struct metadata *metadata = &header->metadata;
    struct bytes resources = ifd_find(page, TAG_PHOTOSHOP).value;
    struct buffer *exif;
    bool ok = exif_extract(page, EXIF_DESCRIPTION, (struct resolution){0}, env->pool, &exif, err) &&
              keep_metadata(env, &metadata->exif, buffer_bytes(exif), err) &&
              keep_metadata(env, &metadata->xmp, ifd_find(page, TAG_XMP).value, err) &&
              keep_metadata(env, &metadata->iptc, ifd_find(page, TAG_IPTC).value, err) &&
              keep_metadata(env, &metadata->iptc, iptc_in_resources(resources), err);
    buffer_release(exif);
    return ok;
}

static bool write_resolution(TIFF *tiff, struct resolution resolution)
{
    int unit = resolution.is_relative ? RESUNIT_NONE : RESUNIT_INCH;
    return resolution.x == 0 || (TIFFSetField(tiff, TIFFTAG_XRESOLUTION, resolution.x) &&
                                 TIFFSetField(tiff, TIFFTAG_YRESOLUTION, resolution.y) &&
                                 TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, unit));
}

static bool write_block(TIFF *tiff, uint32_t tag, struct bytes block)
{
    return !block.size || TIFFSetField(tiff, tag, (uint32_t)block.size, block.data);
}

static bool write_texts(struct tiff_stream *stream, struct ifd exif)
{
    static const int tags[] = {
        TIFFTAG_DOCUMENTNAME, TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_MAKE,     TIFFTAG_MODEL,
        TIFFTAG_PAGENAME,     TIFFTAG_SOFTWARE,         TIFFTAG_DATETIME, TIFFTAG_ARTIST,
        TIFFTAG_HOSTCOMPUTER, TIFFTAG_COPYRIGHT,
    };
    for (int i = 0; i < COUNT_OF(tags); i++) {
        struct bytes value = ifd_find(exif, tags[i]).value;
        if (!value.size)
            continue;
        char *text = strndup((const char *)value.data, value.size);
        bool ok = text ? tiff_check(stream, TIFFSetField(stream->tiff, (uint32_t)tags[i], text))
                       : fail_no_memory(stream->err);
        free(text);
        if (!ok)
            return false;
    }
    return true;
}

/* libtiff writes whatever comes next at the file's end, so it goes on after this directory. */
static bool write_child(struct tiff_stream *stream, struct ifd exif, int tag)
{
    uint32_t offset;
    return ifd_copy_child(exif, tag, &stream->output, &offset, stream->err) &&
           (!offset ||
            tiff_check(stream, TIFFSetField(stream->tiff, (uint32_t)tag, (uint64_t)offset)));
}

bool tiff_write_metadata(struct tiff_stream *stream, const struct encode_options *options)
{
    TIFF *tiff = stream->tiff;
    const struct metadata *metadata = &options->metadata;
    struct ifd exif = ifd_first(buffer_bytes(metadata->exif));
    bool ok = write_resolution(tiff, options->resolution) &&
              write_block(tiff, TIFFTAG_ICCPROFILE, options->profile) &&
              write_block(tiff, TIFFTAG_XMLPACKET, buffer_bytes(metadata->xmp)) &&
              write_block(tiff, TIFFTAG_RICHTIFFIPTC, buffer_bytes(metadata->iptc));
    /* BigTIFF has directories of another form. */
    return tiff_check(stream, ok) && write_texts(stream, exif) &&
           (TIFFIsBigTIFF(tiff) ||
            (write_child(stream, exif, TAG_EXIF_IFD) && write_child(stream, exif, TAG_GPS_IFD)));
}
