/* Reading the boxes of an ISO base media file (ISO/IEC 14496-12), such as HEIF and AVIF. */
#pragma once

#include "compute/base/bytes.h"

#define FOURCC(text) load_be32((const uint8_t *)(text))

/* Reading past the end gives zeros and sets `overran`, so one check serves many fields. */
struct box_reader {
    struct bytes rest;
    bool overran;
};

struct box {
    uint32_t type;
    struct bytes body;
};

/* Like bytes_from(), but also for the body of a box that is missing. */
static inline struct bytes box_skip(struct bytes body, size_t size)
{
    return body.size ? bytes_from(body, size) : body;
}

static inline struct bytes box_take_bytes(struct box_reader *reader, uint64_t size)
{
    struct bytes taken = {reader->rest.data, size <= reader->rest.size ? (size_t)size : 0};
    reader->overran |= size > reader->rest.size;
    reader->rest = box_skip(reader->rest, (size_t)size);
    return taken;
}

/* A big-endian number of 0 to 8 bytes. */
static inline uint64_t box_take_wide(struct box_reader *reader, int size)
{
    struct bytes field = box_take_bytes(reader, (uint64_t)size);
    uint64_t value = 0;
    for (size_t i = 0; i < field.size; i++)
        value = value << 8 | field.data[i];
    return value;
}

static inline uint32_t box_take(struct box_reader *reader, int size)
{
    return (uint32_t)box_take_wide(reader, size);
}

/* Takes the four bytes that begin a full box, and drops the flags among them. */
static inline int box_take_version(struct box_reader *reader)
{
    return (int)(box_take(reader, 4) >> 24);
}

/* Without its NUL, which the last text of a box may lack. */
static inline struct bytes box_take_text(struct box_reader *reader)
{
    struct bytes text = {reader->rest.data, 0};
    while (text.size < reader->rest.size && text.data[text.size])
        text.size++;
    reader->rest = box_skip(reader->rest, text.size + 1);
    return text;
}

/* False at the end, and at a box that goes past the end. */
static inline bool box_take_next(struct box_reader *reader, struct box *box)
{
    size_t left = reader->rest.size;
    if (!left)
        return false;
    uint64_t size = box_take(reader, 4);
    box->type = box_take(reader, 4);
    if (size <= 1)
        size = size ? box_take_wide(reader, 8) : left;
    size_t header = left - reader->rest.size;
    box->body = box_take_bytes(reader, size >= header ? size - header : UINT64_MAX);
    return !reader->overran;
}

/* The body of the first box of that type, whose `data` is NULL if there is none. */
static inline struct bytes box_find(struct bytes boxes, uint32_t type)
{
    struct box_reader reader = {boxes};
    for (struct box box; box_take_next(&reader, &box);)
        if (box.type == type)
            return box.body;
    return (struct bytes){0};
}
