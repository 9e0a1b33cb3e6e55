/* Recognising formats that have no fixed signature. */
#pragma once

#include <stdbool.h>

#include "compute/base/util.h"

/* Whether an ISO media file names that brand, as its major one or as a compatible one. */
bool has_brand(struct bytes start, const char brand[static 4]);

/* Whether it is XML whose root element is `svg`. */
bool begins_like_svg(struct bytes start);
