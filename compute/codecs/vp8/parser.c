#include "compute/codecs/vp8/parser.h"

#include "compute/codecs/vp8/header.h"
#include "compute/codecs/vp8/settings.h"

#define MOST_COLUMNS 1024

/* The side of a macroblock that faces the next one, across or down. */
struct side {
    u8 modes[4];
    u8 has_levels[9]; /* Four blocks of luma, two each of U and V, and Y2. */
};

#define SIDE_Y2 8

struct parser {
    struct vp8_header header;
    /* The tokens' probabilities by place, not by band. One place more spares the loop a test. */
    u8 nodes[VP8_BLOCK_TYPES][17][3][16];
    struct side above[MOST_COLUMNS];
    struct vp8_read_macroblock *macroblock; /* The next. */
    i16 *first_level, *level;
};

INLINED int read_split_mode(struct bool_reader *reader, const u8 *nodes)
{
    if (!read_bool(reader, nodes[0]))
        return VP8_DC;
    if (!read_bool(reader, nodes[1]))
        return VP8_TM;
    if (!read_bool(reader, nodes[2]))
        return VP8_VE;
    if (!read_bool(reader, nodes[3]))
        return read_bool(reader, nodes[4]) ? VP8_RD + read_bit(reader, nodes[5]) : VP8_HE;
    if (!read_bool(reader, nodes[6]))
        return VP8_LD;
    return read_bool(reader, nodes[7]) ? VP8_HD + read_bit(reader, nodes[8]) : VP8_VL;
}

INLINED int read_luma_mode(struct bool_reader *reader)
{
    if (read_bool(reader, 156))
        return read_bit(reader, 128) ? VP8_TM : VP8_HE;
    return read_bit(reader, 163) ? VP8_VE : VP8_DC;
}

INLINED int read_chroma_mode(struct bool_reader *reader)
{
    if (!read_bool(reader, 142))
        return VP8_DC;
    if (!read_bool(reader, 114))
        return VP8_VE;
    return read_bit(reader, 183) ? VP8_TM : VP8_HE;
}

/* The reverse of vp8_put_macroblock(). Returns whether tokens follow. */
INLINED bool read_modes(struct bool_reader *reader, const struct vp8_probabilities *all,
                        struct side *above, struct side *left, struct vp8_macroblock *own)
{
    if (all->has_segments) {
        int is_high = read_bit(reader, all->segment_nodes[0]);
        own->segment = (u8)(2 * is_high + read_bit(reader, all->segment_nodes[1 + is_high]));
    }
    bool is_skipped = all->has_skips && read_bool(reader, all->skip_node);
    own->is_split = !read_bool(reader, 145);
    if (own->is_split) {
        for (int i = 0; i < VP8_LUMA_BLOCKS; i++) {
            u8 *upper = &above->modes[i % 4], *before = &left->modes[i / 4];
            own->modes[i] = *upper = *before =
                (u8)read_split_mode(reader, all->split_nodes[*upper][*before]);
        }
    } else {
        memset(own->modes, read_luma_mode(reader), sizeof own->modes);
        memcpy(above->modes, own->modes, sizeof above->modes);
        memcpy(left->modes, own->modes, sizeof left->modes);
    }
    own->chroma_mode = (u8)read_chroma_mode(reader);
    return !is_skipped;
}

/* A magnitude from 2 on. */
INLINED int read_large(struct bool_reader *reader, const struct vp8_probabilities *all,
                       const u8 *nodes)
{
    if (!read_bool(reader, nodes[3]))
        return read_bool(reader, nodes[4]) ? 3 + read_bit(reader, nodes[5]) : 2;
    int range, extra = 0;
    if (read_bool(reader, nodes[6])) {
        int is_high = read_bit(reader, nodes[8]);
        range = 2 + 2 * is_high + read_bit(reader, nodes[9 + is_high]);
    } else {
        range = read_bit(reader, nodes[7]);
    }
    for (const u8 *probability = all->extra_bits[range]; *probability; probability++)
        extra = 2 * extra + read_bit(reader, *probability);
    return 3 + (2 << range) + extra;
}

/* Writes 16 levels, and returns how many of them the block has. */
INLINED int read_block(struct bool_reader *reader, const struct parser *parser, int type,
                       int neighbours, i16 *levels)
{
    int first = type == VP8_TYPE_AC, place = first;
    const u8(*by_size)[3][16] = &parser->nodes[type][first];
    const u8 *nodes = (*by_size)[neighbours];
    memset(levels, 0, 16 * sizeof *levels);
    while (place < 16 && read_bool(reader, nodes[0])) {
        for (; !read_bool(reader, nodes[1]); nodes = (*++by_size)[0])
            if (++place == 16)
                return place;
        int magnitude = 1;
        const u8 *next = (*++by_size)[1];
        if (read_bool(reader, nodes[2])) {
            magnitude = read_large(reader, &parser->header.probabilities, nodes);
            next = (*by_size)[2];
        }
        int sign = -read_bit(reader, 128);
        levels[place++] = (i16)((magnitude ^ sign) - sign);
        nodes = next;
    }
    return place > first ? place : 0;
}

