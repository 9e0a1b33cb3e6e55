/* The JSON of a stack of layers, as a job that makes the pictures of an OpenRaster file. */
#pragma once

#include "api/parse/request.h"

/* The outputs of that job. One for each node that is no group follows them, in the stack's order.
 */
enum { LAYERS_INFO, LAYERS_MERGED, LAYERS_THUMBNAIL, LAYERS_FIRST };

/* Fills in the request's stack, its outputs, and the stored image that they start from. */
bool layers_parse(struct parser *parser, struct span json, const struct options *options,
                  struct parsed_request *request, struct error *err);
