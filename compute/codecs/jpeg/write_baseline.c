/*
 * Three passes over the restart intervals, each shared among threads. The first turns pixels into
 * tokens, and counts their symbols. With the tables that those call for, the second turns tokens
 * into bits. The third puts those in their place in the file.
 */
#include "compute/codecs/jpeg/write_baseline.h"

#include <stdlib.h>

#include "compute/base/parallel.h"
#include "compute/codecs/jpeg/preamble.h"
#include "compute/codecs/support.h"
#include "kernels/cpu/jpeg_transform.h"

/* A token is 256 times its table plus its symbol, and above those the bits of its value. */
#define TOKEN_SYMBOLS (JPEG_CODE_TABLES * 256)
#define TOKEN_BYTES 3
#define END_OF_BLOCK 0x00
#define SIXTEEN_ZEROS 0xf0
/* Tokens and bits are stored in whole words, which may reach this far past their end. */
#define OVERRUN 8

struct interval {
    struct buffer *tokens, *bits; /* The second replaces the first. */
    uint32_t weights[TOKEN_SYMBOLS];
    size_t offset, size; /* In the file, with stuffing and the marker that ends it. */
};

/* A symbol's code, with room below it for the value's bits. */
struct code {
    uint32_t bits, length;
};

struct writing {
    struct buffer_pool *pool;
    jpeg_transformer *transform;
    struct view picture;
    struct jpeg_preamble preamble;
    struct code codes[TOKEN_SYMBOLS];
    struct interval *intervals;
    struct buffer *file;
};

static inline uint8_t *put_token(uint8_t *to, uint32_t *weights, uint32_t symbol, int value)
{
    uint32_t size = jpeg_value_size(value);
    uint32_t token = jpeg_value_bits(value, size) * TOKEN_SYMBOLS + symbol + size;
    weights[symbol + size]++;
    memcpy(to, &token, sizeof token);
    return to + TOKEN_BYTES;
}

/* At most 64 tokens. *dc is the component's last DC value. */
static inline uint8_t *tokenize_block(uint8_t *to, uint32_t *weights,
                                      const struct jpeg_lanes *block, int lane, bool is_chroma,
                                      int *dc)
{
    to = put_token(to, weights, 256 * (uint32_t)jpeg_code_table_of(is_chroma, false),
                   block->values[0][lane] - *dc);
    *dc = block->values[0][lane];
    uint32_t table = 256 * (uint32_t)jpeg_code_table_of(is_chroma, true);
    uint64_t rest = (uint64_t)block->nonzero[1][lane] << 32 | (block->nonzero[0][lane] & ~1u);
    int next = 1;
    for (; rest; rest &= rest - 1) {
        int index = __builtin_ctzll(rest), zeros = index - next;
        for (; zeros >= 16; zeros -= 16)
            to = put_token(to, weights, table + SIXTEEN_ZEROS, 0);
        to = put_token(to, weights, table + 16 * (uint32_t)zeros,
                       block->values[jpeg_zigzag(index)][lane]);
        next = index + 1;
    }
    return next < 64 ? put_token(to, weights, table + END_OF_BLOCK, 0) : to;
}

static size_t most_token_bytes(struct jpeg_grid grid, int mcus)
{
    return (size_t)mcus * (size_t)grid.mcu_blocks * 64 * TOKEN_BYTES + OVERRUN;
}

