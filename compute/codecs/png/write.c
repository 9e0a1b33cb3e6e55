/*
 * The picture is cut into bands whose size depends on its shape alone. Any thread filters and
 * deflates a band into an IDAT chunk; a band ends on a byte, so the chunks form one zlib stream.
 */
#include "compute/codecs/png/write.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include "compute/base/parallel.h"
#include "compute/codecs/png/format.h"
#include "compute/codecs/support.h"
#include "kernels/isa.h"

#define BAND_BYTES (256 * KIB) /* Filtered and deflated, a band stays in the L2 cache. */
#define FLAT_RATIO 6           /* A band that shrinks this much is no photo. */
#define BLANK_RATIO 40         /* One that shrinks this much has no text either. */
#define ZLIB_HEADER "\x78\x01"
#define ADLER_MODULUS 65521

struct band {
    size_t filtered_size, chunk_size;
    uint32_t adler;
};

/* One thread's memory. */
struct scratch {
    struct isal_zstream stream;
    _Alignas(64) uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
    uint8_t filtered[]; /* A band, then room to deflate it a second way. */
};

struct writing {
    const struct image *image;
    int band_rows, band_count;
    struct band *bands;
    uint8_t *slots, *scratch; /* A slot for each band's chunk; a struct scratch for each thread. */
    size_t slot_bytes, scratch_bytes;
};

static inline uint8_t distance(uint8_t a, uint8_t b)
{
    return (uint8_t)((a > b ? a : b) - (a < b ? a : b));
}

/*
 * Paeth's predictor in 8 bits, for full-width vectors. The corner can win only if it lies between
 * the other two, and its distance from the estimate is then the difference of theirs.
 */
static inline __attribute__((always_inline)) void
paeth_loop(uint8_t *restrict to, const uint8_t *row, const uint8_t *above, size_t size, size_t step)
{
    for (size_t i = step; i < size; i++) {
        uint8_t left = row[i - step], up = above[i], corner = above[i - step];
        uint8_t off_left = distance(up, corner), off_up = distance(left, corner);
        uint8_t off_corner = (left < corner) == (up < corner) ? 255 : distance(off_left, off_up);
        uint8_t nearer = off_left <= off_up ? left : up;
        uint8_t off_nearer = off_left <= off_up ? off_left : off_up;
        to[i] = (uint8_t)(row[i] - (off_nearer <= off_corner ? nearer : corner));
    }
}

#if defined(__x86_64__)
__attribute__((target("avx2")))
#endif
static void
paeth_wide(uint8_t *restrict to, const uint8_t *row, const uint8_t *above, size_t size, size_t step)
{
    paeth_loop(to, row, above, size, step);
}

static void filter_row(uint8_t *restrict to, const struct image *image, int y,
                       enum png_filter filter)
{
    size_t size = shape_row_bytes(image->shape), step = (size_t)pixel_bytes(image->shape);
    const uint8_t *row = image_at(image, 0, y);
    if (y == 0 && filter == FILTER_PAETH)
        filter = FILTER_SUB;
    *to++ = (uint8_t)filter;
    if (filter == FILTER_NONE) {
        memcpy(to, row, size);
    } else if (filter == FILTER_SUB) {
        memcpy(to, row, step);
        for (size_t i = step; i < size; i++)
            to[i] = (uint8_t)(row[i] - row[i - step]);
    } else {
        const uint8_t *above = row - image->stride;
        for (size_t i = 0; i < step; i++)
            to[i] = (uint8_t)(row[i] - above[i]);
        if (isa_detect() >= ISA_AVX2)
            paeth_wide(to, row, above, size, step);
        else
            paeth_loop(to, row, above, size, step);
    }
    /* Filters work byte by byte, so big-endian order can come after them. */
    if (image->shape.type == SAMPLE_U16)
        for (size_t i = 0; i < size; i += 2)
            store_be16(to + i, load_le16(to + i));
}

