/* Parts as multipart/form-data (RFC 7578). */
#pragma once

#include "api/render/parts.h"

/* The response retains the parts' buffers. Equal parts give equal bodies. */
void multipart_answer(struct response *response, struct buffer_pool *pool, struct parts parts);
