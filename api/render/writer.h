/* Text that grows in a pooled buffer. Running out of memory shows only at the end. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/buffer.h"

struct writer {
    struct buffer *buffer; /* The text so far, the caller's to release; NULL once memory ran out. */
};

struct writer writer_begin(struct buffer_pool *pool, size_t expected_size);

void write_span(struct writer *writer, struct span span);

static inline void write_text(struct writer *writer, const char *text)
{
    write_span(writer, span_of(text));
}

/* For up to 255 bytes. */
void write_format(struct writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * The rest write JSON numbers; null stands for NaN or infinity. With printf, an answer of 1,000
 * corners takes up to 0.1 ms more, or 0.4 ms with subpixel. That shows on a GPU, where the rate of
 * such jobs is set by the 1 ms of CPU time that each takes.
 */

void write_unsigned(struct writer *writer, uint64_t number);

/* With enough digits to give the same float back, and no more than nine. */
void write_float(struct writer *writer, float number);

/* With nine significant digits. */
void write_double(struct writer *writer, double number);
