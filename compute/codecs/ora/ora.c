/* Reading OpenRaster: as its flattened picture, or as a packed stack of its layers. */
#include <inttypes.h>
#include <stdlib.h>

#include "compute/codecs/ora/flatten.h"

#define MAX_XML_BYTES (4 * MIB)
/* Of libzip and expat, and of the nodes, beside what grows with the files. */
#define READER_BYTES (4 * MIB)
/* What all the PNG files together may hold beside their pixels. */
#define MAX_SPARE_BYTES (32 * MIB)
#define FLATTEN_SECONDS_A_PIXEL 25e-9

struct ora {
    zip_t *archive;
    struct ora_document document;
    struct archive_entry merged; /* None, unless it is a PNG of the document's size. */
    size_t spare_bytes;          /* Of the files that have been measured. */

    /* Of the layers, once they have been measured. */
    int depth, type;
    int64_t pixels; /* With the document's, for each pass over it that flattening takes. */
    size_t file_bytes, most_layer_bytes;
};

static bool read_document(const struct codec_env *env, struct ora *ora, struct error *err)
{
    struct archive_entry entry = archive_find(ora->archive, "stack.xml");
    if (entry.index < 0)
        return fail_damaged(err, ORA_FORMAT, "it has no stack.xml");
    if (entry.size > MAX_XML_BYTES)
        return fail(err, ERR_TOO_LARGE,
                    "the stack.xml of an OpenRaster file is at most %zu MiB, not %zu bytes",
                    MAX_XML_BYTES / MIB, entry.size);
    struct buffer *xml = archive_load(env, ora->archive, entry, err);
    bool ok = xml && stack_xml_read(buffer_bytes(xml), ora->archive, &ora->document, err);
    buffer_release(xml);
    return ok;
}

static bool measure_png(const struct codec_env *env, struct ora *ora, struct archive_entry entry,
                        struct shape *shape, struct error *err)
{
    if (!archive_measure_png(env, ora->archive, entry, shape, err))
        return false;
    /* Even rows of one pixel, stored as they are, take less than twice their samples. */
    size_t needed = 2 * shape_bytes(*shape);
    if (shape->width && entry.size > needed)
        ora->spare_bytes += min_size(entry.size - needed, MAX_SPARE_BYTES + 1);
    return ora->spare_bytes <= MAX_SPARE_BYTES ||
           fail(err, ERR_TOO_LARGE,
                "the pictures in the OpenRaster file would unpack to over %zu MiB more than their "
                "pixels need",
                MAX_SPARE_BYTES / MIB);
}

static bool find_merged(const struct codec_env *env, struct ora *ora, struct error *err)
{
    struct shape shape = {0};
    ora->merged = archive_find(ora->archive, "mergedimage.png");
    if (ora->merged.index >= 0 && !measure_png(env, ora, ora->merged, &shape, err))
        return false;
    if (!shape.width || shape.width != ora->document.width || shape.height != ora->document.height)
        ora->merged.index = -1;
    return true;
}

static void count_layer(struct ora *ora, struct shape shape, size_t file_bytes)
{
    ora->type = max_int(ora->type, shape.type);
    ora->pixels += (int64_t)shape.width * shape.height;
    ora->file_bytes += file_bytes;
    ora->most_layer_bytes = max_size(ora->most_layer_bytes, 2 * shape_bytes(shape) + file_bytes);
}

/* It drops the layers that are not PNG. */
static bool measure_layers(const struct codec_env *env, struct ora *ora, struct error *err)
{
    struct ora_document *document = &ora->document;
    int kept = 0;
    for (int i = 0; i < document->stack.count; i++) {
        struct stack_node *node = &document->stack.nodes[i];
        struct shape shape = {0};
        if (!node->is_group) {
            if (!measure_png(env, ora, document->files[i], &shape, err))
                return false;
            if (!shape.width) {
                document->warnings |= 1u << WARNING_INCOMPLETE;
                continue;
            }
            node->file_bytes = document->files[i].size;
            count_layer(ora, shape, node->file_bytes);
        }
        if (!env->read.most_layers && (node->is_group || blend_clears(node->mode)))
            ora->pixels += (int64_t)document->width * document->height;
        ora->depth = max_int(ora->depth, node->depth + node->is_group);
        document->files[kept] = document->files[i];
        memmove(&document->stack.nodes[kept++], node, sizeof *node);
    }
    document->stack.count = kept;
    return ora->pixels <= env->max_pixels ||
           fail(err, ERR_TOO_LARGE,
                "the layers and groups have %" PRId64 " pixels in all; the limit is %" PRId64
                " (setting: max-pixels)",
                ora->pixels, env->max_pixels);
}

