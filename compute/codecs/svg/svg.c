#include "compute/codecs/svg/svg.h"

#include <librsvg/rsvg.h>
#include <math.h>
#include <stdlib.h>

#include "compute/codecs/support.h"
#include "compute/codecs/svg/fonts.h"
#include "compute/codecs/svg/instances.h"

#define CSS_DPI 96
#define CAIRO_MAX_SIDE 32767
#define MOST_ELEMENTS 200000
#define MOST_INSTANCES 1000000

/* Bounds on what librsvg takes. A worker that passes them fails. */
#define BYTES_PER_ELEMENT (3 * KIB)
#define BYTES_PER_BYTE 12
#define MOST_LAYERS 10
#define FILTER_SURFACES 8
/* An embedded picture is decoded whole, and copied twice. */
#define BYTES_PER_EMBEDDED_BYTE 100
#define EMBEDDED_BYTES (64 * MIB)

/* A parsed file. The size is in CSS pixels. */
struct document {
    RsvgHandle *handle;
    double width, height;
};

static size_t count_mentions(struct bytes text, struct bytes word)
{
    size_t count = 0;
    for (const uint8_t *at; (at = memmem(text.data, text.size, word.data, word.size)); count++)
        text = bytes_from(text, (size_t)(at - text.data) + word.size);
    return count;
}

/* How many copies of the picture may be held at once: a bound for any but a contrived file. */
static size_t count_surfaces(struct bytes text)
{
    const struct {
        struct bytes word;
        size_t surfaces;
    } uses[] = {
        {LITERAL("opacity"), 1}, {LITERAL("clip"), 1},    {LITERAL("blend"), 1},
        {LITERAL("isolat"), 1},  {LITERAL("pattern"), 1}, {LITERAL("mask"), 3},
        {LITERAL("result"), 1},
    };
    size_t layers = 0;
    for (int i = 0; i < COUNT_OF(uses); i++)
        layers += count_mentions(text, uses[i].word) * uses[i].surfaces;
    /* Most of them lie side by side, and only those that are nested add up. */
    size_t filters = count_mentions(text, LITERAL("filter"));
    return 1 + min_size(layers, MOST_LAYERS) * (filters ? 2 : 1) + (filters ? FILTER_SURFACES : 0);
}

/* A bound, since comments and declarations count too. */
static size_t count_elements(struct bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i + 1 < text.size; i++)
        count += text.data[i] == '<' && text.data[i + 1] != '/';
    return count;
}

static bool fail_with(GError *error, struct error *err)
{
    /* librsvg has one code for all its errors. */
    if (strstr(error->message, "NoMemory") || strstr(error->message, "out of memory"))
        (void)fail_no_memory(err);
    else
        set_error(err, ERR_DAMAGED_IMAGE, "damaged SVG: %s", g_strchomp(error->message));
    g_error_free(error);
    return false;
}

/* 0 for a length that is relative to something else. */
static double css_pixels(RsvgLength length)
{
    static const double per_inch[] = {
        [RSVG_UNIT_PX] = CSS_DPI, [RSVG_UNIT_IN] = 1,  [RSVG_UNIT_CM] = 2.54,
        [RSVG_UNIT_MM] = 25.4,    [RSVG_UNIT_PT] = 72, [RSVG_UNIT_PC] = 6};
    int unit = (int)length.unit;
    return unit < COUNT_OF(per_inch) && per_inch[unit] > 0
               ? length.length * CSS_DPI / per_inch[unit]
               : 0;
}

/* The stated size; or else the viewBox, scaled to a side that is stated; or else what is drawn. */
static bool measure(struct document *document, struct error *err)
{
    RsvgHandle *handle = document->handle;
    if (rsvg_handle_get_intrinsic_size_in_pixels(handle, &document->width, &document->height))
        return true;
    gboolean has_view;
    RsvgLength width, height;
    RsvgRectangle view;
    GError *error = NULL;
    rsvg_handle_get_intrinsic_dimensions(handle, NULL, &width, NULL, &height, &has_view, &view);
    if (has_view && view.width > 0 && view.height > 0) {
        double scale = fmax(css_pixels(width) / view.width, css_pixels(height) / view.height);
        document->width = view.width * (scale > 0 ? scale : 1);
        document->height = view.height * (scale > 0 ? scale : 1);
        return true;
    }
    /* Percentages are of the size that a browser gives a picture that has none. */
    const RsvgRectangle usual = {0, 0, 300, 150};
    if (!rsvg_handle_get_geometry_for_layer(handle, NULL, &usual, &view, NULL, &error))
        return fail_with(error, err);
    document->width = view.x + view.width;
    document->height = view.y + view.height;
    return true;
}

/* Having no base address, librsvg follows no reference but to a `data:` URL. */
static bool parse(struct bytes text, struct document *document, struct error *err)
{
    GError *error = NULL;
    document->handle = rsvg_handle_new_from_data(text.data, text.size, &error);
    if (!document->handle)
        return fail_with(error, err);
    rsvg_handle_set_dpi(document->handle, CSS_DPI);
    if (measure(document, err))
        return true;
    g_object_unref(document->handle);
    return false;
}

/* Rounded up, but for what converting units has added. */
static double whole_pixels(double length)
{
    return length > 0 ? fmax(1, ceil(length - 1e-3)) : 0;
}

