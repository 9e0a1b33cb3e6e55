#include "compute/codecs/png/inflate.h"

#include <isa-l/crc.h>

#include "compute/codecs/png/format.h"
#include "compute/codecs/support.h"

#define FULL_WINDOW (32 * KIB)

static bool decline(struct error *err)
{
    return fail_damaged(err, "PNG", "its image data is irregular");
}

static bool at_data_chunk(const struct png_inflater *inflater)
{
    return bytes_match(inflater->rest, 4, LITERAL("IDAT"));
}

static bool enter_chunk(struct png_inflater *inflater)
{
    inflater->chunk_left = load_be32(inflater->rest.data);
    inflater->crc = crc32_gzip_refl(0, inflater->rest.data + 4, 4);
    inflater->rest = bytes_from(inflater->rest, PNG_CHUNK_HEAD);
    return bytes_hold(inflater->rest, inflater->chunk_left, 4);
}

static bool leave_chunk(struct png_inflater *inflater)
{
    uint32_t crc = load_be32(inflater->rest.data);
    inflater->rest = bytes_from(inflater->rest, 4);
    return crc == inflater->crc;
}

/* Refills the input, which stays empty after the last IDAT. False if a chunk is damaged. */
static bool gather(struct png_inflater *inflater)
{
    size_t size = 0;
    while (size < sizeof inflater->gathered && (inflater->chunk_left || at_data_chunk(inflater))) {
        if (!inflater->chunk_left && !enter_chunk(inflater))
            return false;
        size_t piece = min_size(inflater->chunk_left, sizeof inflater->gathered - size);
        memcpy(inflater->gathered + size, inflater->rest.data, piece);
        inflater->crc = crc32_gzip_refl(inflater->crc, inflater->gathered + size, piece);
        inflater->rest = bytes_from(inflater->rest, piece);
        inflater->chunk_left -= piece;
        size += piece;
        if (!inflater->chunk_left && !leave_chunk(inflater))
            return false;
    }
    inflater->state.next_in = inflater->gathered;
    inflater->state.avail_in = (uint32_t)size;
    return true;
}

/* ISA-L ignores the window that the header names, so none may be overstepped. */
static bool is_plain_zlib_header(const uint8_t *header, size_t inflated_size)
{
    size_t window = (size_t)256 << (header[0] >> 4);
    bool deflated = (header[0] & 15) == 8, has_dictionary = header[1] & 32;
    return deflated && !has_dictionary && load_be16(header) % 31 == 0 && window <= FULL_WINDOW &&
           window >= min_size(inflated_size, FULL_WINDOW);
}

bool png_inflate_start(struct png_inflater *inflater, struct bytes chunks, size_t size,
                       const struct deadline *deadline, struct error *err)
{
    struct inflate_state *state = &inflater->state;
    inflater->deadline = deadline;
    inflater->rest = chunks;
    inflater->chunk_left = 0;
    memset(state, 0, sizeof *state); /* ISA-L would leave another job's bytes in its tables. */
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB_NO_HDR_VER;
    if (!gather(inflater) || state->avail_in < 2 || !is_plain_zlib_header(state->next_in, size))
        return decline(err);
    state->next_in += 2;
    state->avail_in -= 2;
    return true;
}

/* Goes on until the output is full or the stream has ended. */
static bool fill(struct png_inflater *inflater, uint8_t *to, size_t size, struct error *err)
{
    struct inflate_state *state = &inflater->state;
    state->next_out = to;
    state->avail_out = (uint32_t)size;
    while (deadline_check(inflater->deadline, err)) {
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return decline(err);
        if (state->avail_out == 0 || state->block_state == ISAL_BLOCK_FINISH)
            return true;
        if (state->avail_in > 0 || !gather(inflater) || state->avail_in == 0)
            return decline(err);
    }
    return false;
}

bool png_inflate(struct png_inflater *inflater, uint8_t *to, size_t size, struct error *err)
{
    return fill(inflater, to, size, err) && (inflater->state.avail_out == 0 || decline(err));
}

bool png_inflate_finish(struct png_inflater *inflater, struct error *err)
{
    uint8_t surplus;
    return fill(inflater, &surplus, 1, err) &&
           ((inflater->state.avail_out == 1 && inflater->chunk_left == 0) || decline(err));
}
