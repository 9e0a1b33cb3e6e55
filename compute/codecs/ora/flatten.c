#include "compute/codecs/ora/flatten.h"

static bool make_blank(const struct codec_env *env, struct shape shape, struct image *image,
                       struct error *err)
{
    if (image->buffer)
        return true;
    if (!image_new(image, env->pool, shape, err))
        return false;
    memset(image->pixels, 0, shape_bytes(shape));
    return true;
}

static struct view view_of(const struct image *image, int x, int y)
{
    return (struct view){image->pixels, {image->shape, x, y, (i32)image->stride}};
}

static void lay_on(const struct image *backdrop, const struct image *layer,
                   const struct stack_node *node)
{
    struct view under = view_of(backdrop, 0, 0), over = view_of(layer, node->x, node->y);
    struct rect area = shape_rect(backdrop->shape);
    if (!blend_clears(node->mode))
        area = rect_intersect(area,
                              make_rect(node->x, node->y, layer->shape.width, layer->shape.height));
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++) {
            struct pixel source = shape_holds(layer->shape, x - node->x, y - node->y)
                                      ? view_load(over, x, y)
                                      : (struct pixel){0};
            source.a *= (float)node->opacity;
            view_store(under, x, y, blend_pixel(node->mode, view_load(under, x, y), source, 1));
        }
}

bool ora_flatten(const struct codec_env *env, zip_t *archive, const struct ora_document *document,
                 struct shape shape, struct image *image, struct error *err)
{
    /* From the bottom up, a group comes after its members, which lie ready one level deeper. */
    struct image levels[ORA_MAX_DEPTH + 1] = {0};
    bool ok = make_blank(env, shape, levels, err);
    for (int i = document->stack.count - 1; ok && i >= 0; i--) {
        const struct stack_node *node = &document->stack.nodes[i];
        struct image layer = {0}, *source = node->is_group ? &levels[node->depth + 1] : &layer;
        if (node->is_visible) {
            ok = make_blank(env, shape, &levels[node->depth], err) &&
                 (node->is_group
                      ? make_blank(env, shape, source, err)
                      : archive_decode_png(env, archive, document->files[i], source, err));
            if (ok)
                lay_on(&levels[node->depth], source, node);
        }
        image_release(source);
    }
    *image = ok ? image_retain(levels) : (struct image){0};
    for (int i = 0; i < COUNT_OF(levels); i++)
        image_release(&levels[i]);
    return ok;
}
