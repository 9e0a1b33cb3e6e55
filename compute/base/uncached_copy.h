#pragma once

#include "compute/base/bytes.h"

/*
 * A copy that neither reads `to` first nor keeps it in the caches, for bytes that this core will
 * not read again. For request bodies, it saves a tenth of the host's time on a GPU's thumbnail.
 */
void copy_uncached(uint8_t *to, struct bytes from);
