/* From a job's result to its response. */
#pragma once

#include "api/parse/request.h"
#include "api/render/response.h"
#include "compute/job/result.h"

/* `request` is read only if the job succeeded. */
void answer_job(struct response *response, struct buffer_pool *pool, enum job_kind kind,
                const struct parsed_request *request, const struct job_result *result);

void answer_group(struct response *response, struct buffer_pool *pool,
                  const struct stored_info *images, int count);
