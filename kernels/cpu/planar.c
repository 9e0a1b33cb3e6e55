#include "kernels/cpu/planar.h"

#include "kernels/cpu/vector.h"

/* Compilers make slow work of a stride of three bytes. Returns how many pixels it loaded. */
K_FN int load_rgb8(struct planar *restrict span, const u8 *restrict row, int count)
{
    int i = 0;
#if VECTOR_BYTES
    for (; i < count; i += VECTOR_BYTES / 4) {
        vector pixels = vector_load_triples(row + 3 * (ptrdiff_t)i), low_byte = V(set1_epi32)(0xff);
        float step = level_to_unit(1, SAMPLE_U8);
        V(store_ps)(span->r + i, V(cvtepi32_ps)(pixels & low_byte) * step);
        V(store_ps)(span->g + i, V(cvtepi32_ps)(V(srli_epi32)(pixels, 8) & low_byte) * step);
        V(store_ps)(span->b + i, V(cvtepi32_ps)(V(srli_epi32)(pixels, 16)) * step);
        V(store_ps)(span->a + i, V(set1_ps)(1.0f));
    }
#endif
    return i;
}

/* Every argument after `count` is a constant where this runs. */
K_FN void transfer_as(struct planar *restrict span, u8 *restrict row, int count, bool stores,
                      int type, int channels)
{
    int done = !stores && type == SAMPLE_U8 && channels == 3 ? load_rgb8(span, row, count) : 0;
    for (int i = done; i < count; i++) {
        if (stores)
            store_pixel(row, i, type, channels, planar_get(span, i));
        else
            planar_set(span, i, load_pixel(row, i, type, channels));
    }
}

K_FN void transfer(struct planar *span, u8 *row, int count, bool stores, struct shape shape)
{
    /* Unrolled, this gives each type and channel count a loop of its own. */
    UNROLL
    for (int kind = 0; kind < 12; kind++)
        if (shape.type == kind / 4 && shape.channels == kind % 4 + 1)
            transfer_as(span, row, count, stores, kind / 4, kind % 4 + 1);
}

void planar_load(struct planar *span, struct view view, int x, int y, int count)
{
    transfer(span, view_at(view, x, y), count, false, view.at.shape);
}

void planar_store(const struct planar *span, struct view view, int x, int y, int count)
{
    transfer((struct planar *)span, view_at(view, x, y), count, true, view.at.shape);
}
