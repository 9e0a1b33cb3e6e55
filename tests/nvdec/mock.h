/* A libnvcuvid that decodes with libde265, and aborts at any call that the real one forbids. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum mock_fault {
    FAULT_NONE,
    FAULT_SILENT_HALF, /* Only the top half of a picture with detail is written. */
    FAULT_REPORTED,
    FAULT_NO_DECODER,
    FAULT_NO_MAP,
    FAULT_LOST_FRAME,
};

struct nvcuvid_mock {
    /* A copy on the device, for the lane that `stream` stands for. */
    void *(*upload)(void *stream, void *data, size_t size, void **handle);
    void (*release)(void *copy);
    enum mock_fault fault;
    atomic_int created, destroyed; /* Decoders. */
};

extern struct nvcuvid_mock nvcuvid_mock;
