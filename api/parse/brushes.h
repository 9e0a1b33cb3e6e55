/* The catalogue of the installed MyPaint brushes. It never changes once read. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/error.h"

struct brush {
    const char *name; /* Its path under the folder, without ".myb". */
    struct span json; /* It has passed myb_check(). */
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

/* The one of that very name, else one that differs in letter case, else NULL. */
const struct brush *brushes_find(const struct brushes *brushes, struct span name);

/* Suggests a name that is near. For both, `brushes` may be NULL. */
bool fail_unknown_brush(const struct brushes *brushes, struct span name, struct error *err);
