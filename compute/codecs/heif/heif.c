/* HEIC, which is HEVC in a HEIF file. */
#include "compute/codecs/exif.h"
#include "compute/codecs/heif/tiles.h"
#include "compute/codecs/support.h"
#include "compute/color/spaces.h"

#define PIXEL_SECONDS 12e-9
#define BYTE_SECONDS 150e-9

static int exif_number_of(struct heif_orientation orientation)
{
    static const int numbers[2][2][2] = {{{1, 2}, {4, 3}}, {{5, 8}, {6, 7}}};
    return numbers[orientation.is_transposed][orientation.from_bottom][orientation.from_right];
}

static struct shape alpha_shape(const struct heif_picture *picture)
{
    struct rect crop = picture->alpha.grid.crop;
    return (struct shape){crop.width, crop.height, 1, picture->shape.type};
}

static bool read_profile(const struct codec_env *env, const struct heif_layer *layer,
                         struct image_header *header, struct error *err)
{
    struct profile_storage storage;
    struct cicp cicp = {layer->color.primaries, layer->color.transfer};
    return image_header_set_profile(env, header, layer->profile, err) &&
           (header->profile ||
            image_header_set_profile(env, header,
                                     profile_of_cicp(cicp, header->shape.channels, &storage), err));
}

/* The data of the first item of that type and content that describes the picture, or nothing. */
static struct bytes find_description(struct heif_container *container,
                                     const struct heif_item *picture, uint32_t type,
                                     struct bytes content_type)
{
    size_t position = 0;
    struct bytes data;
    struct error ignored;
    for (const struct heif_item *item;
         (item = heif_next_referrer(container, FOURCC("cdsc"), picture, &position));)
        if (item->type == type && bytes_equal(item->content_type, content_type))
            return heif_item_data(container, item, &data, &ignored) ? data : (struct bytes){0};
    return (struct bytes){0};
}

/* EXIF's orientation is left alone: it repeats the turn that the picture's properties give. */
static bool read_metadata(const struct codec_env *env, struct heif_container *container,
                          const struct heif_item *picture, struct image_header *header,
                          struct error *err)
{
    struct box_reader exif = {find_description(container, picture, FOURCC("Exif"), LITERAL(""))};
    (void)box_take_bytes(&exif, box_take(&exif, 4)); /* What comes before the TIFF header. */
    struct bytes xmp =
        find_description(container, picture, FOURCC("mime"), LITERAL("application/rdf+xml"));
    exif_read_resolution(exif_directory(exif.rest), header);
    return keep_metadata(env, &header->metadata.exif, exif.rest, err) &&
           keep_metadata(env, &header->metadata.xmp, xmp, err);
}

/* False if the bytes are not in the file, having been joined from several pieces. */
static bool find_extent(struct bytes file, struct bytes part, struct heif_extent *extent)
{
    size_t offset = (uintptr_t)part.data - (uintptr_t)file.data;
    *extent = (struct heif_extent){(u32)offset, (u32)part.size};
    return file.size <= UINT32_MAX && bytes_hold(file, offset, part.size);
}

static bool fill_layout(struct bytes file, const struct heif_layer *layer,
                        struct heif_layout *layout)
{
    const struct hevc_config *config = layer->tiles->config;
    *layout = (struct heif_layout){layer->grid, .length_bytes = config->length_bytes};
    bool ok = config->parameter_set_count == COUNT_OF(layout->parameter_sets);
    for (int i = 0; ok && i < config->parameter_set_count; i++)
        ok = find_extent(file, config->parameter_sets[i], &layout->parameter_sets[i]);
    for (int i = 0; ok && i < heif_tile_count(&layer->grid); i++)
        ok = layer->tiles[i].config == config &&
             find_extent(file, layer->tiles[i].units, &layout->tiles[i]);
    return ok;
}

/* Leaves the header without one if a layout cannot describe the picture. */
static bool set_layout(const struct codec_env *env, struct bytes file,
                       const struct heif_picture *picture, struct image_header *header,
                       struct error *err)
{
    if (picture->alpha.tiles)
        return true;
    size_t size = sizeof(struct heif_layout) +
                  (size_t)heif_tile_count(&picture->color.grid) * sizeof(struct heif_extent);
    struct buffer *layout =
        quota_take(env->quota, size, err) ? buffer_new(env->pool, size, err) : NULL;
    if (!layout)
        return false;
    if (fill_layout(file, &picture->color, (struct heif_layout *)layout->data))
        header->tiles = layout;
    else
        buffer_release(layout);
    return true;
}

static double decode_seconds(const struct heif_layer *layer)
{
    return PIXEL_SECONDS * heif_coded_pixels(&layer->grid) +
           BYTE_SECONDS * (double)layer->coded_bytes;
}

