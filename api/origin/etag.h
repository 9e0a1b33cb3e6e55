/*
 * A picture's entity tag: a hash of what was asked for, a dash, and the file's validator in base64.
 * So a conditional request to rasterd becomes one to the origin, with nothing remembered between.
 */
#pragma once

#include "api/origin/fetch.h"
#include "api/parse/signature.h"

#define PICTURE_ETAG_SIZE (17 + BASE64_SIZE(VALIDATOR_SIZE))

/* Without quotes. */
void etag_compose(uint64_t variant, const char *validator, char etag[PICTURE_ETAG_SIZE]);

/* The validator of the first tag in If-None-Match that is of this variant; else empty. */
void etag_find_validator(const char *header, uint64_t variant, char validator[VALIDATOR_SIZE]);
