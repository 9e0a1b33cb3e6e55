/* Compositing the layers, for a file that lacks the flattened picture that it should have. */
#pragma once

#include "compute/codecs/ora/stack_xml.h"

/* Gives RGBA of that shape. It holds one such image for each level of groups, and one layer. */
bool ora_flatten(const struct codec_env *env, zip_t *archive, const struct ora_document *document,
                 struct shape shape, struct image *image, struct error *err);
