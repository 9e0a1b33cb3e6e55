#include "compute/codecs/metadata/iptc.h"

#include "compute/base/bytes.h"

#define TAG_MARKER 0x1c
#define EXTENDED_LENGTH 0x8000 /* The other bits then count the bytes of the length. */
#define RESOURCE_IPTC 0x0404

enum {
    IPTC_CHARACTER_SET = 0x015a,
    IPTC_VERSION = 0x0200,
    IPTC_CREDIT = 0x026e,
    IPTC_SOURCE = 0x0273,
};

struct dataset {
    uint32_t id;
    struct bytes value, whole;
};

/* A resource is a signature, a number, a name and a length; the name and the data are padded. */
struct bytes iptc_in_resources(struct bytes resources)
{
    for (size_t at = 0; bytes_hold(resources, at, 7);) {
        size_t data = at + 6 + round_up(1 + (size_t)resources.data[at + 6], 2) + 4;
        if (data > resources.size)
            break;
        size_t length = min_size(load_be32(resources.data + data - 4), resources.size - data);
        if (bytes_match(resources, at, LITERAL("8BIM")) &&
            load_be16(resources.data + at + 4) == RESOURCE_IPTC)
            return (struct bytes){resources.data + data, length};
        at = data + round_up(length, 2);
    }
    return (struct bytes){0};
}

/* False at the end, or at anything that is no whole dataset. */
static bool next_dataset(struct bytes *rest, struct dataset *dataset)
{
    size_t head = 5;
    if (rest->size < head || rest->data[0] != TAG_MARKER)
        return false;
    size_t length = load_be16(rest->data + 3);
    if (length & EXTENDED_LENGTH) {
        size_t end = head + length - EXTENDED_LENGTH;
        if (end > head + 4 || end > rest->size)
            return false;
        for (length = 0; head < end; head++)
            length = length << 8 | rest->data[head];
    }
    if (!bytes_hold(*rest, head, length))
        return false;
    *dataset = (struct dataset){
        load_be16(rest->data + 1), {rest->data + head, length}, {rest->data, head + length}};
    *rest = bytes_from(*rest, head + length);
    return true;
}

struct bytes iptc_find(struct bytes iptc, enum iptc_dataset dataset)
{
    for (struct dataset next; next_dataset(&iptc, &next);)
        if (next.id == dataset)
            return next.value;
    return (struct bytes){0};
}

static bool is_credit(uint32_t id)
{
    return id == IPTC_BYLINE || id == IPTC_COPYRIGHT || id == IPTC_CREDIT || id == IPTC_SOURCE;
}

bool iptc_filter(struct bytes iptc, bool only_credits, struct buffer_pool *pool,
                 struct buffer **kept, struct error *err)
{
    *kept = NULL;
    if (!iptc.size)
        return true;
    struct buffer *out = buffer_new(pool, iptc.size, err);
    if (!out)
        return false;
    uint8_t *to = out->data;
    bool says_something = false;
    for (struct dataset next; next_dataset(&iptc, &next);) {
        bool is_about_form = next.id == IPTC_CHARACTER_SET || next.id == IPTC_VERSION;
        if (!is_about_form && only_credits && !is_credit(next.id))
            continue;
        to = store_bytes(to, next.whole);
        says_something |= !is_about_form;
    }
    out->size = (size_t)(to - out->data);
    if (says_something)
        *kept = out;
    else
        buffer_release(out);
    return true;
}
