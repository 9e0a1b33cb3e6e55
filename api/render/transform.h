/* The header that says where the input's points lie in an answer. */
#pragma once

#include "compute/job/result.h"

#define TRANSFORM_HEADER "Rasterd-Transform"
#define TRANSFORM_TEXT_SIZE 80

/* Writes the header's value. False if the answer has none. */
bool transform_text(struct transform transform, char text[TRANSFORM_TEXT_SIZE]);

/* Likewise for a stacked batch, which has one only if all of its inputs have the same. */
bool stack_transform_text(const struct job_result *result, char text[TRANSFORM_TEXT_SIZE]);
