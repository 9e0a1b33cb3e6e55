/* Every block is as large as fits, is predicted from its neighbours, and has no residual. */
#include "compute/executors/gpu/heif/blank.h"

#define HEADER_BYTES 256
#define MAX_TRANSFORM_LOG2 5
#define LEVEL_6_2 186
#define SLICE_TYPE_I 2
#define LAST_STATE 62

enum bin_kind { SPLIT, WHOLE, LIKELY_MODE, CHROMA_MODE, CHROMA_CODED, LUMA_CODED, QUARTER_CODED };

struct bin_context {
    uint8_t state, likely;
};

struct blank_writer {
    const struct hevc_format *format;
    uint8_t *at;
    uint32_t recent; /* The last bytes, then `bits` of the next. */
    int bits;

    /* The arithmetic coder of H.265, 9.3.4. */
    int low, range, outstanding;
    bool has_begun;
    struct bin_context contexts[QUARTER_CODED + 1];
};

/* The range of the less likely bin, by the state and by the quarter of the whole range. */
static const uint8_t unlikely_ranges[LAST_STATE + 1][4] = {
    {128, 176, 208, 240}, {128, 167, 197, 227}, {128, 158, 187, 216}, {123, 150, 178, 205},
    {116, 142, 169, 195}, {111, 135, 160, 185}, {105, 128, 152, 175}, {100, 122, 144, 166},
    {95, 116, 137, 158},  {90, 110, 130, 150},  {85, 104, 123, 142},  {81, 99, 117, 135},
    {77, 94, 111, 128},   {73, 89, 105, 122},   {69, 85, 100, 116},   {66, 80, 95, 110},
    {62, 76, 90, 104},    {59, 72, 86, 99},     {56, 69, 81, 94},     {53, 65, 77, 89},
    {51, 62, 73, 85},     {48, 59, 69, 80},     {46, 56, 66, 76},     {43, 53, 63, 72},
    {41, 50, 59, 69},     {39, 48, 56, 65},     {37, 45, 54, 62},     {35, 43, 51, 59},
    {33, 41, 48, 56},     {32, 39, 46, 53},     {30, 37, 43, 50},     {29, 35, 41, 48},
    {27, 33, 39, 45},     {26, 31, 37, 43},     {24, 30, 35, 41},     {23, 28, 33, 39},
    {22, 27, 32, 37},     {21, 26, 30, 35},     {20, 24, 29, 33},     {19, 23, 27, 31},
    {18, 22, 26, 30},     {17, 21, 25, 28},     {16, 20, 23, 27},     {15, 19, 22, 25},
    {14, 18, 21, 24},     {14, 17, 20, 23},     {13, 16, 19, 22},     {12, 15, 18, 21},
    {12, 14, 17, 20},     {11, 14, 16, 19},     {11, 13, 15, 18},     {10, 12, 15, 17},
    {10, 12, 14, 16},     {9, 11, 13, 15},      {9, 11, 12, 14},      {8, 10, 12, 14},
    {8, 9, 11, 13},       {7, 9, 11, 12},       {7, 9, 10, 12},       {7, 8, 10, 11},
    {6, 8, 9, 11},        {6, 7, 9, 10},        {6, 7, 8, 9},
};

/* Each kind of bin has one value here, so an unlikely one never meets a state above its first. */
static const uint8_t states_after_unlikely[] = {0, 0, 1, 2, 2, 4, 4, 5, 6, 7, 8, 9, 9, 11, 11, 12};

static void put_bit(struct blank_writer *writer, int bit)
{
    writer->recent = writer->recent << 1 | (uint32_t)bit;
    if (++writer->bits < 8)
        return;
    uint32_t byte = writer->recent & 0xff;
    if ((writer->recent & 0xffffff) <= 3) { /* It would look like a start code. */
        *writer->at++ = 3;
        writer->recent = 3 << 8 | byte;
    }
    *writer->at++ = (uint8_t)byte;
    writer->bits = 0;
}

static void put_bits(struct blank_writer *writer, int count, uint64_t value)
{
    while (count--)
        put_bit(writer, (int)(value >> count & 1));
}