static bool read_header(const struct codec_env *env, struct file file, struct image_header *header,
                        struct error *err)
{
    size_t elements = count_elements(file.bytes);
    if (elements > MOST_ELEMENTS)
        return fail(err, ERR_TOO_LARGE, "the SVG has %zu elements; the limit is %d", elements,
                    MOST_ELEMENTS);
    double instances =
        count_mentions(file.bytes, LITERAL("use")) ? svg_count_instances(file.bytes) : 0;
    if (instances > MOST_INSTANCES)
        return fail(err, ERR_TOO_LARGE,
                    "the SVG's use elements nest too deeply, or make over %d elements of it",
                    MOST_INSTANCES);
    /* A drawing's header is read a second time, once the chain has given it a size. */
    size_t tree_bytes = elements * BYTES_PER_ELEMENT + file.bytes.size * BYTES_PER_BYTE;
    double width = env->read.width, height = env->read.height;
    if (!env->read.width) {
        struct document document;
        if (!quota_check(env->quota, tree_bytes, err) || !parse(file.bytes, &document, err))
            return false;
        g_object_unref(document.handle);
        width = whole_pixels(document.width);
        height = whole_pixels(document.height);
    }
    if (!check_image_size("the SVG", width, height, env->max_pixels, err) ||
        !image_header_set_shape(env, header, (int)width, (int)height, 4, SAMPLE_U8, err))
        return false;

    size_t surfaces = count_surfaces(file.bytes);
    header->working_bytes = tree_bytes + shape_bytes(header->shape) * surfaces;
    if (count_mentions(file.bytes, LITERAL("data:")))
        header->working_bytes += EMBEDDED_BYTES + file.bytes.size * BYTES_PER_EMBEDDED_BYTE;
    header->decode_seconds =
        1e-3 + 30e-6 * fmax((double)elements, instances) + 5e-9 * (double)surfaces * width * height;
    return true;
}

/* From cairo's premultiplied BGRA, in place. */
static bool convert_row(const void *context, int y, struct error *err)
{
    const struct image *image = context;
    uint8_t *pixel = image_at(image, 0, y);
    for (int x = 0; x < image->shape.width; x++, pixel += 4) {
        uint8_t blue = pixel[0], alpha = pixel[3];
        pixel[0] = pixel[2];
        pixel[2] = blue;
        for (int c = 0; alpha && alpha < UINT8_MAX && c < 3; c++)
            pixel[c] = (uint8_t)min_int((pixel[c] * UINT8_MAX + alpha / 2) / alpha, UINT8_MAX);
    }
    return true;
}

/* Over what the image holds. */
static bool draw(const struct document *document, const struct image *image, struct error *err)
{
    struct shape shape = image->shape;
    cairo_surface_t *surface = cairo_image_surface_create_for_data(
        image->pixels, CAIRO_FORMAT_ARGB32, shape.width, shape.height, (int)image->stride);
    cairo_t *cairo = cairo_create(surface);
    cairo_scale(cairo, shape.width / document->width, shape.height / document->height);
    RsvgRectangle viewport = {0, 0, document->width, document->height};
    GError *error = NULL;
    bool ok = rsvg_handle_render_document(document->handle, cairo, &viewport, &error) ||
              fail_with(error, err);
    cairo_destroy(cairo);
    cairo_surface_finish(surface);
    cairo_surface_destroy(surface);
    return ok;
}

static bool decode(const struct codec_env *env, struct file file, const struct image_header *header,
                   int eighths, struct image *image, struct error *err)
{
    struct shape shape = header->shape;
    if (max_int(shape.width, shape.height) > CAIRO_MAX_SIDE)
        return fail(err, ERR_TOO_LARGE, "the SVG would be drawn at %d x %d; the limit is %d a side",
                    shape.width, shape.height, CAIRO_MAX_SIDE);
    struct document document;
    if (!parse(file.bytes, &document, err))
        return false;
    bool ok = image_new(image, env->pool, shape, err);
    if (ok && !image->buffer->is_blank)
        memset(image->pixels, 0, shape_bytes(shape));
    ok = ok && draw(&document, image, err) && for_each_row(env, shape, convert_row, image, err);
    g_object_unref(document.handle);
    return keep_image_if(ok, image);
}

const struct codec worker_codec_svg = {.read_header = read_header, .decode = decode};

void svg_load(void)
{
    /* Text, a filter and an embedded picture each make some library read its files. */
    static const char sample[] =
        "<svg xmlns='http://www.w3.org/2000/svg' width='2' height='2'>"
        "<filter id='f'><feGaussianBlur stdDeviation='1'/></filter>"
        "<text y='2' filter='url(#f)'>a</text><image width='1' height='1' "
        "href='data:image/"
        "png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAA"
        "AgABSK+kcQAAAABJRU5ErkJggg=='/></svg>";
    /* Filters would otherwise start a thread for each core of the machine. */
    setenv("RAYON_NUM_THREADS", "1", 1);
    svg_map_fonts();
    uint32_t pixels[2][2] = {0};
    struct image image = {{2, 2, 4, SAMPLE_U8}, (uint8_t *)pixels, sizeof *pixels};
    struct document document;
    struct error ignored;
    if (parse((struct bytes){(const uint8_t *)sample, sizeof sample - 1}, &document, &ignored)) {
        (void)draw(&document, &image, &ignored);
        g_object_unref(document.handle);
    }
}
