#include "api/parse/accept.h"

#include "api/parse/span.h"
#include "compute/base/hash.h"

static bool has_no_weight(struct span parameters)
{
    while (parameters.text) {
        struct span value = span_split(&parameters, ';'), name = span_split(&value, '=');
        double weight;
        if (span_is(name, "q") && value.text && span_to_number(span_trim(value), &weight))
            return weight <= 0;
    }
    return false;
}

/* A wildcard does not count, since browsers send one whatever they can show. */
static bool lists(const char *accept, const char *media_type)
{
    for (struct span rest = span_of(accept); rest.text;) {
        struct span item = span_split(&rest, ',');
        if (span_is(span_split(&item, ';'), media_type))
            return !has_no_weight(item);
    }
    return false;
}

struct auto_formats accept_formats(const char *accept, const char *const *offered)
{
    struct auto_formats accepted = {0};
    for (; offered && *offered && accepted.count < COUNT_OF(accepted.items); offered++) {
        const struct codec *format = codec_find(*offered);
        if (format->encode && lists(accept, format->media_type))
            accepted.items[accepted.count++] = format;
    }
    return accepted;
}

uint64_t auto_formats_hash(uint64_t hash, const struct auto_formats *formats)
{
    for (int i = 0; i < formats->count; i++)
        hash = hash_text(hash, formats->items[i]->name);
    return hash;
}
