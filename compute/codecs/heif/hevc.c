#include "compute/codecs/heif/hevc.h"

#include "compute/codecs/boxes.h"
#include "compute/codecs/support.h"

#define CONFIG_FIXED_BYTES 21
#define UNSPECIFIED 2
#define MAX_SUB_LAYERS 8
#define MAX_REFERENCE_SETS 64
#define MAX_REFERENCES 16
#define MAX_LONG_TERM_REFERENCES 32
#define PROFILE_BITS 88
#define LEVEL_BITS 8
#define EXTENDED_ASPECT_RATIO 255

/* The payload of a NAL unit. Past its end, and after a value out of range, it gives zeros. */
struct bit_reader {
    struct bytes rest;
    uint32_t recent; /* The last bytes, of which the lowest has `bits` unread. */
    int bits;
    bool failed;
};

static int take_bit(struct bit_reader *reader)
{
    while (!reader->bits) {
        reader->failed |= !reader->rest.size;
        if (reader->failed)
            return 0;
        reader->recent = reader->recent << 8 | reader->rest.data[0];
        reader->rest = bytes_from(reader->rest, 1);
        /* A 3 after two zeros only keeps them from looking like a start code. */
        reader->bits = (reader->recent & 0xffffff) == 3 ? 0 : 8;
    }
    return (int)(reader->recent >> --reader->bits & 1);
}

/* At most 30. */
static int take_bits(struct bit_reader *reader, int count)
{
    int value = 0;
    while (count--)
        value = value << 1 | take_bit(reader);
    return value;
}

static void skip_bits(struct bit_reader *reader, int count)
{
    while (count--)
        (void)take_bit(reader);
}

/* An exponential Golomb code. */
static int take_number(struct bit_reader *reader, int max)
{
    int zeros = 0;
    while (zeros < 30 && !take_bit(reader))
        zeros++;
    int value = (1 << zeros) - 1 + take_bits(reader, zeros);
    reader->failed |= value > max;
    return reader->failed ? 0 : value;
}

static void skip_numbers(struct bit_reader *reader, int count)
{
    while (count--)
        (void)take_number(reader, INT32_MAX);
}

static void skip_profiles(struct bit_reader *reader, int sub_layers)
{
    skip_bits(reader, PROFILE_BITS + LEVEL_BITS);
    int bits = 0;
    for (int i = 0; sub_layers && i < MAX_SUB_LAYERS; i++) {
        int has_profile = take_bit(reader), has_level = take_bit(reader);
        bits += i < sub_layers ? has_profile * PROFILE_BITS + has_level * LEVEL_BITS : 0;
    }
    skip_bits(reader, bits);
}

static void skip_scaling_lists(struct bit_reader *reader)
{
    for (int size = 0; size < 4; size++)
        for (int matrix = 0; matrix < 6; matrix += size == 3 ? 3 : 1)
            skip_numbers(reader, !take_bit(reader) ? 1 : size == 0 ? 16 : size == 1 ? 64 : 65);
}

static void skip_reference_sets(struct bit_reader *reader)
{
    int sets = take_number(reader, MAX_REFERENCE_SETS), references = 0;
    for (int set = 0; set < sets; set++) {
        if (set && take_bit(reader)) { /* It is predicted from the one before. */
            skip_bits(reader, 1);
            skip_numbers(reader, 1);
            int candidates = references + 1;
            for (references = 0; candidates; candidates--) {
                bool is_used = take_bit(reader);
                references += is_used || take_bit(reader);
            }
            continue;
        }
        references = take_number(reader, MAX_REFERENCES);
        references += take_number(reader, MAX_REFERENCES);
        for (int i = 0; i < references; i++) {
            skip_numbers(reader, 1);
            skip_bits(reader, 1);
        }
    }
}

/* All between the sizes of coding blocks and the video usability information. */
static void skip_coding_tools(struct bit_reader *reader, int order_bits)
{
    skip_numbers(reader, 4); /* Transform sizes and depths. */
    bool scales = take_bit(reader);
    if (scales && take_bit(reader))
        skip_scaling_lists(reader);
    skip_bits(reader, 2);
    if (take_bit(reader)) { /* Raw samples. */
        skip_bits(reader, 8);
        skip_numbers(reader, 2);
        skip_bits(reader, 1);
    }
    skip_reference_sets(reader);
    if (take_bit(reader))
        skip_bits(reader, take_number(reader, MAX_LONG_TERM_REFERENCES) * (order_bits + 1));
    skip_bits(reader, 2);
}

/* From the start of the video usability information. */
static void read_color(struct bit_reader *reader, struct hevc_color *color)
{
    if (take_bit(reader) && take_bits(reader, 8) == EXTENDED_ASPECT_RATIO)
        skip_bits(reader, 32);
    if (take_bit(reader)) /* Overscan. */
        skip_bits(reader, 1);
    if (!take_bit(reader))
        return;
    skip_bits(reader, 3);
    color->is_full_range = take_bit(reader);
    if (!take_bit(reader))
        return;
    color->primaries = take_bits(reader, 8);
    color->transfer = take_bits(reader, 8);
    color->matrix = take_bits(reader, 8);
}

