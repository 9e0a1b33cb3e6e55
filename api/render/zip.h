/* Parts as the files of a ZIP archive. */
#pragma once

#include "api/render/parts.h"

/* The response retains their buffers. Equal parts give equal bodies. */
void zip_answer(struct response *response, struct buffer_pool *pool, struct parts parts,
                const char *media_type);
