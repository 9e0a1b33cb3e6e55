/*
 * What the daemon and a worker say to each other, over a stream socket. The worker greets once.
 * Then each request, with its memfds, gets one last reply, which that reply's parts follow.
 */
#pragma once

#include "compute/codecs/codec.h"

#define WORKER_PROGRAM "rasterd-worker"
#define WORKER_SOCKET 3
#define WORKER_STACK_BYTES MIB /* Of each thread but the first. */
/* What a worker may use beyond the memory of its job: small allocations, and libraries' caches. */
#define WORKER_SPARE_BYTES (32 * MIB)

/* Sent before any file is, so it can be trusted. */
struct worker_greeting {
    uint32_t protocol;
    unsigned formats;      /* Bit i: it was built with codecs[i]. */
    int confinement_errno; /* 0 if it is confined. */
    size_t address_space;  /* What it has mapped so far, in bytes. */
};

/* The bytes that go with a picture, or in its place. */
enum worker_part {
    WORKER_PROFILE,
    WORKER_EXIF,
    WORKER_XMP,
    WORKER_IPTC,
    WORKER_TILES,
    WORKER_FILE, /* What was encoded, or a header's layers. */
    WORKER_PARTS
};

enum worker_task {
    WORKER_READ_HEADER, /* With the file. */
    WORKER_DECODE,      /* With the file, and a memfd for the packed pixels. */
    WORKER_OPEN_FRAMES, /* With the file. */
    WORKER_NEXT_FRAME,  /* With a memfd for the pixels. */
    WORKER_CLOSE_FRAMES,
    WORKER_ENCODE, /* With the packed pixels, and after them the parts. */
};

/* A memfd has at least BUFFER_SLACK bytes more than it holds. */
struct worker_request {
    enum worker_task task;
    int format; /* An index into codecs[]. */
    int threads, eighths;
    int64_t max_pixels;
    size_t input_bytes, output_bytes; /* A memfd comes for each that is not 0, in this order. */
    size_t granted_bytes;             /* What a header may take without asking. */
    struct shape shape;               /* Of the pixels that are sent or wanted. */
    struct read_options read;
    struct encode_options options; /* Without its pointers. */
    size_t part_bytes[WORKER_PARTS];
};

enum worker_status {
    WORKER_DONE,
    WORKER_FAILED,
    WORKER_WANTS_MEMORY, /* Not the last reply. One byte answers it, once the limit is raised. */
};

/* Untrusted. Every pattern of bits is a value of these types, and reply.h checks the values. */
struct worker_reply {
    uint32_t status;
    uint32_t is_spent; /* The worker has kept so much memory that it should be replaced. */
    uint32_t warnings;
    uint32_t error_code;
    char detail[sizeof((struct error *)0)->detail];
    uint64_t wanted_bytes;
    uint64_t part_bytes[WORKER_PARTS];
    double frame_seconds;
    struct worker_header {
        int32_t width, height, channels, type, orientation, frames, plays;
        uint8_t can_shrink, is_indexed, is_lossless, is_animation, holds_integers;
        uint8_t has_relative_resolution, has_big_endian_samples;
        uint64_t working_bytes, samples_offset;
        double decode_seconds, resolution_x, resolution_y;
    } header;
};

/* It tells a worker from another build, which an upgrade may have put in place. */
#define WORKER_PROTOCOL \
    ((uint32_t)(1 << 24 | sizeof(struct worker_request) << 12 | sizeof(struct worker_reply)))
