#include "compute/base/uncached_copy.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

#define LINE_BYTES 64

void copy_uncached(uint8_t *to, struct bytes from)
{
    size_t done = min_size(-(uintptr_t)to % LINE_BYTES, from.size);
    memcpy(to, from.data, done);
    for (; from.size - done >= LINE_BYTES; done += LINE_BYTES)
        for (size_t i = done; i < done + LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + i),
                             _mm_loadu_si128((const __m128i *)(from.data + i)));
    memcpy(to + done, from.data + done, from.size - done);
    _mm_sfence(); /* A lock or a release alone would not publish such stores. */
}

#else

void copy_uncached(uint8_t *to, struct bytes from)
{
    memcpy(to, from.data, from.size);
}

#endif