static bool tokenize(void *context, int index, int thread, struct error *err)
{
    const struct writing *writing = context;
    const struct jpeg_preamble *preamble = &writing->preamble;
    struct jpeg_grid grid = preamble->grid;
    struct interval *interval = &writing->intervals[index];
    int first = index * preamble->interval;
    int mcus = min_int(preamble->interval, grid.mcu_count - first), dcs[3] = {0};
    /* A photo at a usual quality takes less than a quarter of the most. */
    size_t most = most_token_bytes(grid, mcus);
    interval->tokens = buffer_new(writing->pool, most / 4, err);
    if (!interval->tokens)
        return false;
    interval->tokens->size = 0;
    for (int done = 0; done < mcus; done += JPEG_LANES) {
        int lanes = min_int(JPEG_LANES, mcus - done);
        if (interval->tokens->size + most_token_bytes(grid, lanes) > interval->tokens->capacity &&
            !buffer_reserve(&interval->tokens, most, err))
            return false;
        struct jpeg_lanes blocks[JPEG_MCU_BLOCKS];
        writing->transform(writing->picture, grid, first + done, preamble->quantizers, blocks);
        uint8_t *to = interval->tokens->data + interval->tokens->size;
        for (int lane = 0; lane < lanes; lane++) {
            for (int place = 0; place < grid.mcu_blocks; place++) {
                int component = jpeg_component_at(grid, place);
                to = tokenize_block(to, interval->weights, &blocks[place], lane, component > 0,
                                    &dcs[component]);
            }
        }
        interval->tokens->size = (size_t)(to - interval->tokens->data);
    }
    return true;
}

/* Their sum must fit 32 bits. It is scaled only for pictures far larger than a device takes. */
static void add_up_weights(const struct writing *writing, int table, uint32_t weights[256])
{
    uint64_t sums[256] = {0}, total = 0;
    for (int i = 0; i < writing->preamble.intervals; i++)
        for (int symbol = 0; symbol < 256; symbol++)
            sums[symbol] += writing->intervals[i].weights[256 * table + symbol];
    for (int symbol = 0; symbol < 256; symbol++)
        total += sums[symbol];
    uint64_t divisor = total / INT32_MAX + 1;
    for (int symbol = 0; symbol < 256; symbol++)
        weights[symbol] = (uint32_t)((sums[symbol] + divisor - 1) / divisor);
}

static void make_table(struct writing *writing, int index)
{
    struct jpeg_code_table *table = &writing->preamble.tables[index];
    struct jpeg_code_tree tree;
    uint32_t weights[256];
    int used = 0;
    add_up_weights(writing, index, weights);
    for (int symbol = 0; symbol < 256; symbol++) {
        if (!weights[symbol])
            continue;
        int rank = jpeg_symbol_rank(weights, symbol);
        tree.leaves[rank] = weights[symbol];
        table->symbols[rank] = (uint8_t)symbol;
        used++;
    }
    jpeg_choose_lengths(&tree, used);
    for (int i = 0; i < JPEG_LONGEST_CODE; i++)
        table->counts[i] = (uint8_t)tree.counts[i + 1];
    for (int rank = 0; rank < used; rank++) {
        uint32_t entry = jpeg_code_at(&tree, rank), size = table->symbols[rank] % 16;
        writing->codes[256 * index + table->symbols[rank]] =
            (struct code){entry >> JPEG_CODE_SHIFT << size, entry % (1 << JPEG_CODE_SHIFT) + size};
    }
}

/* The last byte is filled with ones. */
static void write_bits(const struct code *codes, struct bytes tokens, uint8_t *to)
{
    uint64_t pending = 0;
    uint32_t used = 0;
    for (size_t at = 0; at < tokens.size; at += TOKEN_BYTES) {
        uint32_t token;
        memcpy(&token, tokens.data + at, sizeof token);
        token &= (1u << 8 * TOKEN_BYTES) - 1;
        struct code code = codes[token % TOKEN_SYMBOLS];
        pending = pending << code.length | (code.bits | token / TOKEN_SYMBOLS);
        used += code.length;
        uint64_t word = __builtin_bswap64(pending << (64 - used));
        memcpy(to, &word, sizeof word);
        to += used / 8;
        used %= 8;
    }
    if (used)
        *to |= 0xff >> used;
}

