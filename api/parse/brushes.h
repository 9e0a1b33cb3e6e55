/* MyPaint brushes as JSON trees, and the catalogue of those installed. It never changes once read.
 */
#pragma once

#include "api/parse/json_reader.h"

/* Five times the largest packaged brush. */
#define MAX_BRUSH_BYTES (128 * KIB)

struct brush {
    const char *name; /* Its path under the folder, without ".myb". */
    const struct value *tree;
};

/* A zeroed one is empty. */
struct brushes {
    struct brush *items; /* By name. */
    int count;
    struct arena arena;
};

/* Reads every .myb under `folder`; a file that is no JSON object is logged and left out. */
bool brushes_load(struct brushes *brushes, const char *folder, struct error *err);

void brushes_free(struct brushes *brushes);

/* In any letter case. The error names the nearest. `brushes` may be NULL. */
const struct value *brushes_find(const struct brushes *brushes, struct span name,
                                 struct error *err);

/* The tree of a .myb file's text. What the settings mean is for the painter to check. */
const struct value *brush_parse(struct span text, struct arena *arena, struct error *err);
