#include "kernels/cpu/span.h"

#include "kernels/cpu/vector.h"

enum transfer { LOAD, STORE, LOAD_LUMA };

/* `floats` is a span, or the lumas. Every argument after `count` is a constant where it runs. */
K_FN void transfer_as(void *restrict floats, u8 *restrict row, int count, enum transfer transfer,
                      int type, int channels)
{
    int i = 0;
#if VECTOR_BYTES
    /* Compilers make slow work of a stride of three bytes. */
    if (transfer != STORE && type == SAMPLE_U8 && channels == 3) {
        enum { STEP = VECTOR_BYTES / 4 };
        for (; i + STEP <= count; i += STEP) {
            u32 packed[STEP];
            vector_store(packed, vector_load_triples(row + 3 * i));
#pragma omp simd
            for (int j = 0; j < STEP; j++) {
                struct pixel pixel = make_pixel(level_to_unit(packed[j] & 0xff, type),
                                                level_to_unit(packed[j] >> 8 & 0xff, type),
                                                level_to_unit((i32)(packed[j] >> 16), type), 1.0f);
                if (transfer == LOAD)
                    span_set(floats, i + j, pixel);
                else
                    ((float *)floats)[i + j] = luma(pixel);
            }
        }
    }
#endif
    for (; i < count; i++) {
        if (transfer == LOAD)
            span_set(floats, i, load_pixel(row, i, type, channels));
        else if (transfer == STORE)
            store_pixel(row, i, type, channels, span_get(floats, i));
        else
            ((float *)floats)[i] = luma(load_pixel(row, i, type, channels));
    }
}

K_FN void transfer_by_channels(void *floats, u8 *row, int count, enum transfer transfer, int type,
                               int channels)
{
    if (channels == 1)
        transfer_as(floats, row, count, transfer, type, 1);
    else if (channels == 2)
        transfer_as(floats, row, count, transfer, type, 2);
    else if (channels == 3)
        transfer_as(floats, row, count, transfer, type, 3);
    else
        transfer_as(floats, row, count, transfer, type, 4);
}

K_FN void transfer_by_shape(void *floats, u8 *row, int count, enum transfer transfer,
                            struct shape shape)
{
    if (shape.type == SAMPLE_U8)
        transfer_by_channels(floats, row, count, transfer, SAMPLE_U8, shape.channels);
    else if (shape.type == SAMPLE_U16)
        transfer_by_channels(floats, row, count, transfer, SAMPLE_U16, shape.channels);
    else
        transfer_by_channels(floats, row, count, transfer, SAMPLE_F32, shape.channels);
}

void span_load(struct span *span, struct view view, int x, int y, int count)
{
    transfer_by_shape(span, view_at(view, x, y), count, LOAD, view.at.shape);
}

void span_store(const struct span *span, struct view view, int x, int y, int count)
{
    transfer_by_shape((struct span *)span, view_at(view, x, y), count, STORE, view.at.shape);
}

void load_luma(float *lumas, struct view view, int x, int y, int count)
{
    transfer_by_shape(lumas, view_at(view, x, y), count, LOAD_LUMA, view.at.shape);
}