/* An exponential Golomb code. That of 0 is a single 1. */
static void put_number(struct blank_writer *writer, int value)
{
    put_bits(writer, 2 * (31 - leading_zeros((u32)value + 1)) + 1, (u32)value + 1);
}

static void put_zero_numbers(struct blank_writer *writer, int count)
{
    put_bits(writer, count, UINT64_MAX);
}

static void put_stop_bit(struct blank_writer *writer)
{
    put_bit(writer, 1);
    while (writer->bits)
        put_bit(writer, 0);
}

static void begin_unit(struct blank_writer *writer, enum hevc_unit_type type)
{
    writer->at = store_be16(store_be32(writer->at, 1), (uint32_t)type << 9 | 1);
    writer->recent = UINT32_MAX;
}

/* Main or Main 10, of progressive frames. */
static void put_profile(struct blank_writer *writer)
{
    bool is_deep = writer->format->luma_bits > 8;
    put_bits(writer, 8, is_deep ? 2 : 1);
    put_bits(writer, 32, is_deep ? 0x20000000 : 0x60000000);
    put_bits(writer, 48, UINT64_C(0x9) << 44);
    put_bits(writer, 8, LEVEL_6_2);
}

static void put_video_parameters(struct blank_writer *writer)
{
    begin_unit(writer, HEVC_VPS);
    put_bits(writer, 32, 0x0c01ffff); /* Id 0, of one layer. */
    put_profile(writer);
    put_bit(writer, 1);
    put_zero_numbers(writer, 3); /* No frame is held back. */
    put_bits(writer, 6, 0);
    put_zero_numbers(writer, 1);
    put_bits(writer, 2, 0);
    put_stop_bit(writer);
}

static void put_sequence_parameters(struct blank_writer *writer)
{
    const struct hevc_format *format = writer->format;
    begin_unit(writer, HEVC_SPS);
    put_bits(writer, 8, 1); /* Of one layer. */
    put_profile(writer);
    put_number(writer, 0); /* Its id. */
    put_number(writer, HEVC_420);
    put_number(writer, format->width);
    put_number(writer, format->height);
    put_bit(writer, 0); /* No window. */
    put_number(writer, format->luma_bits - 8);
    put_number(writer, format->chroma_bits - 8);
    put_number(writer, 4); /* Frames are counted in 8 bits. */
    put_bit(writer, 1);
    put_zero_numbers(writer, 3); /* No frame is held back. */
    put_number(writer, format->min_block_log2 - 3);
    put_number(writer, format->max_block_log2 - format->min_block_log2);
    put_number(writer, 0); /* Transforms of 4 pixels, up to the largest. */
    put_number(writer, min_int(format->max_block_log2, MAX_TRANSFORM_LOG2) - 2);
    put_zero_numbers(writer, 2); /* They split only where they must. */
    put_bits(writer, 4, 0);      /* From here on, every tool is off. */
    put_zero_numbers(writer, 1);
    put_bits(writer, 5, 0);
    put_stop_bit(writer);
}

/* Every flag and number is 0, so the quantiser is 26. */
static void put_picture_parameters(struct blank_writer *writer)
{
    begin_unit(writer, HEVC_PPS);
    put_zero_numbers(writer, 2);
    put_bits(writer, 7, 0);
    put_zero_numbers(writer, 3);
    put_bits(writer, 3, 0);
    put_zero_numbers(writer, 2);
    put_bits(writer, 10, 0);
    put_zero_numbers(writer, 1);
    put_bits(writer, 2, 0);
    put_stop_bit(writer);
}

static void put_settled_bit(struct blank_writer *writer, int bit)
{
    if (writer->has_begun)
        put_bit(writer, bit);
    writer->has_begun = true;
    for (; writer->outstanding; writer->outstanding--)
        put_bit(writer, !bit);
}

/* Sends the top bit of `low`, unless a carry may still change it, and doubles the rest. */
static void shift_low(struct blank_writer *writer)
{
    if (writer->low >= 256 && writer->low < 512) {
        writer->outstanding++;
        writer->low -= 256;
    } else {
        put_settled_bit(writer, writer->low >> 9);
        writer->low &= 511;
    }
    writer->low *= 2;
}

static void renormalize(struct blank_writer *writer)
{
    for (; writer->range < 256; writer->range *= 2)
        shift_low(writer);
}

