/*
 * MyPaint's brush files. libmypaint's own reader ends the process on a curve of one point, and
 * tells its caller no cause when it refuses a file.
 */
#pragma once

#include "api/parse/parser.h"
#include "api/parse/span.h"

/* Five times the largest packaged brush. */
#define MAX_BRUSH_BYTES (128 * KIB)

/* That the text is a JSON object, which it then trims. */
bool myb_check(struct span *text, struct error *err);

/* The settings in text that has passed myb_check(), in the parser's arena. */
const struct brush_settings *myb_read(struct parser *parser, struct span json, struct error *err);
