/* What Rasterd-Warning says of an answer. */
#pragma once

#include "api/parse/request.h"
#include "compute/job/result.h"

#define WARNINGS_SIZE (24 * WARNING_COUNT)

/* Such as "frames-dropped". */
const char *warning_token(enum warning warning);

/* The tokens of a set, with commas between them. */
void list_warnings(unsigned warnings, char text[WARNINGS_SIZE]);

/* For an input that succeeded: fills in the set of each of its outputs. */
void output_warnings(const struct parsed_request *request, const struct input_result *input,
                     unsigned *warnings);

/* Those of all the outputs together. */
unsigned job_warnings(const struct parsed_request *request, const struct job_result *result);
