/* The files of a request: which fields hold one, and which of those are the inputs. */
#pragma once

#include "api/parse/parser.h"
#include "api/parse/submission.h"
#include "compute/job/request.h"

#define INPUT_PART "image"
#define MAX_BATCH_INPUTS 1024

/* Settles each field's `is_file`, and gives the parser all files but a batch's inputs. */
bool file_parts_collect(struct parser *parser, struct submission *sent, struct error *err);

/*
 * Takes the file of that name off the parser's list and gives its text, unless the file is the
 * input or an operation has named it. The text is NULL then, and if there is no such file.
 */
struct span file_parts_take_text(struct parser *parser, const struct submission *sent,
                                 const char *name);

/* Once all chains are parsed: fills in the request's parts, and its inputs if it `needs_input`. */
bool file_parts_place(struct parser *parser, const struct submission *sent, bool needs_input,
                      struct job_request *request, struct error *err);
