/* XMP packets, which are RDF in XML. */
#pragma once

#include "compute/codecs/codec.h"

/* 1 to 8; 1 if the packet has none. It only searches the text, so that any header can afford it. */
int xmp_orientation(struct bytes xmp);

/*
 * Sets *kept to a packet of the properties that stay true of a changed picture, or of those about
 * the maker and the rights. It is NULL if there are none, or if the XML is malformed or absurd.
 */
bool xmp_filter(const struct codec_env *env, struct bytes xmp, bool only_credits,
                struct buffer **kept, struct error *err);

/* Sets *xmp to a packet of two texts in UTF-8 or Latin-1; to NULL if both are empty. */
bool xmp_of_credits(struct buffer_pool *pool, struct bytes creator, struct bytes rights,
                    struct buffer **xmp, struct error *err);
