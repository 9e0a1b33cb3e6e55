/*
 * The picture is cut into bands whose size does not depend on the threads. Any thread filters and
 * deflates a band into an IDAT chunk; a band ends on a byte, so the chunks form one zlib stream.
 */
#include "compute/codecs/png/write.h"

#include "compute/base/parallel.h"
#include "compute/codecs/png/chunks.h"
#include "compute/codecs/png/deflate.h"
#include "compute/codecs/png/filter.h"
#include "compute/codecs/png/metadata.h"
#include "compute/codecs/png/samples.h"
#include "compute/codecs/support.h"

#define BAND_BYTES (256 * KIB)      /* Filtered and deflated, a band stays in the L2 cache. */
#define BEST_BAND_BYTES (128 * KIB) /* libdeflate cannot be stopped, and takes 40 ms over this. */
#define MAX_SLOW_THREADS 8          /* With libdeflate, which takes up to 10 MiB for each. */
#define FLAT_RATIO 6                /* A band that shrinks this much is no photo. */
#define BLANK_RATIO 40              /* One that shrinks this much has no text either. */
#define ZLIB_HEADER "\x78\x01"
#define ADLER_MODULUS 65521

/* A band's rows all have one enum png_filter, or each its own. */
enum { FILTER_EACH_ROW = FILTER_PAETH + 1 };

struct band {
    size_t filtered_size, chunk_size;
    uint32_t adler;
};

/* One thread's memory. */
struct scratch {
    struct deflater deflater;
    uint8_t filtered[]; /* A band, then room to deflate it a second way. */
};

struct writing {
    const struct image *image; /* The rows of the samples. */
    const struct deadline *deadline;
    enum deflate_effort effort;
    int band_rows, band_count, threads;
    struct band *bands;
    uint8_t *slots, *scratch; /* A slot for each band's chunk; a struct scratch for each thread. */
    size_t slot_bytes, scratch_bytes;
};

/* The sizes, for rows of that shape. */
static struct writing lay_out(struct shape shape, enum deflate_effort effort, int threads)
{
    size_t line = 1 + shape_row_bytes(shape);
    size_t wanted = effort == DEFLATE_BEST ? BEST_BAND_BYTES : BAND_BYTES;
    struct writing writing = {.effort = effort};
    writing.band_rows = clamp_int((int)(wanted / line), 1, shape.height);
    writing.band_count = divide_up(shape.height, writing.band_rows);
    size_t band_bytes = line * (size_t)writing.band_rows;
    writing.slot_bytes = PNG_CHUNK_FRAME + LITERAL(ZLIB_HEADER).size + deflate_bound(band_bytes);
    writing.scratch_bytes =
        round_up(sizeof(struct scratch) + band_bytes + deflate_bound(band_bytes), 64);
    if (effort != DEFLATE_FAST)
        threads = min_int(threads, MAX_SLOW_THREADS);
    writing.threads = clamp_int(threads, 1, writing.band_count);
    return writing;
}

static struct scratch *scratch_of(const struct writing *writing, int thread)
{
    return (struct scratch *)(writing->scratch + (size_t)thread * writing->scratch_bytes);
}

/* The checksum of two runs of bytes, from each one's own. */
static uint32_t join_adler(uint32_t first, uint32_t second, size_t second_size)
{
    uint64_t first_sum = (first & 0xffff) + ADLER_MODULUS - 1; /* Without the 1 it starts at. */
    uint64_t sum = (first_sum + (second & 0xffff)) % ADLER_MODULUS;
    uint64_t weighted = ((first >> 16) + (second >> 16) + first_sum * second_size) % ADLER_MODULUS;
    return (uint32_t)(weighted << 16 | sum);
}

static struct bytes filter_band(const struct writing *writing, int index, int filter, uint8_t *to)
{
    const struct image *image = writing->image;
    int top = index * writing->band_rows;
    int rows = min_int(writing->band_rows, image->shape.height - top);
    size_t line = 1 + shape_row_bytes(image->shape);
    for (int i = 0; i < rows; i++)
        if (filter == FILTER_EACH_ROW)
            png_filter_row_adaptively(to + (size_t)i * line, image, top + i);
        else
            png_filter_row(to + (size_t)i * line, image, top + i, (enum png_filter)filter);
    return (struct bytes){to, (size_t)rows * line};
}

