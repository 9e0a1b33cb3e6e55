/* From the options of a picture's URL to its job, before there is a file to work on. */
#pragma once

#include "api/origin/url.h"
#include "api/parse/request.h"

/* Whether a picture's URL may give the option, and what holds if it does not. */
bool picture_takes(const struct option *option);
const char *picture_default(const struct option *option);

/* The request lacks only its input. `exact` is that option's default. `request` starts zeroed. */
bool picture_request_parse(struct parser *parser, struct form options, bool is_signed, bool exact,
                           struct parsed_request *request, struct error *err);

/* That each preset would make a request. `parser` is the model for their parsers. */
bool picture_request_check_presets(const struct origin_settings *settings, struct parser parser,
                                   struct error *err);
