/* The two facts of an AVIF's container that libavif 0.11 does not tell. Any bytes may be given. */
#pragma once

#include "compute/base/util.h"

/* Tiles, alpha planes, thumbnails and metadata all count. */
size_t avif_count_items(struct bytes file);

/* How often a sequence is shown in all; 0 is for ever. */
int avif_count_plays(struct bytes file);
