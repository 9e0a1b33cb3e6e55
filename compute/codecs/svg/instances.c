#include "compute/codecs/svg/instances.h"

#include <expat.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>

#define MAX_DEPTH 1024 /* Of elements and uses together. It bounds the recursion. */

/* They are in the file's order, so an element's descendants follow it. */
struct element {
    guint parent, end;
    const char *target; /* The id that a `use` names; else NULL. */
    double instances;   /* 0 until it is counted. */
};

struct outline {
    GArray *elements;
    GHashTable *ids; /* Each gives its element's index, plus 1. */
    GStringChunk *names;
    guint open;
};

static struct element *element_at(const struct outline *outline, guint index)
{
    return &g_array_index(outline->elements, struct element, index);
}

static bool is_named(const char *name, const char *wanted)
{
    const char *colon = strrchr(name, ':');
    return strcmp(colon ? colon + 1 : name, wanted) == 0;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct outline *outline = context;
    struct element element = {.parent = outline->open};
    outline->open = outline->elements->len;
    for (; *attributes; attributes += 2) {
        const char *value = attributes[1];
        if (is_named(*attributes, "id") && !g_hash_table_contains(outline->ids, value))
            g_hash_table_insert(outline->ids, g_string_chunk_insert(outline->names, value),
                                GUINT_TO_POINTER(outline->open + 1));
        else if (is_named(name, "use") && is_named(*attributes, "href") && *value == '#')
            element.target = g_string_chunk_insert(outline->names, value + 1);
    }
    g_array_append_val(outline->elements, element);
}

static void on_end(void *context, const char *name)
{
    struct outline *outline = context;
    struct element *element = element_at(outline, outline->open);
    element->end = outline->elements->len;
    outline->open = element->parent;
}

static double count(const struct outline *outline, guint index, int depth)
{
    struct element *element = element_at(outline, index);
    if (element->instances > 0)
        return element->instances;
    if (depth > MAX_DEPTH)
        return INFINITY;
    double sum = element->instances = 1; /* A circle of uses ends here, and is not drawn. */
    guint target = 0;
    if (element->target)
        target = GPOINTER_TO_UINT(g_hash_table_lookup(outline->ids, element->target));
    if (target)
        sum += count(outline, target - 1, depth + 1);
    for (guint child = index + 1; child < element->end; child = element_at(outline, child)->end)
        sum += count(outline, child, depth + 1);
    return element->instances = sum;
}

double svg_count_instances(struct bytes text)
{
    struct outline outline = {
        g_array_new(FALSE, FALSE, sizeof(struct element)),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_string_chunk_new(4 * KIB),
    };
    XML_Parser parser = XML_ParserCreate(NULL);
    if (parser) {
        XML_SetUserData(parser, &outline);
        XML_SetElementHandler(parser, on_start, on_end);
        XML_Parse(parser, (const char *)text.data, (int)min_size(text.size, INT_MAX), XML_TRUE);
        XML_ParserFree(parser);
    }
    double instances = outline.elements->len ? count(&outline, 0, 0) : 0;
    g_array_unref(outline.elements);
    g_hash_table_unref(outline.ids);
    g_string_chunk_free(outline.names);
    return instances;
}
