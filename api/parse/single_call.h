/* The operation of POST /v1/{op}, whose arguments are the request's fields. */
#pragma once

#include "api/parse/arguments.h"
#include "api/parse/submission.h"

/* Gives a chain of that one call. Fields that are not its parameters are passed over. */
bool single_call_parse(struct parser *parser, const struct submission *sent, struct chain *chain,
                       struct error *err);
