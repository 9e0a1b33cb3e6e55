#include "compute/codecs/heif/tiles.h"

#include <libde265/de265.h>
#include <limits.h>

#include "compute/base/parallel.h"
#include "compute/codecs/heif/planes.h"
#include "compute/codecs/support.h"
#include "kernels/cpu/ycbcr.h"

/* Tiles are decoded side by side only while their decoders fit in this. */
#define PARALLEL_BYTES (64 * MIB)
#define MAX_DECODER_THREADS 32 /* libde265's own limit. */
#define BAND_ROWS 64

struct decoding {
    const struct codec_env *env;
    const struct heif_layer *layer;
    struct view picture;
    int threads_for_each; /* Tile. */
};

struct conversion {
    struct view picture;
    struct heif_placement placement;
    struct ycbcr_frame frame;
};

/* A frame, its copy for the last filter, four bytes of notes to a pixel, and the tables. */
static size_t decoder_bytes(const struct hevc_format *format)
{
    static const size_t half_samples[] = {
        [HEVC_GREY] = 2, [HEVC_420] = 3, [HEVC_422] = 4, [HEVC_444] = 6};
    size_t sample_size = max_int(format->luma_bits, format->chroma_bits) > 8 ? 2 : 1;
    size_t pixels = (size_t)format->width * (size_t)format->height;
    return pixels * (half_samples[format->chroma] * sample_size + 4) + MIB / 2;
}

static int most_decoders(const struct heif_layer *layer)
{
    size_t fitting = PARALLEL_BYTES / decoder_bytes(&layer->grid.format);
    return clamp_int((int)fitting, 1, heif_tile_count(&layer->grid));
}

size_t heif_tiles_working_bytes(const struct heif_layer *layer)
{
    return (size_t)most_decoders(layer) * decoder_bytes(&layer->grid.format) + layer->coded_bytes;
}

static bool check_status(de265_error status, struct error *err)
{
    if (status == DE265_ERROR_OUT_OF_MEMORY || status == DE265_ERROR_CANNOT_START_THREADPOOL ||
        status == DE265_WARNING_CANNOT_APPLY_SAO_OUT_OF_MEMORY)
        return fail_no_memory(err);
    return status == DE265_OK || status == DE265_WARNING_NO_WPP_CANNOT_USE_MULTITHREADING ||
           fail(err, ERR_DAMAGED_IMAGE, "damaged HEIF: its HEVC data is invalid (%s)",
                de265_get_error_text(status));
}

static bool push_unit(de265_decoder_context *decoder, struct bytes unit, struct error *err)
{
    if (unit.size > INT_MAX)
        return fail_damaged(err, "HEIF", "a slice is longer than any picture needs");
    return check_status(de265_push_NAL(decoder, unit.data, (int)unit.size, 0, NULL), err);
}

static bool push_parameters(de265_decoder_context *decoder, const struct hevc_config *config,
                            struct error *err)
{
    for (int i = 0; i < config->parameter_set_count; i++)
        if (!push_unit(decoder, config->parameter_sets[i], err))
            return false;
    return true;
}

/* Only the first frame, since more would be work that nothing has reckoned with. */
static bool push_tile(de265_decoder_context *decoder, const struct heif_tile *tile,
                      struct error *err)
{
    const struct hevc_config *config = tile->config;
    int frames = 0;
    for (struct bytes units = tile->units, unit; units.size;) {
        if (!hevc_take_unit(&units, config->length_bytes, &unit))
            return fail_damaged(err, "HEIF", "a slice goes past the end of its tile");
        if (!hevc_is_needed(unit))
            continue;
        if (hevc_begins_frame(unit) && frames++)
            break;
        if (hevc_unit_type(unit) < HEVC_FIRST_INTRA)
            return fail(err, ERR_UNSUPPORTED_FORMAT,
                        "the HEIF picture is predicted from another, which rasterd does not read");
        if (!hevc_check_unit(&config->sequence, unit, err) || !push_unit(decoder, unit, err))
            return false;
    }
    return true;
}

/* libde265 only warns of most damage, and goes on. */
static bool decode_pushed(de265_decoder_context *decoder, struct error *err)
{
    if (!check_status(de265_flush_data(decoder), err))
        return false;
    for (int more = 1; more && !de265_peek_next_picture(decoder);) {
        if (!check_status(de265_decode(decoder, &more), err))
            return false;
        for (de265_error warning; (warning = de265_get_warning(decoder)) != DE265_OK;)
            if (!check_status(warning, err))
                return false;
    }
    return true;
}

