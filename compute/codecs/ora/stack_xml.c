#include "compute/codecs/ora/stack_xml.h"

#include <expat.h>
#include <stdlib.h>

/* Of elements that are passed over. Expat's memory grows with it. */
#define MAX_SKIPPED_DEPTH 64
#define ROOT_ELEMENTS 2 /* <image> and its <stack>. */

struct reader {
    XML_Parser parser;
    zip_t *archive;
    struct ora_document *document;
    struct error *err;
    bool has_failed, has_root;
    int depth, skipped; /* The open elements that are read, and those that are passed over. */
    struct open_group {
        int index;
        bool passes_through;
    } groups[ORA_MAX_DEPTH];
};

static const char *attribute(const char **attributes, const char *name, const char *preset)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return preset;
}

static bool read_number(struct reader *reader, const char **attributes, const char *name,
                        const char *preset, double *number)
{
    const char *text = attribute(attributes, name, preset);
    char *end;
    *number = strtod(text, &end);
    return (end > text && !*end && isfinite(*number)) ||
           fail(reader->err, ERR_DAMAGED_IMAGE,
                "damaged " ORA_FORMAT ": %s in stack.xml must be a number, not \"%.40s\"", name,
                text);
}

static bool read_side(struct reader *reader, const char **attributes, const char *name, int *side)
{
    double stated;
    if (!read_number(reader, attributes, name, "", &stated))
        return false;
    if (stated < 1 || stated > MAX_SIDE)
        return fail(reader->err, stated < 1 ? ERR_DAMAGED_IMAGE : ERR_TOO_LARGE,
                    "%s in the OpenRaster file's stack.xml must be from 1 to %d, not %g", name,
                    MAX_SIDE, stated);
    *side = (int)stated;
    return true;
}

static void warn(struct reader *reader, enum warning warning)
{
    reader->document->warnings |= 1u << warning;
}

static bool read_image(struct reader *reader, const char *name, const char **attributes)
{
    struct ora_document *document = reader->document;
    if (strcmp(name, "image") != 0)
        return fail_damaged(reader->err, ORA_FORMAT, "stack.xml does not begin with <image>");
    return read_side(reader, attributes, "w", &document->width) &&
           read_side(reader, attributes, "h", &document->height) &&
           read_number(reader, attributes, "xres", "0", &document->xres) &&
           read_number(reader, attributes, "yres", "0", &document->yres);
}

static int read_mode(struct reader *reader, const char **attributes)
{
    const char *name = attribute(attributes, "composite-op", stack_mode_names[BLEND_NORMAL]);
    for (int mode = 0; mode < BLEND_MODE_COUNT; mode++)
        if (stack_mode_names[mode] && strcmp(name, stack_mode_names[mode]) == 0)
            return mode;
    warn(reader, WARNING_OPTION_IGNORED);
    return BLEND_NORMAL;
}

/* A long one is cut between two characters. */
static void read_title(struct reader *reader, const char **attributes, struct stack_node *node)
{
    const char *title = attribute(attributes, "name", "");
    size_t length = strnlen(title, sizeof node->title - 1);
    while (length && (title[length] & 0xc0) == 0x80)
        length--;
    memcpy(node->title, title, length);
    if (title[length])
        warn(reader, WARNING_OPTION_IGNORED);
}

/* What layers and groups have in common. NULL on failure. */
static struct stack_node *add_node(struct reader *reader, const char **attributes)
{
    struct layer_stack *stack = &reader->document->stack;
    if (stack->count == STACK_MAX_NODES) {
        set_error(reader->err, ERR_TOO_LARGE,
                  "the OpenRaster file has more than %d layers and groups", STACK_MAX_NODES);
        return NULL;
    }
    struct stack_node *node = &stack->nodes[stack->count++];
    memset(node, 0, sizeof *node);
    node->depth = reader->depth - ROOT_ELEMENTS;
    node->is_visible = strcmp(attribute(attributes, "visibility", ""), "hidden") != 0;
    node->mode = read_mode(reader, attributes);
    read_title(reader, attributes, node);
    /* Krita's way to confine a layer to the alpha of those below it. */
    if (strcmp(attribute(attributes, "alpha-preserve", ""), "true") == 0)
        warn(reader, WARNING_OPTION_IGNORED);
    if (!read_number(reader, attributes, "opacity", "1", &node->opacity))
        return NULL;
    node->opacity = fmin(fmax(node->opacity, 0), 1);
    return node;
}

