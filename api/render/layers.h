/* The answers of a group that is read from an OpenRaster file, or written as one. */
#pragma once

#include "api/parse/request.h"
#include "api/render/response.h"
#include "compute/job/result.h"

/* The stack that has been stored, as a view with a list of its layers and groups. */
void answer_stored_layers(struct response *response, struct buffer_pool *pool,
                          const struct input_result *result);

/* The file around the pictures that the job of layers_parse() has made. */
void answer_ora(struct response *response, struct buffer_pool *pool,
                const struct parsed_request *request, const struct input_result *result);
