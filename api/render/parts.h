/* The files of an answer that has several, before they are framed as a form or as an archive. */
#pragma once

#include "api/render/response.h"

struct part {
    char name[NAME_SIZE + 16]; /* Room for "1023.NAME.corners". */
    const char *extension;     /* Of its file name; NULL if it has none. */
    const char *media_type;
    struct file file;
    struct shape shape; /* With a width, it is described as an image. */
    struct transform transform;
    unsigned warnings;
    size_t frame_end; /* For parts_interleave(). */
};

struct parts {
    struct part *items;
    int count;
};

/*
 * A part for each output of each input, or for the input's error, each with a reference to its
 * file. False when out of memory; free the parts even then.
 */
bool parts_gather(struct parts *parts, struct buffer_pool *pool,
                  const struct parsed_request *request, const struct job_result *result);

void parts_free(struct parts *parts);

/*
 * Makes a body of `frames` with each part's file put in at its `frame_end`, and copies nothing.
 * Takes over `frames`. If that is NULL or memory runs out, it is false and the status is 503.
 */
bool parts_interleave(struct parts parts, struct buffer *frames, struct response *response);

/* Calls `add` for each header that describes an image. The values do not outlast the calls. */
void list_shape_headers(struct shape shape,
                        void (*add)(void *context, const char *name, const char *value),
                        void *context);
