/* From a request's query and body to the job that it asks for. */
#pragma once

#include "api/parse/request.h"
#include "api/parse/submission.h"
#include "compute/engine/job.h"

/* Reads the job's kind and may set its group and priority. `request` starts zeroed. */
bool prepare_request(struct parser *parser, struct submission *sent, struct job *job,
                     struct parsed_request *request, struct error *err);
