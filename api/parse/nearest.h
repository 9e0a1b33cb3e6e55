/* The search for the name that someone meant by an unknown one. */
#pragma once

#include "api/parse/span.h"

/* Set `wanted`, zero the rest, and offer each known name. */
struct nearest {
    struct span wanted;
    const char *name; /* NULL while no name is near, or a synonym. */
    int distance, offered;
};

/* `name` must outlive the search. Of a path, the last part is compared too. */
void nearest_offer(struct nearest *nearest, const char *name);
