/*
 * The chain that imgproxy's options stand for. Its numbers depend on the source's size, so it is
 * written out while the job is planned, by two operations that no client can name.
 */
#pragma once

#include "api/parse/imgproxy_options.h"

/* `watermark` is an asset's name, or NULL. The chain lies in `arena`, and points to both others. */
bool imgproxy_chain(const struct imgproxy_options *options, const char *watermark,
                    struct arena *arena, struct chain *chain, struct error *err);
