/* Graphics cards that the kernel knows of, but that no executor has found. */
#pragma once

#include <stdio.h>

#include "compute/engine/report.h"

/*
 * For each maker that has a card here and no device in `status`, prints why, and what to do about
 * it. `root` goes before every path: "" outside tests.
 */
void explain_unused_cards(const char *root, const struct engine_status *status, FILE *out);
