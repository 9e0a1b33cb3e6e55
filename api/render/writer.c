#include "api/render/writer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FLOAT_DIGITS 9

/* digits x 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

struct writer writer_begin(struct buffer_pool *pool, size_t expected_size)
{
    struct error ignored;
    struct writer writer = {buffer_new(pool, expected_size, &ignored)};
    if (writer.buffer)
        writer.buffer->size = 0;
    return writer;
}

void write_span(struct writer *writer, struct span span)
{
    if (!writer->buffer)
        return;
    struct error ignored;
    size_t size = writer->buffer->size + span.length;
    if (size > writer->buffer->capacity && !buffer_reserve(&writer->buffer, 2 * size, &ignored)) {
        buffer_release(writer->buffer);
        writer->buffer = NULL;
        return;
    }
    memcpy(writer->buffer->data + writer->buffer->size, span.text, span.length);
    writer->buffer->size = size;
}

void write_format(struct writer *writer, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    write_text(writer, text);
}

/* Writes backwards, and returns the start. */
static char *digits_before(char *end, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

void write_unsigned(struct writer *writer, uint64_t number)
{
    char text[20], *end = text + sizeof text;
    write_span(writer, span_between(digits_before(end, number), end));
}

static double times_power_of_ten(double number, int exponent)
{
    double power = 1, square = 10;
    for (int bits = abs(exponent); bits; bits >>= 1) {
        power *= bits & 1 ? square : 1;
        square *= square;
    }
    return exponent < 0 ? number / power : number * power;
}

static struct decimal round_to_digits(double magnitude, int leading_exponent, int count)
{
    int exponent = leading_exponent - count + 1;
    return (struct decimal){(uint64_t)(times_power_of_ten(magnitude, -exponent) + 0.5), exponent};
}

static void write_decimal(struct writer *writer, bool negative, struct decimal decimal)
{
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    char text[48], *end = text + sizeof text, *at = end;
    int leading = decimal.exponent;
    for (uint64_t rest = decimal.digits; rest >= 10; rest /= 10)
        leading++;
    if (leading < -5 || leading >= FLOAT_DIGITS) {
        at = digits_before(at, (uint64_t)abs(leading));
        *--at = leading < 0 ? '-' : '+';
        *--at = 'e';
        decimal.exponent -= leading;
    }
    for (; decimal.exponent > 0; decimal.exponent--)
        *--at = '0';
    for (; decimal.exponent < 0; decimal.digits /= 10) {
        *--at = (char)('0' + decimal.digits % 10);
        if (++decimal.exponent == 0)
            *--at = '.';
    }
    at = digits_before(at, decimal.digits);
    if (negative)
        *--at = '-';
    write_span(writer, span_between(at, end));
}

static void write_number(struct writer *writer, double number, int fewest_digits)
{
    if (number == 0 || !isfinite(number)) {
        write_text(writer, number == 0 ? "0" : "null");
        return;
    }
    double magnitude = fabs(number);
    int leading = (int)floor(log10(magnitude)), count = fewest_digits;
    struct decimal decimal = round_to_digits(magnitude, leading, count);
    while (count < FLOAT_DIGITS &&
           (float)times_power_of_ten((double)decimal.digits, decimal.exponent) != (float)magnitude)
        decimal = round_to_digits(magnitude, leading, ++count);
    write_decimal(writer, number < 0, decimal);
}

void write_float(struct writer *writer, float number)
{
    write_number(writer, number, 7);
}

void write_double(struct writer *writer, double number)
{
    write_number(writer, number, FLOAT_DIGITS);
}
