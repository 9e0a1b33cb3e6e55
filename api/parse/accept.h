/* The Accept header (RFC 9110, section 12.5.1), as far as format=auto goes by it. */
#pragma once

#include "compute/job/request.h"

/*
 * Those of the `offered` names, a list that NULL ends, whose media type the header lists by name
 * and with a weight above 0. They keep their order. Both arguments may be NULL.
 */
struct auto_formats accept_formats(const char *accept, const char *const *offered);

/* Mixes them into a hash, for an entity tag. It is the same on every node. */
uint64_t auto_formats_hash(uint64_t hash, const struct auto_formats *formats);
