/* IPTC's Information Interchange Model: a run of datasets, each with a record and a number. */
#pragma once

#include "compute/base/buffer.h"

/* The record in the high byte. */
enum iptc_dataset { IPTC_BYLINE = 0x0250, IPTC_COPYRIGHT = 0x0274 };

/* The datasets among Photoshop's image resources, which is where files mostly keep them. */
struct bytes iptc_in_resources(struct bytes resources);

/* The text of the first such dataset; empty if there is none. */
struct bytes iptc_find(struct bytes iptc, enum iptc_dataset dataset);

/* Sets *kept to the whole datasets, or to those about the maker and the rights; NULL for none. */
bool iptc_filter(struct bytes iptc, bool only_credits, struct buffer_pool *pool,
                 struct buffer **kept, struct error *err);