static bool read_layer(struct reader *reader, const char **attributes)
{
    struct stack_node *node = add_node(reader, attributes);
    double x, y;
    if (!node || !read_number(reader, attributes, "x", "0", &x) ||
        !read_number(reader, attributes, "y", "0", &y))
        return false;
    if (fmax(fabs(x), fabs(y)) > STACK_MAX_OFFSET)
        return fail(reader->err, ERR_TOO_LARGE,
                    "the layer \"%.60s\" lies more than %d pixels from the origin", node->title,
                    STACK_MAX_OFFSET);
    node->x = (int32_t)lround(x);
    node->y = (int32_t)lround(y);
    const char *path = attribute(attributes, "src", "");
    struct archive_entry *file = &reader->document->files[node - reader->document->stack.nodes];
    *file = archive_find(reader->archive, path);
    return file->index >= 0 ||
           fail(reader->err, ERR_DAMAGED_IMAGE,
                "damaged " ORA_FORMAT ": it lacks \"%.100s\", the file of the layer \"%.60s\"",
                path, node->title);
}

/* The standard has readers ignore a group's x and y. */
static bool open_group(struct reader *reader, const char **attributes)
{
    if (reader->depth - ROOT_ELEMENTS == ORA_MAX_DEPTH)
        return fail(reader->err, ERR_TOO_LARGE,
                    "the groups of the OpenRaster file nest more than %d deep", ORA_MAX_DEPTH);
    struct stack_node *node = add_node(reader, attributes);
    if (!node)
        return false;
    node->is_group = true;
    bool is_isolated = strcmp(attribute(attributes, "isolation", ""), "isolate") == 0 ||
                       node->opacity < 1 || node->mode != BLEND_NORMAL;
    reader->groups[node->depth] =
        (struct open_group){reader->document->stack.count - 1, .passes_through = !is_isolated};
    return true;
}

/* Isolating a group changes nothing if all its members are laid on in the normal mode. */
static void close_group(struct reader *reader, struct open_group group)
{
    struct ora_document *document = reader->document;
    struct stack_node *nodes = document->stack.nodes, *node = &nodes[group.index];
    bool blends = false;
    for (int i = group.index + 1; i < document->stack.count; i++)
        blends |= nodes[i].depth == node->depth + 1 && nodes[i].mode != BLEND_NORMAL;
    if (!group.passes_through || !blends)
        return;
    warn(reader, WARNING_OPTION_IGNORED);
    if (!node->is_visible)
        return;
    document->stack.count--;
    for (int i = group.index; i < document->stack.count; i++) {
        nodes[i] = nodes[i + 1];
        nodes[i].depth--;
        document->files[i] = document->files[i + 1];
    }
}

static bool skip(struct reader *reader)
{
    return ++reader->skipped <= MAX_SKIPPED_DEPTH ||
           fail(reader->err, ERR_TOO_LARGE, "the elements of stack.xml nest more than %d deep",
                MAX_SKIPPED_DEPTH);
}

static bool open_element(struct reader *reader, const char *name, const char **attributes)
{
    bool is_stack = strcmp(name, "stack") == 0;
    if (reader->skipped || (reader->depth == 1 && (!is_stack || reader->has_root)))
        return skip(reader);
    if (reader->depth >= ROOT_ELEMENTS && !is_stack) {
        if (strcmp(name, "layer") == 0)
            return read_layer(reader, attributes) && skip(reader);
        warn(reader, WARNING_INCOMPLETE); /* Such as <text> or <filter>. */
        return skip(reader);
    }
    reader->has_root |= reader->depth == 1;
    bool ok = reader->depth == 0 ? read_image(reader, name, attributes)
                                 : reader->depth == 1 || open_group(reader, attributes);
    reader->depth++;
    return ok;
}

static void stop(struct reader *reader)
{
    reader->has_failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *reader, const char *name, const char **attributes)
{
    if (!open_element(reader, name, attributes))
        stop(reader);
}

static void on_end(void *context, const char *name)
{
    struct reader *reader = context;
    if (reader->skipped)
        reader->skipped--;
    else if (!reader->has_failed && --reader->depth >= ROOT_ELEMENTS)
        close_group(reader, reader->groups[reader->depth - ROOT_ELEMENTS]);
}

/* Only a document type's own declarations could make the text expand. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_declarations)
{
    struct reader *reader = context;
    if (has_declarations) {
        (void)fail_damaged(reader->err, ORA_FORMAT, "stack.xml declares entities of its own");
        stop(reader);
    }
}

bool stack_xml_read(struct bytes xml, zip_t *archive, struct ora_document *document,
                    struct error *err)
{
    document->stack.nodes = malloc(STACK_MAX_NODES * sizeof *document->stack.nodes);
    XML_Parser parser = document->stack.nodes ? XML_ParserCreate(NULL) : NULL;
    if (!parser)
        return fail_no_memory(err);
    struct reader reader = {parser, archive, document, err};
    XML_SetUserData(parser, &reader);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    bool ok = XML_Parse(parser, (const char *)xml.data, (int)xml.size, XML_TRUE) == XML_STATUS_OK;
    if (!ok && !reader.has_failed)
        set_error(err, ERR_DAMAGED_IMAGE, "damaged " ORA_FORMAT ": line %lu of stack.xml: %s",
                  XML_GetCurrentLineNumber(parser), XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    return ok && (reader.has_root || fail_damaged(err, ORA_FORMAT, "stack.xml has no <stack>"));
}
