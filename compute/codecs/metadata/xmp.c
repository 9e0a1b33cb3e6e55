/* Expat reads a packet, and what stays of it is written anew, without padding or comments. */
#include "compute/codecs/metadata/xmp.h"

#include <expat.h>
#include <stdlib.h>

#include "compute/base/bytes.h"
#include "compute/base/utf8.h"

#define NS_ADOBE "http://ns.adobe.com/"
#define NS_META "adobe:ns:meta/"
#define NS_RDF "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
#define NS_DC "http://purl.org/dc/elements/1.1/"
#define NS_PHOTOSHOP NS_ADOBE "photoshop/1.0/"
#define NS_PLUS "http://ns.useplus.org/ldf/xmp/1.0/"

#define PACKET_START "<?xpacket begin=\"\xef\xbb\xbf\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>"
#define PACKET_END "<?xpacket end=\"r\"?>"

#define MAX_DEPTH 64
#define BYTES_PER_STEP (64 * KIB) /* Parsed between two looks at the deadline. */
#define MAX_URI_BYTES 256         /* Expat copies a namespace's into each name. */
/* What Expat may allocate in all, and what the result takes at most, for each byte of a packet. */
#define PARSER_GROWTH 12
#define RESULT_GROWTH 18
#define PARSER_BYTES (64 * KIB)

/*
 * Expat gives a name as "namespace local prefix". Each of these is how the names of a property, or
 * of a whole namespace, begin.
 */
static const char *const credits[] = {
    NS_DC " creator ",
    NS_DC " rights ",
    NS_ADOBE "xap/1.0/rights/ ",
    NS_PHOTOSHOP " Credit ",
    NS_PHOTOSHOP " Source ",
    NS_PLUS " CopyrightOwner",
    NS_PLUS " ImageCreator",
    NS_PLUS " Licensor ",
    NS_PLUS " LicensorName ",
    NS_PLUS " LicensorURL ",
    NS_PLUS " DataMining ",
    "http://creativecommons.org/ns# ",
    NULL,
};
static const char *const syntax[] = {NS_META " ", NS_RDF " ",
                                     "http://www.w3.org/XML/1998/namespace ", NULL};
/* These describe the old pixels, or data that came with them and is not carried. */
static const char *const outdated[] = {
    NS_ADOBE "tiff/1.0/ Orientation ",
    NS_ADOBE "tiff/1.0/ ImageWidth ",
    NS_ADOBE "tiff/1.0/ ImageLength ",
    NS_ADOBE "exif/1.0/ PixelXDimension ",
    NS_ADOBE "exif/1.0/ PixelYDimension ",
    NS_ADOBE "xap/1.0/ Thumbnails ",
    NS_ADOBE "xmp/note/ HasExtendedXMP ",
    NS_ADOBE "hdr-gain-map/1.0/ ",
    NS_PHOTOSHOP " ICCProfile ",
    "http://ns.google.com/photos/1.0/container/ ",
    "http://ns.google.com/photos/1.0/camera/ MicroVideo",
    "http://ns.google.com/photos/1.0/camera/ MotionPhoto",
    NULL,
};

int xmp_orientation(struct bytes xmp)
{
    struct bytes name = LITERAL("tiff:Orientation");
    const uint8_t *found = xmp.size ? memmem(xmp.data, xmp.size, name.data, name.size) : NULL;
    if (!found)
        return 1;
    struct bytes rest = bytes_from(xmp, (size_t)(found - xmp.data) + name.size);
    rest = bytes_from(rest, bytes_match(rest, 0, LITERAL(">")) ? 1 : LITERAL("=\"").size);
    return rest.size && rest.data[0] >= '1' && rest.data[0] <= '8' ? rest.data[0] - '0' : 1;
}

/* After a failure its buffer is NULL, and writing does nothing. */
struct packet {
    struct buffer *buffer;
    struct error *err;
};

static void put_bytes(struct packet *packet, const void *data, size_t size)
{
    if (!packet->buffer)
        return;
    size_t end = packet->buffer->size + size;
    if (end > packet->buffer->capacity && !buffer_reserve(&packet->buffer, 2 * end, packet->err)) {
        buffer_release(packet->buffer);
        packet->buffer = NULL;
        return;
    }
    memcpy(packet->buffer->data + packet->buffer->size, data, size);
    packet->buffer->size = end;
}

static void put(struct packet *packet, const char *text)
{
    put_bytes(packet, text, strlen(text));
}

/* A byte that is no UTF-8 is taken as Latin-1. What XML cannot write is left out. */
static void put_escaped(struct packet *packet, const char *text, size_t size)
{
    static const char *const entities[] = {
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;", ['"'] = "&quot;",
        ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;",
    };
    for (size_t at = 0; at < size;) {
        uint8_t byte = (uint8_t)text[at];
        size_t length = utf8_sequence_length(text + at, size - at);
        if (byte < COUNT_OF(entities) && entities[byte])
            put(packet, entities[byte]);
        else if (length == 0)
            put_bytes(packet, (uint8_t[]){0xc0 | byte >> 6, 0x80 | (byte & 0x3f)}, 2);
        else if (utf8_fits_xml(text + at, length))
            put_bytes(packet, text + at, length);
        at += max_size(length, 1);
    }
}