/* Deflate stores what it cannot shrink, at 5 bytes for 65,535. */
static size_t deflate_bound(size_t size)
{
    return size + size / 1024 + 512;
}

/* `to` has room for deflate_bound(). Returns the length, or 0 on failure. */
static size_t deflate(struct scratch *scratch, struct bytes from, bool last, uint8_t *to)
{
    struct isal_zstream *stream = &scratch->stream;
    /* ISA-L leaves part of it unset, and old bytes there change one stream in thousands. */
    memset(stream, 0, sizeof *stream);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = scratch->level_buffer;
    stream->level_buf_size = sizeof scratch->level_buffer;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = last;
    stream->next_in = (uint8_t *)from.data;
    stream->avail_in = (uint32_t)from.size;
    stream->next_out = to;
    stream->avail_out = (uint32_t)deflate_bound(from.size);
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

/* The checksum of two runs of bytes, from each one's own. */
static uint32_t join_adler(uint32_t first, uint32_t second, size_t second_size)
{
    uint64_t first_sum = (first & 0xffff) + ADLER_MODULUS - 1; /* Without the 1 it starts at. */
    uint64_t sum = (first_sum + (second & 0xffff)) % ADLER_MODULUS;
    uint64_t weighted = ((first >> 16) + (second >> 16) + first_sum * second_size) % ADLER_MODULUS;
    return (uint32_t)(weighted << 16 | sum);
}

/* Frames the data from `chunk + 8` to `end`, and returns the chunk's end. */
static uint8_t *close_chunk(uint8_t *chunk, const char type[static 4], uint8_t *end)
{
    size_t length = (size_t)(end - chunk) - 8;
    memcpy(store_be32(chunk, (uint32_t)length), type, 4);
    return store_be32(end, crc32_gzip_refl(0, chunk + 4, length + 4));
}

static struct bytes filter_band(const struct writing *writing, int index, enum png_filter filter,
                                uint8_t *to)
{
    const struct image *image = writing->image;
    int top = index * writing->band_rows;
    int rows = min_int(writing->band_rows, image->shape.height - top);
    size_t line = 1 + shape_row_bytes(image->shape);
    for (int i = 0; i < rows; i++)
        filter_row(to + (size_t)i * line, image, top + i, filter);
    return (struct bytes){to, (size_t)rows * line};
}

static bool encode_band(void *context, int index, int thread, struct error *err)
{
    const struct writing *writing = context;
    struct scratch *scratch =
        (struct scratch *)(writing->scratch + (size_t)thread * writing->scratch_bytes);
    uint8_t *chunk = writing->slots + (size_t)index * writing->slot_bytes;
    uint8_t *data = index == 0 ? store_bytes(chunk + 8, LITERAL(ZLIB_HEADER)) : chunk + 8;
    bool last = index == writing->band_count - 1;

    struct bytes filtered = filter_band(writing, index, FILTER_PAETH, scratch->filtered);
    size_t size = deflate(scratch, filtered, last, data);
    uint32_t adler = isal_adler32(1, filtered.data, filtered.size);
    /* Text repeats whole shapes, which deflate finds better unfiltered. */
    if (size < filtered.size / FLAT_RATIO && size > filtered.size / BLANK_RATIO) {
        uint8_t *other = scratch->filtered + filtered.size;
        filtered = filter_band(writing, index, FILTER_NONE, scratch->filtered);
        size_t other_size = deflate(scratch, filtered, last, other);
        if (other_size < size) {
            memcpy(data, other, other_size);
            size = other_size;
            adler = isal_adler32(1, filtered.data, filtered.size);
        }
    }
    if (size == 0)
        return fail(err, ERR_INTERNAL, "writing PNG: deflate failed");
    writing->bands[index] = (struct band){
        .filtered_size = filtered.size,
        .chunk_size = (size_t)(close_chunk(chunk, "IDAT", data + size) - chunk),
        .adler = adler,
    };
    return true;
}

static size_t head_bound(struct bytes profile)
{
    return 128 + deflate_bound(profile.size);
}

/* Everything before the pixels. Returns its end, or NULL on failure. */
static uint8_t *write_head(uint8_t *to, struct shape shape, struct bytes profile,
                           struct scratch *scratch)
{
    static const uint8_t color_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6};
    uint8_t *chunk = store_bytes(to, LITERAL(PNG_SIGNATURE));
    to = store_be32(store_be32(chunk + 8, (uint32_t)shape.width), (uint32_t)shape.height);
    *to++ = (uint8_t)(8 * sample_bytes(shape.type));
    *to++ = color_types[shape.channels];
    chunk = close_chunk(chunk, "IHDR", store_bytes(to, LITERAL("\0\0\0")));
    if (!profile.size)
        return chunk;

    to = store_bytes(chunk + 8, LITERAL("ICC profile\0\0" ZLIB_HEADER));
    size_t size = deflate(scratch, profile, true, to);
    if (size == 0)
        return NULL;
    to = store_be32(to + size, isal_adler32(1, profile.data, profile.size));
    return close_chunk(chunk, "iCCP", to);
}