/* Close it even if this fails. */
static bool ora_open(const struct codec_env *env, struct bytes bytes, struct ora *ora,
                     struct error *err)
{
    *ora = (struct ora){archive_open(bytes, err), .merged.index = -1};
    return ora->archive && read_document(env, ora, err) &&
           (env->read.most_layers || find_merged(env, ora, err)) &&
           (ora->merged.index >= 0 || measure_layers(env, ora, err));
}

static void ora_close(struct ora *ora)
{
    zip_discard(ora->archive);
    free(ora->document.stack.nodes);
}

static bool describe_merged(const struct codec_env *env, const struct ora *ora,
                            struct image_header *header, struct error *err)
{
    struct image_header png;
    if (!archive_read_png_header(env, ora->archive, ora->merged, &png, err))
        return false;
    header->shape = png.shape;
    header->profile = png.profile;
    header->metadata = png.metadata;
    header->decode_seconds = png.decode_seconds;
    header->working_bytes = png.working_bytes + 2 * ora->merged.size;
    return true;
}

/* The layers are composited as they are, so the bottom one's profile stands for them all. */
static bool describe_profile(const struct codec_env *env, const struct ora *ora,
                             struct image_header *header, struct error *err)
{
    int bottom = ora->document.stack.count - 1;
    while (bottom >= 0 && ora->document.stack.nodes[bottom].is_group)
        bottom--;
    if (bottom < 0)
        return true;
    struct image_header png;
    if (!archive_read_png_header(env, ora->archive, ora->document.files[bottom], &png, err))
        return false;
    if (has_color(png.shape.channels))
        header->profile = buffer_retain(png.profile);
    image_header_release(&png);
    return true;
}

static bool describe_layers(const struct codec_env *env, const struct ora *ora,
                            struct image_header *header, struct error *err)
{
    const struct ora_document *document = &ora->document;
    if (!image_header_set_shape(env, header, document->width, document->height, 4,
                                (enum sample_type)ora->type, err))
        return false;
    header->decode_seconds =
        FLATTEN_SECONDS_A_PIXEL * (double)ora->pixels + 2e-9 * (double)ora->file_bytes;
    header->working_bytes =
        (size_t)(ora->depth + 1) * shape_bytes(header->shape) + ora->most_layer_bytes;
    header->warnings = document->warnings;
    return env->read.most_layers || describe_profile(env, ora, header, err);
}

static bool pack_layers(const struct codec_env *env, const struct ora *ora,
                        struct image_header *header, struct error *err)
{
    struct layer_stack stack = ora->document.stack;
    if (stack.count > env->read.most_layers)
        return fail(err, ERR_TOO_LARGE,
                    "the file has %d layers and groups, but a view has at most %d operations "
                    "(setting: max-ops)",
                    stack.count, env->read.most_layers);
    if (ora->depth > STACK_MAX_STORED_DEPTH)
        return fail(err, ERR_TOO_LARGE,
                    "the file's groups nest %d deep, but stored ones nest at most %d deep",
                    ora->depth, STACK_MAX_STORED_DEPTH);
    size_t size = packed_stack_bytes(stack.count) + ora->file_bytes;
    /* For a moment, the daemon has its copy beside this one. */
    header->layers =
        quota_take(env->quota, 2 * size, err) ? buffer_new(env->pool, size, err) : NULL;
    if (!header->layers)
        return false;
    struct packed_stack *packed = (struct packed_stack *)header->layers->data;
    packed->count = (uint64_t)stack.count;
    uint8_t *at = mempcpy(packed->nodes, stack.nodes, (size_t)stack.count * sizeof *stack.nodes);
    for (int i = 0; i < stack.count; at += stack.nodes[i++].file_bytes)
        if (!stack.nodes[i].is_group &&
            !archive_read(ora->archive, ora->document.files[i], at, stack.nodes[i].file_bytes, err))
            return false;
    return true;
}

static bool ora_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct ora ora;
    bool ok = ora_open(env, file.bytes, &ora, err) &&
              (ora.merged.index >= 0 ? describe_merged : describe_layers)(env, &ora, header, err) &&
              (!env->read.most_layers || pack_layers(env, &ora, header, err));
    header->working_bytes += READER_BYTES;
    image_header_set_resolution(header, ora.document.xres, ora.document.yres, 1);
    ora_close(&ora);
    return ok;
}

static bool ora_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    struct ora ora;
    bool ok = ora_open(env, file.bytes, &ora, err) &&
              (ora.merged.index >= 0
                   ? archive_decode_png(env, ora.archive, ora.merged, image, err)
                   : ora_flatten(env, ora.archive, &ora.document, header->shape, image, err));
    ora_close(&ora);
    return ok;
}

const struct codec worker_codec_ora = {"ora", .read_header = ora_read_header, .decode = ora_decode};