static struct rect read_window(struct bit_reader *reader, const struct hevc_format *format)
{
    int margins[4] = {0}; /* Left, right, top and bottom, in chroma samples. */
    if (take_bit(reader))
        for (int i = 0; i < 4; i++)
            margins[i] = take_number(reader, MAX_SIDE);
    int across = format->chroma == HEVC_420 || format->chroma == HEVC_422 ? 2 : 1;
    int down = format->chroma == HEVC_420 ? 2 : 1;
    return make_rect(margins[0] * across, margins[2] * down,
                     format->width - (margins[0] + margins[1]) * across,
                     format->height - (margins[2] + margins[3]) * down);
}

static bool read_sequence(struct bytes unit, struct hevc_sequence *sequence, struct error *err)
{
    *sequence = (struct hevc_sequence){.color = {UNSPECIFIED, UNSPECIFIED, UNSPECIFIED}};
    struct hevc_format *format = &sequence->format;
    struct bit_reader reader = {bytes_from(unit, 2), UINT32_MAX};
    int sub_layers = take_bits(&reader, 8) >> 1 & 7;
    skip_profiles(&reader, sub_layers);
    skip_numbers(&reader, 1); /* Its id. */
    format->chroma = take_number(&reader, HEVC_444);
    if (format->chroma == HEVC_444 && take_bit(&reader))
        return fail(
            err, ERR_UNSUPPORTED_FORMAT,
            "the HEIF picture has its colour planes coded apart, which rasterd does not read");
    format->width = take_number(&reader, MAX_SIDE);
    format->height = take_number(&reader, MAX_SIDE);
    sequence->window = read_window(&reader, format);
    format->luma_bits = 8 + take_number(&reader, 8);
    format->chroma_bits = 8 + take_number(&reader, 8);
    int order_bits = 4 + take_number(&reader, 12);
    skip_numbers(&reader, 3 * (take_bit(&reader) ? sub_layers + 1 : 1)); /* Buffering. */
    format->min_block_log2 = 3 + take_number(&reader, 3);
    format->max_block_log2 =
        format->min_block_log2 + take_number(&reader, 6 - format->min_block_log2);
    skip_coding_tools(&reader, order_bits);
    if (take_bit(&reader))
        read_color(&reader, &sequence->color);
    return (!reader.failed && !rect_is_empty(sequence->window) &&
            (format->width | format->height) % (1 << format->min_block_log2) == 0) ||
           fail_damaged(err, "HEIF", "its HEVC sequence parameters are invalid");
}

bool hevc_check_alike(const struct hevc_sequence *first, const struct hevc_sequence *other,
                      struct error *err)
{
    const struct hevc_format *a = &first->format, *b = &other->format;
    return (a->width == b->width && a->height == b->height && a->chroma == b->chroma &&
            a->luma_bits == b->luma_bits && a->chroma_bits == b->chroma_bits &&
            rect_equal(first->window, other->window)) ||
           fail_damaged(err, "HEIF", "its tiles differ in size or depth");
}

bool hevc_check_unit(const struct hevc_sequence *first, struct bytes unit, struct error *err)
{
    struct hevc_sequence other;
    return hevc_unit_type(unit) != HEVC_SPS ||
           (read_sequence(unit, &other, err) && hevc_check_alike(first, &other, err));
}

static bool add_parameter_set(struct hevc_config *config, struct bytes unit, struct error *err)
{
    int type = hevc_unit_type(unit);
    if (type < HEVC_VPS || !hevc_is_needed(unit))
        return true;
    if (config->parameter_set_count == HEVC_MAX_PARAMETER_SETS)
        return fail_damaged(err, "HEIF", "a picture has too many HEVC parameter sets");
    config->parameter_sets[config->parameter_set_count++] = unit;
    if (type == HEVC_SPS && !config->sequence.format.width)
        return read_sequence(unit, &config->sequence, err);
    return hevc_check_unit(&config->sequence, unit, err);
}

bool hevc_read_config(struct bytes body, struct hevc_config *config, struct error *err)
{
    struct box_reader reader = {box_skip(body, CONFIG_FIXED_BYTES)};
    *config = (struct hevc_config){.length_bytes = (int)(box_take(&reader, 1) & 3) + 1};
    for (uint32_t arrays = box_take(&reader, 1); arrays; arrays--) {
        for (uint32_t count = box_take(&reader, 3) & 0xffff; count; count--) {
            struct bytes unit;
            if (!hevc_take_unit(&reader.rest, 2, &unit))
                return fail_damaged(err, "HEIF", "its hvcC box is too short");
            if (!add_parameter_set(config, unit, err))
                return false;
        }
    }
    return config->sequence.format.width ||
           fail_damaged(err, "HEIF", "a picture has no HEVC sequence parameters");
}