static bool code_tokens(void *context, int index, int thread, struct error *err)
{
    const struct writing *writing = context;
    struct interval *interval = &writing->intervals[index];
    size_t bits = 0;
    for (int symbol = 0; symbol < TOKEN_SYMBOLS; symbol++)
        bits += (size_t)interval->weights[symbol] * writing->codes[symbol].length;
    size_t size = (bits + 7) / 8;
    interval->bits = buffer_new(writing->pool, size + OVERRUN, err);
    if (!interval->bits)
        return false;
    interval->bits->size = size;
    write_bits(writing->codes, buffer_bytes(interval->tokens), interval->bits->data);
    buffer_release(interval->tokens);
    interval->tokens = NULL;

    uint32_t stuffing = 0;
    for (size_t i = 0; i < size; i++)
        stuffing += interval->bits->data[i] == 0xff;
    interval->size = size + stuffing + 2;
    return true;
}

static bool place_bits(void *context, int index, int thread, struct error *err)
{
    const struct writing *writing = context;
    const struct interval *interval = &writing->intervals[index];
    uint8_t *to = writing->file->data + interval->offset;
    struct bytes rest = {interval->bits->data, interval->bits->size};
    for (const uint8_t *ones; (ones = memchr(rest.data, 0xff, rest.size));) {
        size_t length = (size_t)(ones + 1 - rest.data);
        to = store_bytes(to, (struct bytes){rest.data, length});
        *to++ = 0;
        rest = bytes_from(rest, length);
    }
    bool is_last = index + 1 == writing->preamble.intervals;
    store_be16(store_bytes(to, rest),
               0xff00 | (uint32_t)(is_last ? JPEG_END_OF_IMAGE : JPEG_FIRST_RESTART + index % 8));
    return true;
}

static bool write_file(const struct codec_env *env, struct writing *writing, struct error *err)
{
    int count = writing->preamble.intervals;
    if (!parallel_for(env->threads, count, tokenize, writing, env->deadline, err))
        return false;
    for (int i = 0; i < jpeg_code_table_count(writing->preamble.shape.channels); i++)
        make_table(writing, i);
    if (!parallel_for(env->threads, count, code_tokens, writing, env->deadline, err))
        return false;
    size_t size = jpeg_preamble_size(&writing->preamble);
    for (int i = 0; i < count; i++) {
        writing->intervals[i].offset = size;
        size += writing->intervals[i].size;
    }
    writing->file = buffer_new(env->pool, size, err);
    if (!writing->file)
        return false;
    jpeg_preamble_write(&writing->preamble, writing->file->data);
    return parallel_for(env->threads, count, place_bits, writing, env->deadline, err);
}

bool jpeg_write_baseline(const struct codec_env *env, enum isa isa, const struct image *image,
                         const struct encode_options *options, struct file *file, struct error *err)
{
    static jpeg_transformer *const tiers[ISA_COUNT] = {CPU_TIERS(jpeg_transform)};
    struct writing writing = {
        env->pool, tiers[isa], {image->pixels, {image->shape, .stride = (i32)image->stride}}};
    jpeg_preamble_init(&writing.preamble, image->shape, options);
    writing.intervals = calloc((size_t)writing.preamble.intervals, sizeof(struct interval));
    if (!writing.intervals)
        return fail_no_memory(err);
    bool ok = write_file(env, &writing, err);
    for (int i = 0; i < writing.preamble.intervals; i++) {
        buffer_release(writing.intervals[i].tokens);
        buffer_release(writing.intervals[i].bits);
    }
    free(writing.intervals);
    return keep_file_if(ok, writing.file, file);
}

struct encode_cost jpeg_baseline_cost(struct shape shape, const struct encode_options *options)
{
    /* Noise at quality 100 has a token for every sample, and then a byte of bits. */
    double samples = 64.0 * jpeg_block_count(jpeg_written_grid(shape, options));
    return (struct encode_cost){2e-9 * samples, (size_t)(samples * (TOKEN_BYTES + 1.25))};
}
