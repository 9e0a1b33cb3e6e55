/*
 * Chains of operations, as text, `resize(width=512),invert`, or as JSON,
 * `[{"op":"resize","width":512},{"op":"invert"}]`.
 */
#pragma once

#include "api/parse/arguments.h"
#include "compute/ops/ops.h"

#define MAX_CHAIN_BYTES (4 * MIB)
#define MAX_GROUP_DEPTH 8

/* Either form, into `arena`, with no limit on operations and no brush catalogue. */
bool chain_from_text(struct arena *arena, const char *text, struct chain *chain, struct error *err);

/*
 * Either form. Where `view` is not NULL, the JSON may also be {"ops":...,"view":...}, and a view
 * that it has is written there.
 */
bool chain_parse(struct parser *parser, struct span text, struct chain *chain,
                 struct image_ref *view, struct error *err);

/* A name, or a layer group {"image":...,"ops":...}, given for the parameter `what`. */
bool image_ref_parse(struct parser *parser, const char *what, struct term term,
                     struct image_ref *ref, struct error *err);

/* In any letter case. The error suggests a name that is near. */
const struct op *op_find(struct span name, struct error *err);

/* Starts a call: its arguments hold their presets. */
bool call_begin(struct parser *parser, const struct op *op, struct call *call,
                struct arguments *arguments, struct error *err);

/* Sets one argument. It refuses an unknown name and a repeat. */
bool call_set_text(struct parser *parser, struct arguments *arguments, struct span name,
                   struct span text, struct error *err);

/* Checks that no argument is missing, if they were all `read`. Any error then names the operation.
 */
bool call_end(const struct op *op, const struct arguments *arguments, bool read, struct error *err);
