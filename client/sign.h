/* rasterd sign: gives a URL of /img/ its signature. */
#pragma once

#include "compute/base/error.h"

/* `url` is a whole one, or a path. It prints the signed one on standard output. */
bool print_signed_url(const char *url, const char *key, struct error *err);
