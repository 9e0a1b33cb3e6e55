/* The signatures of URLs, and the unpadded URL-safe base64 that they are written in. */
#pragma once

#include "api/parse/span.h"

/* With the NUL. */
#define BASE64_SIZE(bytes) (((bytes)*4 + 2) / 3 + 1)
#define SIGNATURE_SIZE BASE64_SIZE(32)

/* `text` has room for BASE64_SIZE(data.length). */
void base64url_encode(struct span data, char *text);

/* `data` has room for text.length bytes. The result's text is NULL if that is no base64. */
struct span base64url_decode(struct span text, char *data);

/* HMAC-SHA256. False when out of memory. */
bool signature_make(struct span key, struct span message, char signature[SIGNATURE_SIZE]);

/* Compares the text, so that a signature has one spelling, and in constant time. */
bool signature_matches(struct span key, struct span message, struct span signature);