static void put_bin(struct blank_writer *writer, enum bin_kind kind, int bin)
{
    struct bin_context *context = &writer->contexts[kind];
    int unlikely_range = unlikely_ranges[context->state][writer->range >> 6 & 3];
    writer->range -= unlikely_range;
    if (bin == context->likely) {
        context->state += context->state < LAST_STATE;
    } else {
        writer->low += writer->range;
        writer->range = unlikely_range;
        context->likely ^= !context->state;
        context->state = states_after_unlikely[context->state];
    }
    renormalize(writer);
}

static void put_end_of_slice(struct blank_writer *writer, bool is_end)
{
    writer->range -= 2;
    if (is_end) {
        writer->low += writer->range;
        writer->range = 2;
    }
    renormalize(writer);
    if (!is_end)
        return;
    put_settled_bit(writer, writer->low >> 9);
    put_bit(writer, writer->low >> 8 & 1);
    put_stop_bit(writer);
}

static void put_block(struct blank_writer *writer, int size_log2)
{
    if (size_log2 > writer->format->min_block_log2)
        put_bin(writer, SPLIT, 0);
    else
        put_bin(writer, WHOLE, 1);
    put_bin(writer, LIKELY_MODE, 1);
    shift_low(writer); /* A 0 without a context, for the first of those modes. */
    put_bin(writer, CHROMA_MODE, 0);
    put_bin(writer, CHROMA_CODED, 0);
    put_bin(writer, CHROMA_CODED, 0);
    if (size_log2 <= MAX_TRANSFORM_LOG2)
        put_bin(writer, LUMA_CODED, 0);
    for (int i = 0; size_log2 > MAX_TRANSFORM_LOG2 && i < 4; i++)
        put_bin(writer, QUARTER_CODED, 0);
}

/* A block that crosses the picture's edge is split without a word. */
static void put_tree(struct blank_writer *writer, int x, int y, int size_log2)
{
    int width = writer->format->width, height = writer->format->height, size = 1 << size_log2;
    if (x + size <= width && y + size <= height)
        put_block(writer, size_log2);
    else if (x < width && y < height)
        for (int i = 0; i < 4; i++)
            put_tree(writer, x + i % 2 * size / 2, y + i / 2 * size / 2, size_log2 - 1);
}

static void put_slice(struct blank_writer *writer)
{
    const struct hevc_format *format = writer->format;
    begin_unit(writer, HEVC_IDR);
    put_bits(writer, 2, 2); /* The picture's first. */
    put_number(writer, 0);  /* The id of its parameters. */
    put_number(writer, SLICE_TYPE_I);
    put_number(writer, 0); /* Their quantiser. */
    put_stop_bit(writer);
    int size = 1 << format->max_block_log2;
    for (int y = 0; y < format->height; y += size) {
        for (int x = 0; x < format->width; x += size) {
            put_tree(writer, x, y, format->max_block_log2);
            put_end_of_slice(writer, x + size >= format->width && y + size >= format->height);
        }
    }
}

struct buffer *hevc_blank_new(const struct hevc_format *format, struct buffer_pool *pool,
                              struct error *err)
{
    /* A block takes under a byte once the contexts have settled, and has 64 pixels or more. */
    size_t blocks = (size_t)format->width * (size_t)format->height / 64;
    struct buffer *stream = buffer_new(pool, HEADER_BYTES + blocks, err);
    if (!stream)
        return NULL;
    struct blank_writer writer = {
        format,
        stream->data,
        .range = 510,
        /* As an intra slice with that quantiser begins. */
        .contexts = {[SPLIT] = {0, 0},
                     [WHOLE] = {0, 1},
                     [LIKELY_MODE] = {0, 1},
                     [CHROMA_MODE] = {8, 0},
                     [CHROMA_CODED] = {0, 0},
                     [LUMA_CODED] = {15, 1},
                     [QUARTER_CODED] = {15, 1}},
    };
    put_video_parameters(&writer);
    put_sequence_parameters(&writer);
    put_picture_parameters(&writer);
    put_slice(&writer);
    stream->size = (size_t)(writer.at - stream->data);
    return stream;
}
