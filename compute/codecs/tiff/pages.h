/* A TIFF's pages: the directories that are neither a smaller copy nor a mask of another. */
#pragma once

#include "compute/codecs/metadata/ifd.h"

/* Returns how many there are, and sets *directory to that of `page` if it is one of them. */
int tiff_find_page(struct bytes file, int page, struct ifd *directory);
