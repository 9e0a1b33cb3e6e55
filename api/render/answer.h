/* From a job's result to its response. */
#pragma once

#include "api/render/response.h"
#include "compute/job/result.h"

/* `wants_pixels`: the request named a format. */
void answer_job(struct response *response, struct buffer_pool *pool, enum job_kind kind,
                const struct job_result *result, bool wants_pixels);

void answer_group(struct response *response, struct buffer_pool *pool,
                  const struct stored_info *images, int count);
