/* The fast number writer, against the C library's reader. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "api/parse/json_reader.h"
#include "api/render/writer.h"

#include <cmocka.h>

static const char *float_text(struct writer *writer, float number)
{
    writer->buffer->size = 0;
    write_float(writer, number);
    write_span(writer, (struct span){"", 1});
    return (const char *)writer->buffer->data;
}

static void floats_are_short_and_come_back_the_same(void **state)
{
    (void)state;
    static const struct {
        float number;
        const char *text;
    } cases[] = {
        {0, "0"},
        {1, "1"},
        {-0.5F, "-0.5"},
        {0.1F, "0.1"},
        {1.1873F, "1.1873"},
        {1200, "1200"},
        {0.00025F, "0.00025"},
        {1e-7F, "1e-7"},
        {2.5e12F, "2.5e+12"},
        {FLT_MAX, "3.4028235e+38"},
        {NAN, "null"},
        {-INFINITY, "null"},
    };
    struct buffer_pool *pool = buffer_pool_new(0);
    struct writer writer = writer_begin(pool, 1);
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(float_text(&writer, cases[i].number), cases[i].text);

    /* A prime step visits every exponent, denormals included. */
    for (uint32_t bits = 1; bits < 0x7f800000; bits += 4099) {
        float number;
        memcpy(&number, &bits, sizeof number);
        const char *text = float_text(&writer, number);
        struct error err;
        if (strtof(text, NULL) != number || (float)strtod(text, NULL) != number ||
            !json_check(span_of(text), &err))
            fail_msg("%.9g became %s", number, text);
    }
    buffer_release(writer.buffer);
    buffer_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_are_short_and_come_back_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