/* Closes the gaps between the slots, ends the file, and returns its end. */
static uint8_t *join_bands(const struct writing *writing)
{
    uint8_t *to = writing->slots;
    uint32_t adler = 1;
    for (int i = 0; i < writing->band_count; i++) {
        struct band band = writing->bands[i];
        memmove(to, writing->slots + (size_t)i * writing->slot_bytes, band.chunk_size);
        to += band.chunk_size;
        adler = join_adler(adler, band.adler, band.filtered_size);
    }
    to = close_chunk(to, "IDAT", store_be32(to + 8, adler));
    return close_chunk(to, "IEND", to + 8);
}

static bool write_file(const struct codec_env *env, struct writing *writing, int threads,
                       struct bytes profile, struct buffer *out, struct error *err)
{
    writing->slots =
        write_head(out->data, writing->image->shape, profile, (struct scratch *)writing->scratch);
    if (!writing->slots)
        return fail(err, ERR_INTERNAL, "writing PNG: deflate failed on the profile");
    if (!parallel_for(threads, writing->band_count, encode_band, writing, env->deadline, err))
        return false;
    out->size = (size_t)(join_bands(writing) - out->data);
    return true;
}

bool png_file_encode(const struct codec_env *env, const struct image *image,
                     const struct encode_options *options, struct file *file, struct error *err)
{
    size_t line = 1 + shape_row_bytes(image->shape);
    struct writing writing = {.image = image};
    writing.band_rows = clamp_int((int)(BAND_BYTES / line), 1, image->shape.height);
    writing.band_count = divide_up(image->shape.height, writing.band_rows);
    size_t band_bytes = line * (size_t)writing.band_rows, count = (size_t)writing.band_count;
    writing.slot_bytes = PNG_CHUNK_FRAME + LITERAL(ZLIB_HEADER).size + deflate_bound(band_bytes);
    writing.scratch_bytes =
        round_up(sizeof(struct scratch) + band_bytes + deflate_bound(band_bytes), 64);
    int threads = count > 1 ? max_int(env->threads, 1) : 1;

    size_t all_scratch = (size_t)threads * writing.scratch_bytes;
    struct buffer *work = buffer_new(env->pool, all_scratch + count * sizeof(struct band), err);
    if (!work)
        return false;
    writing.scratch = work->data;
    writing.bands = (struct band *)(work->data + all_scratch);
    struct buffer *out =
        buffer_new(env->pool, head_bound(options->profile) + count * writing.slot_bytes + 64, err);
    bool ok = out && keep_file_if(write_file(env, &writing, threads, options->profile, out, err),
                                  out, file);
    buffer_release(work);
    return ok;
}
