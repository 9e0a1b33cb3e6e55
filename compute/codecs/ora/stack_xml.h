/* Reading stack.xml, which lists an OpenRaster file's layers. */
#pragma once

#include "compute/codecs/layer_stack.h"
#include "compute/codecs/ora/archive.h"

#define ORA_MAX_DEPTH 32 /* Groups around a layer. */

/* Zero it first, and free `stack.nodes` even after a failure. */
struct ora_document {
    int width, height;        /* From 1 to MAX_SIDE. */
    double xres, yres;        /* As they are stated, or 0. */
    struct layer_stack stack; /* Without its `file_bytes`. */
    struct archive_entry files[STACK_MAX_NODES];
    unsigned warnings; /* For what the stack leaves out. */
};

/* Every group of the stack is isolated: one that must not be has given way to its members. */
bool stack_xml_read(struct bytes xml, zip_t *archive, struct ora_document *document,
                    struct error *err);
