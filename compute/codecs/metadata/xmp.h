/* XMP packets, which are RDF in XML. */
#pragma once

#include "compute/codecs/codec.h"

/* 1 to 8; 1 if the packet has none. It only searches the text, so that any header can afford it. */
int xmp_orientation(struct bytes xmp);

/* The maker and the rights as a file has them outside XMP, in UTF-8 or Latin-1. Either may be
 * empty. */
struct xmp_credits {
    struct bytes creator, rights;
};

/*
 * Sets *kept to a packet of the properties that stay true of a changed picture, or of those about
 * the maker and the rights. XML that is malformed or absurd has none. Each of `others` is added
 * unless the packet has its own. *kept is NULL if that leaves nothing.
 */
bool xmp_filter(const struct codec_env *env, struct bytes xmp, bool only_credits,
                struct xmp_credits others, struct buffer **kept, struct error *err);