/* Sets *best to the filter under which the band deflates best. */
static bool try_filters(const struct writing *writing, int index, struct scratch *scratch,
                        int *best, struct error *err)
{
    size_t least = SIZE_MAX;
    for (int filter = FILTER_NONE; filter <= FILTER_EACH_ROW; filter++) {
        struct bytes filtered = filter_band(writing, index, filter, scratch->filtered);
        size_t size = deflate_piece(&scratch->deflater, DEFLATE_NORMAL, filtered, true,
                                    scratch->filtered + filtered.size);
        if (size == 0)
            return fail_no_memory(err);
        if (size < least) {
            least = size;
            *best = filter;
        }
        if (!deadline_check(writing->deadline, err))
            return false;
    }
    return true;
}

static bool encode_band(void *context, int index, int thread, struct error *err)
{
    const struct writing *writing = context;
    struct scratch *scratch = scratch_of(writing, thread);
    uint8_t *chunk = writing->slots + (size_t)index * writing->slot_bytes;
    uint8_t *data = index == 0 ? store_bytes(chunk + 8, LITERAL(ZLIB_HEADER)) : chunk + 8;
    bool last = index == writing->band_count - 1, fast = writing->effort == DEFLATE_FAST;

    /* The normal effort is for indices and packed pixels, whose differences mean nothing. */
    int filter = fast ? FILTER_PAETH : FILTER_NONE;
    if (writing->effort == DEFLATE_BEST && !try_filters(writing, index, scratch, &filter, err))
        return false;
    struct bytes filtered = filter_band(writing, index, filter, scratch->filtered);
    size_t size = deflate_piece(&scratch->deflater, writing->effort, filtered, last, data);
    uint32_t adler = isal_adler32(1, filtered.data, filtered.size);
    /* Text repeats whole shapes, which deflate finds better unfiltered. */
    if (fast && size < filtered.size / FLAT_RATIO && size > filtered.size / BLANK_RATIO) {
        uint8_t *other = scratch->filtered + filtered.size;
        filtered = filter_band(writing, index, FILTER_NONE, scratch->filtered);
        size_t other_size = deflate_piece(&scratch->deflater, DEFLATE_FAST, filtered, last, other);
        if (other_size < size) {
            memcpy(data, other, other_size);
            size = other_size;
            adler = isal_adler32(1, filtered.data, filtered.size);
        }
    }
    if (size == 0)
        return fail_no_memory(err);
    writing->bands[index] = (struct band){
        .filtered_size = filtered.size,
        .chunk_size = (size_t)(png_close_chunk(chunk, "IDAT", data + size) - chunk),
        .adler = adler,
    };
    return true;
}

/* Of all the file but its bands. */
static size_t frame_bound(const struct encode_options *options)
{
    return 256 + 4 * MAX_COLORS + deflate_bound(options->profile.size) +
           png_metadata_bound(options);
}

/* These return the end of what they wrote. */
static uint8_t *write_header(uint8_t *to, struct shape shape, const struct png_samples *samples)
{
    uint8_t *chunk = store_bytes(to, LITERAL(PNG_SIGNATURE));
    to = store_be32(store_be32(chunk + 8, (uint32_t)shape.width), (uint32_t)shape.height);
    *to++ = (uint8_t)samples->bits;
    *to++ = (uint8_t)samples->color_type;
    return png_close_chunk(chunk, "IHDR", store_bytes(to, LITERAL("\0\0\0")));
}

/* NULL on failure. */
static uint8_t *write_profile(uint8_t *chunk, struct bytes profile, const struct writing *writing)
{
    if (!profile.size)
        return chunk;
    uint8_t *to = store_bytes(chunk + 8, LITERAL("ICC profile\0\0" ZLIB_HEADER));
    enum deflate_effort effort = profile.size > BEST_BAND_BYTES ? DEFLATE_FAST : writing->effort;
    size_t size = deflate_piece(&scratch_of(writing, 0)->deflater, effort, profile, true, to);
    if (size == 0)
        return NULL;
    to = store_be32(to + size, isal_adler32(1, profile.data, profile.size));
    return png_close_chunk(chunk, "iCCP", to);
}

