#include "compute/codecs/tiff/layout.h"

#include "compute/codecs/tiff/pages.h"
#include "compute/color/cmyk.h"

#define LARGEST_OVERHANGING_TILE (4096 * 4096) /* Pixels, however small the picture is. */

/* The tag's value, else its default, else 0. */
static int short_tag(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static int64_t long_tag(TIFF *tiff, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

/* The first page of a camera's raw file is only a preview. */
static bool is_camera_raw(const struct tiff_stream *stream)
{
    uint8_t *version;
    uint16_t count;
    uint64_t *offsets;
    return bytes_match(stream->input, 8, LITERAL("CR\2")) ||
           TIFFGetField(stream->tiff, TIFFTAG_DNGVERSION, &version) ||
           (long_tag(stream->tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE &&
            TIFFGetField(stream->tiff, TIFFTAG_SUBIFD, &count, &offsets));
}

static bool read_model(TIFF *tiff, struct tiff_layout *layout, struct error *err)
{
    int compression = short_tag(tiff, TIFFTAG_COMPRESSION);
    if (!TIFFIsCODECConfigured((uint16_t)compression))
        return fail(err, ERR_UNSUPPORTED_FORMAT, "TIFF with compression %d is not read",
                    compression);
    uint16_t photometric = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3 ? PHOTOMETRIC_RGB
                           : layout->bits == 1                           ? PHOTOMETRIC_MINISWHITE
                                                                         : PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric);
    if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !layout->planar &&
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        photometric = PHOTOMETRIC_RGB;

    char why[1024] = "its colours are not grey, RGB, a palette, CMYK, Lab or YCbCr";
    layout->stored.channels = photometric == PHOTOMETRIC_RGB ? 3 : 1;
    if (photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB) {
        layout->model = MODEL_LIGHT;
    } else if (photometric == PHOTOMETRIC_MINISWHITE) {
        layout->model = MODEL_DARK;
    } else if (photometric == PHOTOMETRIC_PALETTE) {
        layout->model = MODEL_PALETTE;
    } else if (photometric == PHOTOMETRIC_SEPARATED &&
               short_tag(tiff, TIFFTAG_INKSET) == INKSET_CMYK) {
        layout->model = MODEL_INK;
        layout->stored.channels = 4;
    } else if (photometric == PHOTOMETRIC_CIELAB || photometric == PHOTOMETRIC_ICCLAB) {
        layout->model = photometric == PHOTOMETRIC_CIELAB ? MODEL_LAB : MODEL_ICC_LAB;
        layout->stored.channels = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3 ? 3 : 1;
    } else if (photometric == PHOTOMETRIC_YCBCR && TIFFRGBAImageOK(tiff, why)) {
        layout->model = MODEL_RENDERED;
        layout->stored.channels = 3;
    } else {
        return fail(err, ERR_UNSUPPORTED_FORMAT, "this kind of TIFF is not read: %s", why);
    }
    return true;
}

/*
 * An extra sample of another kind, such as an editor's saved selection, is no part of the picture.
 * A lone one that no tag explains is alpha, as OpenCV writes it.
 */
static void read_alpha(TIFF *tiff, struct tiff_layout *layout, int samples)
{
    if (layout->model == MODEL_RENDERED || samples <= layout->stored.channels)
        return;
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    int kind = count                                    ? kinds[0]
               : samples == layout->stored.channels + 1 ? EXTRASAMPLE_UNASSALPHA
                                                        : EXTRASAMPLE_UNSPECIFIED;
    layout->premultiplied = kind == EXTRASAMPLE_ASSOCALPHA;
    layout->alpha = layout->premultiplied || kind == EXTRASAMPLE_UNASSALPHA;
    layout->stored.channels += layout->alpha;
}

static bool read_sample_type(TIFF *tiff, struct tiff_layout *layout, struct error *err)
{
    int format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT), bits = layout->bits;
    char kind = format == SAMPLEFORMAT_IEEEFP ? 'f' : format == SAMPLEFORMAT_INT ? 'i' : 'u';
    layout->number = (struct number_format){kind, bits / 8};
    layout->stored.type = kind != 'u' || bits > 16 ? SAMPLE_F32 : bits > 8 ? SAMPLE_U16 : SAMPLE_U8;
    if (layout->model == MODEL_RENDERED) {
        layout->stored.type = SAMPLE_U8;
        return true;
    }
    bool plain_number =
        bits == 16 || bits == 24 || bits == 32 || bits == 64 || (bits == 8 && kind == 'i');
    bool known = layout->stored.type == SAMPLE_F32 ? plain_number && layout->model == MODEL_LIGHT
                                                   : bits >= 1;
    if (layout->model == MODEL_PALETTE && (bits > 8 || (layout->alpha && bits != 8)))
        known = false;
    if (tiff_is_lab(layout) && bits != 8 && bits != 16)
        known = false;
    return (known && format <= SAMPLEFORMAT_VOID) ||
           fail(err, ERR_UNSUPPORTED_FORMAT,
                "TIFF with %d-bit samples of format %d and photometric interpretation %d is not "
                "read",
                bits, format, short_tag(tiff, TIFFTAG_PHOTOMETRIC));
}

static bool read_blocks(TIFF *tiff, struct tiff_layout *layout, int samples, struct error *err)
{
    int64_t width = layout->shape.width, height = layout->shape.height;
    double largest = 4.0 * (double)(width * height) + LARGEST_OVERHANGING_TILE;
    layout->tiled = TIFFIsTiled(tiff);
    if (layout->tiled) {
        width = long_tag(tiff, TIFFTAG_TILEWIDTH);
        height = long_tag(tiff, TIFFTAG_TILELENGTH);
    } else if (long_tag(tiff, TIFFTAG_ROWSPERSTRIP) < height) {
        height = long_tag(tiff, TIFFTAG_ROWSPERSTRIP);
    }
    if (width < 1 || height < 1 || width > 2L * MAX_SIDE || height > 2L * MAX_SIDE ||
        (double)(width * height) > largest)
        return fail_damaged(err, "TIFF", "its strips or tiles have an absurd size");
    layout->block_width = (int)width;
    layout->block_height = (int)height;
    layout->block_samples = layout->planar ? 1 : samples;
    layout->block_row_bytes =
        round_up((size_t)(width * layout->block_samples * layout->bits), 8) / 8;
    layout->block_bytes = layout->block_row_bytes * (size_t)height;
    return true;
}

/* libtiff holds the largest block as it lies in the file, and a decoder may hold it unpacked. */
static bool count_working_bytes(struct tiff_stream *stream, struct tiff_layout *layout)
{
    TIFF *tiff = stream->tiff;
    uint32_t blocks = layout->tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    size_t largest = 0;
    for (uint32_t i = 0; i < blocks; i++) {
        size_t size = TIFFGetStrileByteCount(tiff, i), offset = TIFFGetStrileOffset(tiff, i);
        size_t present = min_size(size, bytes_from(stream->input, offset).size);
        bool is_left_out = size == 0 && offset == 0 && !stream->is_short;
        layout->has_odd_blocks |= present == 0 || present < size;
        if ((present == 0 && !is_left_out) ||
            (layout->has_odd_blocks && layout->model == MODEL_RENDERED))
            return fail_cut_off(stream->err, "TIFF");
        largest = max_size(largest, present);
    }
    layout->working_bytes = MIB + 16 * (size_t)blocks + (1 + layout->has_odd_blocks) * largest +
                            3 * layout->block_bytes;
    if (layout->model == MODEL_RENDERED)
        layout->working_bytes += 4 * (size_t)layout->shape.width * (size_t)layout->shape.height;
    if (layout->model == MODEL_PALETTE || layout->model == MODEL_INK)
        layout->working_bytes += shape_bytes(layout->stored) + CMYK_WORKING_BYTES;
    return tiff_check(stream, true);
}

static bool read_shape(const struct codec_env *env, TIFF *tiff, struct tiff_layout *layout,
                       struct error *err)
{
    bool becomes_rgb = layout->model == MODEL_PALETTE || layout->model == MODEL_INK;
    struct image_header header;
    if (!image_header_set_shape(env, &header, long_tag(tiff, TIFFTAG_IMAGEWIDTH),
                                long_tag(tiff, TIFFTAG_IMAGELENGTH),
                                becomes_rgb ? 3 + layout->alpha : layout->stored.channels,
                                (enum sample_type)layout->stored.type, err))
        return false;
    layout->shape = header.shape;
    layout->stored = shape_of_part(layout->stored, shape_rect(header.shape));
    return true;
}

static bool go_to_page(const struct codec_env *env, struct tiff_stream *stream,
                       struct tiff_layout *layout)
{
    layout->pages = tiff_find_page(stream->input, env->read.page, &layout->directory);
    if (!check_page(env, layout->pages, stream->err) ||
        (env->read.page > 0 &&
         !tiff_check(stream, TIFFSetSubDirectory(stream->tiff, layout->directory.offset))))
        return false;
    /* libtiff would take the indices for grey. */
    struct ifd_entry palette = ifd_find(layout->directory, TIFFTAG_COLORMAP);
    return !palette.tag || palette.value.size || fail_cut_off(stream->err, "TIFF");
}

bool tiff_read_layout(const struct codec_env *env, struct tiff_stream *stream,
                      struct tiff_layout *layout)
{
    TIFF *tiff = stream->tiff;
    struct error *err = stream->err;
    if (is_camera_raw(stream))
        return fail(
            err, ERR_UNSUPPORTED_FORMAT,
            "the body is a camera's raw file (DNG, CR2, NEF or the like), not a plain TIFF");
    *layout = (struct tiff_layout){0};
    if (!go_to_page(env, stream, layout))
        return false;
    int samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL);
    layout->bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE);
    layout->planar = short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    layout->orientation = clamp_int(short_tag(tiff, TIFFTAG_ORIENTATION), 1, 8);
    uint32_t profile_size = 0;
    TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &profile_size, &layout->profile.data);
    layout->profile.size = profile_size;

    if (!read_model(tiff, layout, err))
        return false;
    bool too_few = layout->model != MODEL_RENDERED && samples < layout->stored.channels;
    if (too_few || samples > MAX_CHANNELS)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "TIFF with %d samples a pixel and photometric interpretation %d is not read",
                    samples, short_tag(tiff, TIFFTAG_PHOTOMETRIC));
    if (env->read.all_bands && (layout->model == MODEL_LIGHT || layout->model == MODEL_DARK))
        layout->stored.channels = samples;
    else
        read_alpha(tiff, layout, samples);
    layout->drops_bands = samples > layout->stored.channels;
    return read_sample_type(tiff, layout, err) && read_shape(env, tiff, layout, err) &&
           read_blocks(tiff, layout, samples, err) && count_working_bytes(stream, layout);
}

struct bare_samples tiff_find_bare_samples(TIFF *tiff, const struct tiff_layout *layout)
{
    bool is_bare = short_tag(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                   short_tag(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB && !layout->tiled &&
                   !layout->has_odd_blocks && layout->model == MODEL_LIGHT &&
                   !layout->premultiplied && tiff_has_plain_rows(layout);
    size_t first = TIFFGetStrileOffset(tiff, 0), total = shape_bytes(layout->shape);
    uint32_t strip = 0;
    for (size_t at = 0; is_bare && at < total; at += layout->block_bytes, strip++)
        is_bare = TIFFGetStrileOffset(tiff, strip) == first + at &&
                  TIFFGetStrileByteCount(tiff, strip) >= min_size(layout->block_bytes, total - at);
    return (struct bare_samples){is_bare ? first : 0, TIFFIsBigEndian(tiff)};
}