static bool describe(const struct codec_env *env, struct file file,
                     struct heif_container *container, struct image_header *header,
                     struct error *err)
{
    struct heif_picture picture;
    header->frames = heif_page_count(container);
    if (!check_page(env, header->frames, err) ||
        !heif_picture_open(container, env->read.page, env->max_pixels, &picture, err))
        return false;
    if (!heif_check_parameters(picture.color.tiles->config, err))
        return false;
    header->shape = picture.shape;
    header->orientation = exif_number_of(picture.color.orientation);
    header->decode_seconds = decode_seconds(&picture.color) + decode_seconds(&picture.alpha);
    header->working_bytes = container->arena.bytes + heif_tiles_working_bytes(&picture.color);
    if (picture.alpha.tiles)
        header->working_bytes +=
            shape_bytes(alpha_shape(&picture)) + heif_tiles_working_bytes(&picture.alpha);
    if (container->has_sequence)
        header->warnings |= 1u << WARNING_FRAMES_DROPPED;
    return read_profile(env, &picture.color, header, err) &&
           read_metadata(env, container, picture.item, header, err) &&
           set_layout(env, file.bytes, &picture, header, err);
}

static bool read_header(const struct codec_env *env, struct file file, struct image_header *header,
                        struct error *err)
{
    struct heif_container container;
    bool ok = heif_container_open(&container, file.bytes, env->quota, err) &&
              describe(env, file, &container, header, err);
    heif_container_close(&container);
    return ok;
}

struct merging {
    const struct heif_picture *picture;
    const struct image *image, *alpha;
};

static int scale_position(int position, int from, int to, bool is_reversed)
{
    int64_t place = is_reversed ? from - 1 - position : position;
    return (int)((2 * place + 1) * to / (2 * (int64_t)from));
}

/* The alpha that is shown at a pixel. Its plane has a size and an orientation of its own. */
static uint32_t alpha_at(const struct merging *merging, int x, int y)
{
    struct heif_orientation own = merging->picture->color.orientation;
    struct heif_orientation other = merging->picture->alpha.orientation;
    struct shape from = merging->image->shape, to = merging->alpha->shape;
    bool is_crosswise = own.is_transposed != other.is_transposed;
    int column = is_crosswise
                     ? scale_position(y, from.height, to.width, own.from_bottom != other.from_right)
                     : scale_position(x, from.width, to.width, own.from_right != other.from_right);
    int row = is_crosswise
                  ? scale_position(x, from.width, to.height, own.from_right != other.from_bottom)
                  : scale_position(y, from.height, to.height, own.from_bottom != other.from_bottom);
    const uint8_t *sample = image_at(merging->alpha, column, row);
    return to.type == SAMPLE_U8 ? *sample : load_le16(sample);
}

static bool merge_row(const void *context, int y, struct error *err)
{
    const struct merging *merging = context;
    struct shape shape = merging->image->shape;
    size_t colors = (size_t)shape.channels - 1;
    for (int x = 0; x < shape.width; x++) {
        uint8_t *pixel = image_at(merging->image, x, y);
        uint32_t alpha = alpha_at(merging, x, y);
        set_sample(pixel, shape.type, colors, alpha);
        for (size_t c = 0; merging->picture->is_premultiplied && alpha && c < colors; c++) {
            uint32_t level = shape.type == SAMPLE_U8 ? pixel[c] : load_le16(pixel + 2 * c);
            set_sample(pixel, shape.type, c,
                       scale_sample(level < alpha ? level : alpha, alpha, shape.type));
        }
    }
    return true;
}

static bool add_alpha(const struct codec_env *env, const struct heif_picture *picture,
                      const struct image *image, struct error *err)
{
    struct image alpha = {0};
    bool ok =
        image_new(&alpha, env->pool, alpha_shape(picture), err) &&
        heif_decode_tiles(env, &picture->alpha, &alpha, err) &&
        for_each_row(env, image->shape, merge_row, &(struct merging){picture, image, &alpha}, err);
    image_release(&alpha);
    return ok;
}

static bool decode(const struct codec_env *env, struct file file, const struct image_header *header,
                   int eighths, struct image *image, struct error *err)
{
    struct heif_container container;
    struct heif_picture picture;
    bool ok = heif_container_open(&container, file.bytes, NULL, err) &&
              heif_picture_open(&container, env->read.page, env->max_pixels, &picture, err) &&
              image_new(image, env->pool, picture.shape, err) &&
              keep_image_if(heif_decode_tiles(env, &picture.color, image, err) &&
                                (!picture.alpha.tiles || add_alpha(env, &picture, image, err)),
                            image);
    heif_container_close(&container);
    return ok;
}

const struct codec worker_codec_heif = {
    .read_header = read_header,
    .decode = decode,
};
