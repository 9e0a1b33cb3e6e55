/* How things fail: a function returns false or NULL, and says why in the caller's struct error. */
#pragma once

#include <stdbool.h>

enum error_code {
    ERR_NONE,
    ERR_BAD_REQUEST,
    ERR_BAD_PARAMETER,
    ERR_UNKNOWN_OPERATION,
    ERR_UNAUTHORIZED,
    ERR_ORIGIN_NOT_ALLOWED,
    ERR_BAD_SIGNATURE,
    ERR_EXPIRED,
    ERR_NOT_FOUND,
    ERR_METHOD_NOT_ALLOWED,
    ERR_STROKE_CONFLICT,
    ERR_REVISION_MISMATCH,
    ERR_TOO_LARGE,
    ERR_UNSUPPORTED_FORMAT,
    ERR_DAMAGED_IMAGE,
    ERR_ORIGIN_FAILED, /* A source of pictures did not give its file. */
    ERR_OVERLOADED,    /* Also when the host is out of memory. */
    ERR_DRAINING,
    ERR_EXECUTOR_UNAVAILABLE,
    ERR_TIMEOUT,
    ERR_STORE_FULL,
    ERR_CANCELLED,     /* Nobody waits for the answer any more. */
    ERR_DEVICE_MEMORY, /* The device is sound, but this job does not fit on it now. */
    ERR_DEVICE,        /* A call to the device failed; the next may work. */
    ERR_DEVICE_LOST,   /* No call to the device will work again. */
    ERR_INTERNAL,
    ERR_COUNT
};

struct error {
    enum error_code code;
    char detail[512]; /* For the client. It may quote the client's bytes, so escape it. */
};

/* For callers that return something other than bool. */
void set_error(struct error *err, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets the error and is false: `return fail(err, ERR_DEVICE, "cuda:0: %s", why);` */
#define fail(...) (set_error(__VA_ARGS__), false)

#define fail_no_memory(err) fail(err, ERR_OVERLOADED, "the server is out of memory")

/* Puts "context: " before the detail. */
void error_add_context(struct error *err, const char *context);