bool heif_check_parameters(const struct hevc_config *config, struct error *err)
{
    de265_decoder_context *decoder = de265_new_decoder();
    if (!decoder)
        return fail_no_memory(err);
    bool ok = push_parameters(decoder, config, err) && decode_pushed(decoder, err);
    (void)de265_free_decoder(decoder);
    return ok;
}

/* False if libde265 has read the parameters otherwise than we did. */
static bool find_planes(const struct de265_image *image, const struct hevc_sequence *sequence,
                        struct ycbcr_plane planes[3])
{
    const struct hevc_format *format = &sequence->format;
    if ((int)de265_get_chroma_format(image) != format->chroma)
        return false;
    for (int i = 0; i < (format->chroma == HEVC_GREY ? 1 : 3); i++) {
        struct ycbcr_plane *plane = &planes[i];
        int bits = i ? format->chroma_bits : format->luma_bits;
        plane->samples = de265_get_image_plane(image, i, &plane->stride);
        plane->type = bits > 8 ? SAMPLE_U16 : SAMPLE_U8;
        plane->x_shift = i && format->chroma != HEVC_444;
        plane->y_shift = i && format->chroma == HEVC_420;
        if (de265_get_bits_per_pixel(image, i) != bits ||
            de265_get_image_width(image, i) << plane->x_shift != sequence->window.width ||
            de265_get_image_height(image, i) << plane->y_shift != sequence->window.height)
            return false;
    }
    return true;
}

static bool convert_band(void *context, int index, int thread, struct error *err)
{
    static ycbcr_converter *const tiers[ISA_COUNT] = {CPU_TIERS(ycbcr_convert)};
    const struct conversion *conversion = context;
    struct heif_placement at = conversion->placement;
    int top = index * BAND_ROWS;
    struct rect band = make_rect(at.rect.x, at.rect.y + top, at.rect.width,
                                 min_int(BAND_ROWS, at.rect.height - top));
    tiers[isa_detect()](conversion->picture, band, &conversion->frame, at.x, at.y + top);
    return true;
}

static bool decode_with(de265_decoder_context *decoder, const struct decoding *decoding,
                        const struct heif_tile *tile, struct heif_placement placement,
                        struct error *err)
{
    int threads = decoding->threads_for_each;
    if (threads > 1 && !check_status(de265_start_worker_threads(decoder, threads), err))
        return false;
    if (!push_parameters(decoder, tile->config, err) || !push_tile(decoder, tile, err) ||
        !decode_pushed(decoder, err))
        return false;
    const struct de265_image *frame = de265_peek_next_picture(decoder);
    if (!frame)
        return fail_damaged(err, "HEIF", "a tile holds no picture");
    const struct hevc_sequence *sequence = &tile->config->sequence;
    /* The planes that libde265 gives begin at the sequence's window. */
    placement.x -= sequence->window.x;
    placement.y -= sequence->window.y;
    struct conversion conversion = {decoding->picture, placement,
                                    .frame.matrix = decoding->layer->grid.matrix};
    if (!find_planes(frame, sequence, conversion.frame.planes))
        return fail_damaged(err, "HEIF", "a tile is not as its parameters say");
    if (!heif_frame_is_whole(frame, &sequence->format))
        return fail_damaged(err, "HEIF", "a tile's data ends before its last pixel");
    return parallel_for(threads, divide_up(placement.rect.height, BAND_ROWS), convert_band,
                        &conversion, decoding->env->deadline, err);
}

/* Each has a decoder of its own, so that nothing of one tile can show in another. */
static bool decode_tile(void *context, int index, int thread, struct error *err)
{
    const struct decoding *decoding = context;
    struct heif_placement placement = heif_place_tile(&decoding->layer->grid, index);
    if (rect_is_empty(placement.rect))
        return true;
    de265_decoder_context *decoder = de265_new_decoder();
    if (!decoder)
        return fail_no_memory(err);
    bool ok = decode_with(decoder, decoding, &decoding->layer->tiles[index], placement, err);
    (void)de265_free_decoder(decoder);
    return ok;
}

bool heif_decode_tiles(const struct codec_env *env, const struct heif_layer *layer,
                       const struct image *image, struct error *err)
{
    /* A lone decoder can share out a frame's rows instead, if the stream was written for that. */
    int decoders = min_int(most_decoders(layer), env->threads);
    struct decoding decoding = {
        env,
        layer,
        {image->pixels, {image->shape, .stride = (i32)image->stride}},
        decoders > 1 ? 1 : min_int(env->threads, MAX_DECODER_THREADS),
    };
    /* The library's tables are made for its first user, and freed after its last. */
    if (de265_init() != DE265_OK)
        return fail_no_memory(err);
    bool ok = parallel_for(decoders, heif_tile_count(&layer->grid), decode_tile, &decoding,
                           env->deadline, err);
    (void)de265_free();
    return ok;
}
