/* Telling a client what it sent instead of an image that rasterd reads. */
#pragma once

#include "compute/base/error.h"
#include "compute/base/util.h"

/* Sets ERR_UNSUPPORTED_FORMAT for bytes that no codec recognises. */
void explain_unknown(struct bytes bytes, struct error *err);

/* Sets that error, and is true, if an unreadable file looks as if `curl -d` had sent it. */
bool explain_if_stripped(struct bytes bytes, struct error *err);
