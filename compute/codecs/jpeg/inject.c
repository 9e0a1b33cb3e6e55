/*
 * libjpeg is shown a progressive file with the same frame and one empty scan. It keeps such a
 * file's coefficients in virtual arrays, which it reaches through its memory manager's methods, and
 * those are ours. For a file with one scan it is shown a baseline file, and its method that decodes
 * an MCU is ours.
 */
#include "compute/codecs/jpeg/inject.h"

#include "compute/codecs/jpeg/read_baseline.h"
#include "kernels/maths/jpeg.h"

#include <jpegint.h>

#define MODEL_BYTES 64

/* libjpeg leaves this type to the memory manager. */
struct jvirt_barray_control {
    JBLOCKARRAY rows; /* One strip's. */
};

struct injection {
    struct jpeg_entropy *entropy;
    struct baseline_reader *baseline; /* NULL for a file with several scans. */
    struct jvirt_barray_control arrays[JPEG_MAX_COMPONENTS];
    int array_count;
    uint8_t places[64]; /* Of the coefficients, in a block of libjpeg's. */
    uint8_t model[MODEL_BYTES];
};

static uint8_t *store_segment_start(uint8_t *to, int code, int payload_size)
{
    return store_be16(store_be16(to, 0xff00u | (uint32_t)code), 2 + (uint32_t)payload_size);
}

/*
 * It has no Huffman tables. A baseline scan gets the standard ones, and a progressive one refines
 * DC, which takes none and changes nothing with bits of zero.
 */
static size_t write_model(uint8_t *model, const struct jpeg_script *script)
{
    int count = script->markers.components;
    bool is_baseline = script->markers.single_scan;
    uint8_t *to = store_be16(model, 0xff00 | MARKER_SOI);
    to = store_segment_start(to, is_baseline ? MARKER_SOF0 : MARKER_SOF2, 6 + 3 * count);
    *to++ = 8;
    to = store_be16(to, (uint32_t)script->markers.height);
    to = store_be16(to, (uint32_t)script->markers.width);
    *to++ = (uint8_t)count;
    for (int i = 0; i < count; i++) {
        *to++ = (uint8_t)i;
        *to++ = (uint8_t)(script->components[i].across << 4 | script->components[i].down);
        *to++ = (uint8_t)i;
    }
    to = store_segment_start(to, MARKER_SOS, 4 + 2 * count);
    *to++ = (uint8_t)count;
    for (int i = 0; i < count; i++)
        to = store_be16(to, (uint32_t)i << 8);
    to = store_bytes(to, is_baseline ? LITERAL("\0\x3f\0") : LITERAL("\0\0\x10"));
    return (size_t)(store_be16(to, 0xff00 | MARKER_EOI) - model);
}

static void ignore_message(j_common_ptr jpeg, int level)
{
}

/* libjpeg asks for the components' arrays in their order. */
static jvirt_barray_ptr request_array(j_common_ptr jpeg, int pool, boolean zeroed,
                                      JDIMENSION across, JDIMENSION down, JDIMENSION rows_at_once)
{
    struct injection *injection = jpeg->client_data;
    struct jvirt_barray_control *array = &injection->arrays[injection->array_count++];
    array->rows = jpeg->mem->alloc_barray(jpeg, pool, across, rows_at_once);
    return array;
}

static void write_blocks(const struct injection *injection, int first, int count, JBLOCKROW out)
{
    struct jpeg_strip strip = injection->entropy->strip;
    memset(out, 0, (size_t)count * sizeof *out);
    for (int i = 0; i < count; i++) {
        const int16_t *block = strip.blocks[first + i];
        out[i][0] = strip.dcs[first + i];
        for (uint64_t left = strip.nonzero[first + i]; left; left &= left - 1)
            out[i][injection->places[__builtin_ctzll(left)]] = block[__builtin_ctzll(left)];
    }
}

/* The empty scan writes. Output reads each strip once, a component at a time. */
static JBLOCKARRAY access_array(j_common_ptr jpeg, jvirt_barray_ptr array, JDIMENSION first_row,
                                JDIMENSION rows, boolean writable)
{
    if (writable)
        return array->rows;
    struct injection *injection = jpeg->client_data;
    struct jpeg_entropy *entropy = injection->entropy;
    struct jpeg_trap *trap = CONTAINER_OF(jpeg->err, struct jpeg_trap, manager);
    ptrdiff_t index = array - injection->arrays;
    if (index == 0 && !jpeg_entropy_read_strip(entropy, trap->err))
        longjmp(trap->escape, 1);
    int across = entropy->mcus_across * entropy->script.components[index].across;
    for (int row = 0; row < (int)rows; row++)
        write_blocks(injection, entropy->first_blocks[index] + row * across, across,
                     array->rows[row]);
    return array->rows;
}

static boolean decode_mcu(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    struct injection *injection = jpeg->client_data;
    if (baseline_read_mcu(injection->baseline, blocks))
        return TRUE;
    struct jpeg_trap *trap = CONTAINER_OF(jpeg->err, struct jpeg_trap, manager);
    (void)jpeg_fail_irregular(trap->err);
    longjmp(trap->escape, 1);
}

void jpeg_inject(j_decompress_ptr jpeg, struct jpeg_entropy *entropy, int eighths)
{
    const struct jpeg_script *script = &entropy->script;
    struct injection *injection =
        jpeg->mem->alloc_small((j_common_ptr)jpeg, JPOOL_PERMANENT, sizeof *injection);
    *injection = (struct injection){entropy};
    for (int k = 0; k < 64; k++)
        injection->places[k] = (uint8_t)jpeg_zigzag(k);
    jpeg->client_data = injection;
    jpeg->mem->request_virt_barray = request_array;
    jpeg->mem->access_virt_barray = access_array;
    jpeg->err->emit_message = ignore_message; /* They are all about the empty scan. */

    jpeg_mem_src(jpeg, injection->model, write_model(injection->model, script));
    jpeg_read_header(jpeg, TRUE);
    jpeg->do_block_smoothing = FALSE;
    if (script->markers.components > 1)
        jpeg->jpeg_color_space = script->markers.color == COLOR_RGB ? JCS_RGB : JCS_YCbCr;
    for (int i = 0; i < script->markers.components; i++) {
        JQUANT_TBL *table = jpeg->quant_tbl_ptrs[i] = jpeg_alloc_quant_table((j_common_ptr)jpeg);
        for (int k = 0; k < 64; k++)
            table->quantval[injection->places[k]] =
                (UINT16)jpeg_quantizer_step(&script->components[i], k);
    }
    jpeg_start_at_scale(jpeg, eighths);
    if (script->markers.single_scan) {
        injection->baseline =
            jpeg->mem->alloc_large((j_common_ptr)jpeg, JPOOL_IMAGE, sizeof *injection->baseline);
        baseline_reader_init(injection->baseline, entropy);
        jpeg->entropy->decode_mcu = decode_mcu;
    }
}