/* Returns the place after its levels. */
INLINED i16 *read_tokens(struct bool_reader *reader, const struct parser *parser,
                         struct side *above, struct side *left, struct vp8_macroblock *own,
                         i16 *levels)
{
    /* For each turn, the places of its block in the sides above and to the left. */
    static const u8 columns[VP8_BLOCKS] = {8, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3,
                                           0, 1, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7};
    static const u8 rows[VP8_BLOCKS] = {8, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2,
                                        3, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
    int luma_type = own->is_split ? VP8_TYPE_SPLIT : VP8_TYPE_AC;
    for (int turn = own->is_split; turn < VP8_BLOCKS; turn++) {
        int type = !turn ? VP8_TYPE_Y2 : turn <= VP8_LUMA_BLOCKS ? luma_type : VP8_TYPE_CHROMA;
        u8 *upper = &above->has_levels[columns[turn]], *before = &left->has_levels[rows[turn]];
        int length = read_block(reader, parser, type, *upper + *before, levels);
        *upper = *before = length > 0;
        own->lengths[vp8_block_of_turn(turn)] = (u8)length;
        levels += length;
    }
    return levels;
}

/* False if a partition has run out. Copies of the readers can stay in registers. */
INLINED bool parse_row(struct parser *parser, int row)
{
    struct vp8_header *header = &parser->header;
    struct bool_reader *partition = &header->tokens[row % header->partition_count];
    struct side left = {0};
    for (int column = 0; column < header->frame.grid.columns; column++) {
        struct side *above = &parser->above[column];
        struct vp8_read_macroblock *own = parser->macroblock++;
        *own =
            (struct vp8_read_macroblock){.first_level = (u32)(parser->level - parser->first_level)};
        struct bool_reader reader = header->modes;
        bool has_tokens = read_modes(&reader, &header->probabilities, above, &left, &own->head);
        header->modes = reader;
        if (has_tokens) {
            reader = *partition;
            parser->level = read_tokens(&reader, parser, above, &left, &own->head, parser->level);
            *partition = reader;
        } else {
            size_t passed = own->head.is_split ? SIDE_Y2 : SIDE_Y2 + 1;
            memset(above->has_levels, 0, passed);
            memset(left.has_levels, 0, passed);
        }
    }
    return !header->modes.ran_out && !partition->ran_out;
}

#if defined(__x86_64__)
__attribute__((target("bmi,bmi2,lzcnt,movbe"))) static bool parse_row_bmi2(struct parser *parser,
                                                                           int row)
{
    return parse_row(parser, row);
}
#endif

static bool parse_any_row(struct parser *parser, int row)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2"))
        return parse_row_bmi2(parser, row);
#endif
    return parse_row(parser, row);
}

static bool fail_irregular(struct error *err)
{
    return fail(err, ERR_UNSUPPORTED_FORMAT, "the WebP's frame is irregular");
}

static bool fill(struct buffer *out, struct parser *parser, const struct deadline *deadline,
                 struct error *err)
{
    for (int type = 0; type < VP8_BLOCK_TYPES; type++)
        for (int place = 0; place < 16; place++)
            for (int size = 0; size < 3; size++)
                memcpy(parser->nodes[type][place][size],
                       parser->header.probabilities.nodes[vp8_context(type, place, size)],
                       VP8_TOKEN_NODES);
    struct vp8_read_frame *frame = (struct vp8_read_frame *)out->data;
    *frame = parser->header.frame;
    parser->macroblock = (struct vp8_read_macroblock *)(frame + 1);
    parser->level = parser->first_level =
        (i16 *)(parser->macroblock + vp8_macroblock_count(frame->grid));
    for (int row = 0; row < frame->grid.rows; row++)
        if (!deadline_check(deadline, err) || !(parse_any_row(parser, row) || fail_irregular(err)))
            return false;
    out->size = (size_t)((uint8_t *)parser->level - out->data);
    return true;
}

size_t vp8_parsed_bytes(struct shape shape)
{
    return sizeof(struct vp8_read_frame) +
           (size_t)vp8_macroblock_count(vp8_grid_of(shape)) *
               (sizeof(struct vp8_read_macroblock) + VP8_LEVELS * sizeof(i16));
}

struct buffer *vp8_parse(struct bytes data, struct shape shape, struct buffer_pool *pool,
                         const struct deadline *deadline, struct error *err)
{
    struct parser parser = {0};
    struct buffer *out = NULL;
    if (vp8_read_header(data, shape, &parser.header) || fail_irregular(err))
        out = buffer_new(pool, vp8_parsed_bytes(shape), err);
    if (out && !fill(out, &parser, deadline, err)) {
        buffer_release(out);
        out = NULL;
    }
    return out;
}