static struct packet begin_packet(struct buffer_pool *pool, struct error *err)
{
    return (struct packet){buffer_copy(pool, LITERAL(PACKET_START), err), err};
}

static void put_property(struct packet *packet, const char *start, struct bytes text,
                         const char *end)
{
    if (!text.size)
        return;
    put(packet, start);
    put_escaped(packet, (const char *)text.data, text.size);
    put(packet, end);
}

static bool has_credits(struct xmp_credits texts)
{
    return texts.creator.size || texts.rights.size;
}

/* It declares its own prefixes, since the packet around it may have others. */
static void put_credits(struct packet *packet, struct xmp_credits texts)
{
    put(packet, "<rdf:Description xmlns:rdf=\"" NS_RDF "\" xmlns:dc=\"" NS_DC "\" rdf:about=\"\">");
    put_property(packet, "<dc:creator><rdf:Seq><rdf:li>", texts.creator,
                 "</rdf:li></rdf:Seq></dc:creator>");
    put_property(packet, "<dc:rights><rdf:Alt><rdf:li xml:lang=\"x-default\">", texts.rights,
                 "</rdf:li></rdf:Alt></dc:rights>");
    put(packet, "</rdf:Description>");
}

struct filter {
    XML_Parser parser;
    bool only_credits;
    struct xmp_credits lacking; /* Those from outside that the packet has not had so far. */
    struct packet packet;
    struct packet declarations; /* Of the element that comes next. */
    int depth;                  /* The open elements. */
    int property_depth;         /* That of the properties, once rdf:RDF has been seen; else 0. */
    int skipped_depth;          /* That of an element that is being left out; else 0. */
    bool says_something, is_whole;
};

static bool begins_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static bool is_among(const char *name, const char *const *starts)
{
    for (; *starts; starts++)
        if (begins_with(name, *starts))
            return true;
    return false;
}

static bool has_namespace_among(const char *uri, const char *const *starts)
{
    for (size_t length = strlen(uri); *starts; starts++)
        if (strncmp(uri, *starts, length) == 0 && (*starts)[length] == ' ')
            return true;
    return false;
}

/* The list of credits holds at every depth, so that no position hides inside one. */
static bool keeps(const struct filter *filter, const char *name)
{
    return filter->only_credits ? is_among(name, credits) || is_among(name, syntax)
                                : !is_among(name, outdated);
}

/* As the packet had it: the prefix, if there is one, and the local name. */
static void put_name(struct packet *packet, const char *name)
{
    const char *space = strchr(name, ' '), *local = space ? space + 1 : name;
    size_t length = strcspn(local, " ");
    if (local[length]) {
        put(packet, local + length + 1);
        put(packet, ":");
    }
    put_bytes(packet, local, length);
}

static void put_value(struct packet *packet, const char *value)
{
    put(packet, "=\"");
    put_escaped(packet, value, strlen(value));
    put(packet, "\"");
}

static void on_namespace(void *context, const char *prefix, const char *uri)
{
    struct filter *filter = context;
    uri = uri ? uri : "";
    if (strlen(uri) > MAX_URI_BYTES)
        XML_StopParser(filter->parser, XML_FALSE);
    if (filter->only_credits && !has_namespace_among(uri, credits) &&
        !has_namespace_among(uri, syntax))
        return;
    put(&filter->declarations, prefix ? " xmlns:" : " xmlns");
    put(&filter->declarations, prefix ? prefix : "");
    put_value(&filter->declarations, uri);
}

/* An attribute lies one deeper than its element. */
static void note_name(struct filter *filter, const char *name, int depth)
{
    filter->says_something |= !is_among(name, syntax);
    if (depth == filter->property_depth && begins_with(name, NS_DC " creator "))
        filter->lacking.creator.size = 0;
    if (depth == filter->property_depth && begins_with(name, NS_DC " rights "))
        filter->lacking.rights.size = 0;
}

static void put_start_tag(struct filter *filter, const char *name, const char **attributes)
{
    struct packet *packet = &filter->packet;
    put(packet, "<");
    put_name(packet, name);
    put_bytes(packet, filter->declarations.buffer->data, filter->declarations.buffer->size);
    note_name(filter, name, filter->depth);
    for (; *attributes; attributes += 2) {
        if (!keeps(filter, attributes[0]))
            continue;
        note_name(filter, attributes[0], filter->depth + 1);
        put(packet, " ");
        put_name(packet, attributes[0]);
        put_value(packet, attributes[1]);
    }
    put(packet, ">");
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct filter *filter = context;
    if (++filter->depth > MAX_DEPTH || !filter->declarations.buffer) {
        XML_StopParser(filter->parser, XML_FALSE);
        return;
    }
    if (!filter->property_depth && begins_with(name, NS_RDF " RDF"))
        filter->property_depth = filter->depth + 2;
    if (!filter->skipped_depth && !keeps(filter, name))
        filter->skipped_depth = filter->depth;
    if (!filter->skipped_depth)
        put_start_tag(filter, name, attributes);
    filter->declarations.buffer->size = 0;
}

