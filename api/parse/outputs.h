/* The option `outputs`: `[{"name":"small","ops":"resize(width=320)","format":"webp"}]`. */
#pragma once

#include "api/parse/options.h"
#include "api/parse/request.h"

#define MAX_OUTPUTS 64

/*
 * Fills in the request's outputs, once it has its chain. They are those that `options` lists, or
 * else one without a name. Each starts from `options`.
 */
bool outputs_parse(struct parser *parser, const struct options *options,
                   struct parsed_request *request, struct error *err);