static uint8_t *write_palette(uint8_t *chunk, const struct png_samples *samples)
{
    const struct palette *palette = &samples->palette;
    if (palette->count == 0)
        return chunk;
    for (int i = 0; i < 3 * palette->count; i++)
        chunk[8 + i] = (uint8_t)rgba_channel(palette->colors[i / 3], i % 3);
    chunk = png_close_chunk(chunk, "PLTE", chunk + 8 + 3 * palette->count);
    if (samples->alpha_count == 0)
        return chunk;
    for (int i = 0; i < samples->alpha_count; i++)
        chunk[8 + i] = (uint8_t)rgba_alpha(palette->colors[i]);
    return png_close_chunk(chunk, "tRNS", chunk + 8 + samples->alpha_count);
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
    to = png_close_chunk(to, "IDAT", store_be32(to + 8, adler));
    return png_close_chunk(to, "IEND", to + 8);
}

static bool write_file(struct writing *writing, struct shape shape,
                       const struct png_samples *samples, const struct encode_options *options,
                       struct buffer *out, struct error *err)
{
    uint8_t *end = png_write_metadata(write_header(out->data, shape, samples), options);
    end = write_profile(end, options->profile, writing);
    if (!end)
        return fail_no_memory(err);
    writing->slots = write_palette(end, samples);
    if (!parallel_for(writing->threads, writing->band_count, encode_band, writing,
                      writing->deadline, err))
        return false;
    out->size = (size_t)(join_bands(writing) - out->data);
    return true;
}

static enum deflate_effort effort_for(const struct encode_options *options, bool is_indexed)
{
    if (options->effort == EFFORT_MAX)
        return DEFLATE_BEST;
    return is_indexed ? DEFLATE_NORMAL : DEFLATE_FAST;
}

static bool encode_samples(const struct codec_env *env, struct shape shape,
                           const struct png_samples *samples, const struct encode_options *options,
                           struct file *file, struct error *err)
{
    enum deflate_effort effort = effort_for(options, samples->palette.count || samples->bits < 8);
    struct writing writing = lay_out(samples->rows.shape, effort, env->threads);
    size_t all_scratch = (size_t)writing.threads * writing.scratch_bytes;
    size_t count = (size_t)writing.band_count;
    struct buffer *work = buffer_new(env->pool, all_scratch + count * sizeof(struct band), err);
    if (!work)
        return false;
    writing.image = &samples->rows;
    writing.deadline = env->deadline;
    writing.scratch = work->data;
    writing.bands = (struct band *)(work->data + all_scratch);
    for (int i = 0; i < writing.threads; i++)
        deflater_init(&scratch_of(&writing, i)->deflater);

    struct buffer *out =
        buffer_new(env->pool, frame_bound(options) + count * writing.slot_bytes, err);
    bool ok =
        out && keep_file_if(write_file(&writing, shape, samples, options, out, err), out, file);
    for (int i = 0; i < writing.threads; i++)
        deflater_release(&scratch_of(&writing, i)->deflater);
    buffer_release(work);
    return ok;
}

bool png_file_encode(const struct codec_env *env, const struct image *image,
                     const struct encode_options *options, struct file *file, struct error *err)
{
    struct png_samples samples;
    if (!png_samples_of_image(env, image, options, &samples, err))
        return false;
    bool ok = encode_samples(env, image->shape, &samples, options, file, err);
    image_release(&samples.rows);
    return ok;
}

struct encode_cost png_encode_cost(struct shape shape, const struct encode_options *options)
{
    static const double byte_ns[] = {
        [DEFLATE_FAST] = 4, [DEFLATE_NORMAL] = 10, [DEFLATE_BEST] = 300};
    enum deflate_effort effort = effort_for(options, png_samples_may_shrink(shape, options));
    struct encode_cost cost = png_samples_cost(shape, options);
    size_t size = shape_bytes(shape);
    cost.seconds += 1e-9 * byte_ns[effort] * (double)size;
    cost.bytes += size + size / 5;
    if (effort != DEFLATE_FAST) {
        struct writing writing = lay_out(shape, effort, MAX_SLOW_THREADS);
        cost.bytes += (size_t)writing.threads * (writing.scratch_bytes + deflater_bytes(effort));
    }
    return cost;
}