static void on_end(void *context, const char *name)
{
    struct filter *filter = context;
    if (!filter->skipped_depth) {
        if (filter->depth + 2 == filter->property_depth && has_credits(filter->lacking)) {
            put_credits(&filter->packet, filter->lacking);
            filter->lacking = (struct xmp_credits){0};
        }
        put(&filter->packet, "</");
        put_name(&filter->packet, name);
        put(&filter->packet, ">");
    }
    if (filter->skipped_depth == filter->depth)
        filter->skipped_depth = 0;
    filter->is_whole = --filter->depth == 0;
}

/* Text that is all blank is indentation, unless it stands between the words of a value. */
static void on_text(void *context, const char *text, int size)
{
    struct filter *filter = context;
    struct bytes written = buffer_bytes(filter->packet.buffer);
    if (filter->skipped_depth || !written.size || !filter->property_depth ||
        filter->depth < filter->property_depth)
        return;
    int blanks = 0;
    while (blanks < size && (uint8_t)text[blanks] <= ' ')
        blanks++;
    if (blanks < size || written.data[written.size - 1] != '>')
        put_escaped(&filter->packet, text, (size_t)size);
}

/* XMP has none, and its entities could expand without end. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    XML_StopParser(((struct filter *)context)->parser, XML_FALSE);
}

/* Expat passes its allocator no context. Set only during xmp_filter(). */
static _Thread_local size_t parser_budget;

static void *reallocate(void *memory, size_t size)
{
    if (size > parser_budget)
        return NULL;
    parser_budget -= size;
    return realloc(memory, size);
}

static void *allocate(size_t size)
{
    return reallocate(NULL, size);
}

/* Whatever follows the root element is ignored, since writers pad with zeros. */
static bool parse(const struct codec_env *env, struct filter *filter, struct bytes xmp,
                  struct error *err)
{
    XML_Parser parser = filter->parser;
    XML_SetUserData(parser, filter);
    XML_SetReturnNSTriplet(parser, XML_TRUE);
    XML_SetStartNamespaceDeclHandler(parser, on_namespace);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    for (bool is_valid = true; is_valid && xmp.size; xmp = bytes_from(xmp, BYTES_PER_STEP)) {
        if (!deadline_check(env->deadline, err))
            return false;
        is_valid =
            XML_Parse(parser, (const char *)xmp.data, (int)min_size(xmp.size, BYTES_PER_STEP),
                      xmp.size <= BYTES_PER_STEP) == XML_STATUS_OK;
    }
    put(&filter->packet, PACKET_END);
    return filter->packet.buffer && filter->declarations.buffer;
}

static bool rewrite(const struct codec_env *env, struct bytes xmp, bool only_credits,
                    struct xmp_credits others, struct buffer **kept, struct error *err)
{
    static const XML_Memory_Handling_Suite allocator = {allocate, reallocate, free};
    parser_budget = PARSER_BYTES + PARSER_GROWTH * xmp.size;
    size_t text_bytes = xmp.size + others.creator.size + others.rights.size;
    if (!quota_check(env->quota, parser_budget + RESULT_GROWTH * text_bytes, err))
        return false;
    struct filter filter = {
        .parser = XML_ParserCreate_MM(NULL, &allocator, " "),
        .only_credits = only_credits,
        .lacking = others,
        .packet = begin_packet(env->pool, err),
        .declarations = {buffer_new(env->pool, 0, err), err},
    };
    bool ok = filter.parser ? parse(env, &filter, xmp, err) : fail_no_memory(err);
    if (ok && filter.is_whole && filter.says_something)
        *kept = buffer_retain(filter.packet.buffer);
    XML_ParserFree(filter.parser);
    buffer_release(filter.packet.buffer);
    buffer_release(filter.declarations.buffer);
    return ok;
}

static bool write_credits(struct buffer_pool *pool, struct xmp_credits texts, struct buffer **xmp,
                          struct error *err)
{
    struct packet packet = begin_packet(pool, err);
    put(&packet, "<x:xmpmeta xmlns:x=\"" NS_META "\"><rdf:RDF xmlns:rdf=\"" NS_RDF "\">");
    put_credits(&packet, texts);
    put(&packet, "</rdf:RDF></x:xmpmeta>" PACKET_END);
    *xmp = packet.buffer;
    return *xmp != NULL;
}

bool xmp_filter(const struct codec_env *env, struct bytes xmp, bool only_credits,
                struct xmp_credits others, struct buffer **kept, struct error *err)
{
    *kept = NULL;
    if (xmp.size && !rewrite(env, xmp, only_credits, others, kept, err))
        return false;
    return *kept || !has_credits(others) || write_credits(env->pool, others, kept, err);
}
