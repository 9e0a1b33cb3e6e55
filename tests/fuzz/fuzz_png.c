/* The fast path of reading PNG gives libpng's pixels, and takes no file that libpng refuses. */
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <png.h>
#include <stdio.h>

#include "compute/base/bytes.h"
#include "compute/codecs/png/format.h"
#include "tests/fuzz/decoding.h"

#define MAX_PIXELS (1 << 17) /* Enough for several bands. */

struct verdict {
    uint8_t *pixels;
    char refusal[256]; /* Empty if the pixels are whole. */
};

static void on_error(png_structp png, const char *message)
{
    struct verdict *verdict = png_get_error_ptr(png);
    snprintf(verdict->refusal, sizeof verdict->refusal, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
}

static void read_rows(png_structp png, png_infop info, struct shape shape, uint8_t *pixels)
{
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != shape_row_bytes(shape))
        png_error(png, "another shape");
    for (int i = 0; i < passes * shape.height; i++)
        png_read_row(png, pixels + (size_t)(i % shape.height) * shape_row_bytes(shape), NULL);
}

static void ask_libpng(struct bytes file, struct shape shape, struct verdict *verdict)
{
    FILE *stream = fmemopen((void *)file.data, file.size, "rb");
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, verdict, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    require(stream && info);
    png_init_io(png, stream);
    if (!setjmp(png_jmpbuf(png)))
        read_rows(png, info, shape, verdict->pixels);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(stream);
}

/* zlib refuses a Huffman code that leaves some bit patterns unused. ISA-L does once one occurs. */
static bool is_incomplete_code(const char *refusal)
{
    return strstr(refusal, "lengths set") || strstr(refusal, "distances set");
}

/* A chunk that passes the file's end, or a stream that has none, may still hold every pixel. */
static bool is_past_end(const char *refusal)
{
    return strstr(refusal, "Read Error") || strstr(refusal, "out of range") ||
           strstr(refusal, "too large") || strstr(refusal, "Not enough image data");
}

static void compare(struct bytes bytes)
{
    struct codec_env env = {buffer_pool_new(0), .threads = 1, .max_pixels = MAX_PIXELS};
    struct file file = {bytes};
    struct image_header header = {.codec = &codec_png};
    struct error err = {0};
    if (codec_png.read_header(&env, file, &header, &err)) {
        struct verdict verdict = {malloc(shape_bytes(header.shape))};
        ask_libpng(bytes, header.shape, &verdict);
        struct image image = {0};
        if (!codec_png.decode(&env, file, &header, 8, &image, &err))
            require(verdict.refusal[0]);
        else if (verdict.refusal[0])
            require(is_incomplete_code(verdict.refusal) || is_past_end(verdict.refusal));
        else
            require(memcmp(image.pixels, verdict.pixels, shape_bytes(image.shape)) == 0);
        image_release(&image);
        free(verdict.pixels);
    }
    image_header_release(&header);
    buffer_pool_free(env.pool);
}

/* Ends a zlib stream with the checksum of whatever it inflates to. */
static void mend_adler(uint8_t *stream, size_t size)
{
    static uint8_t inflated[9 * MAX_PIXELS];
    static struct inflate_state state;
    isal_inflate_init(&state);
    state.next_in = stream + 2;
    state.avail_in = (uint32_t)size - 2;
    state.next_out = inflated;
    state.avail_out = sizeof inflated;
    if (isal_inflate(&state) == ISAL_DECOMP_OK)
        store_be32(stream + size - 4, isal_adler32(1, inflated, state.total_out));
}

/* Without right checksums, hardly any mutation would get past them. */
static void mend_checksums(uint8_t *data, size_t size)
{
    struct bytes file = {data, size};
    bool stream_seen = false;
    for (size_t at = LITERAL(PNG_SIGNATURE).size; bytes_hold(file, at, PNG_CHUNK_FRAME);) {
        size_t length = load_be32(data + at), end = at + PNG_CHUNK_FRAME + length;
        if (end > size)
            break;
        bool is_data = bytes_match(file, at + 4, LITERAL("IDAT"));
        if (is_data && !stream_seen && length > 6 && !bytes_match(file, end + 4, LITERAL("IDAT")))
            mend_adler(data + at + PNG_CHUNK_HEAD, length);
        stream_seen |= is_data;
        store_be32(data + end - 4, crc32_gzip_refl(0, data + at + 4, length + 4));
        at = end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!codec_png.sniff((struct bytes){data, size}))
        return 0;
    compare((struct bytes){data, size});
    uint8_t *mended = memcpy(malloc(size), data, size);
    mend_checksums(mended, size);
    compare((struct bytes){mended, size});
    free(mended);
    return 0;
}
