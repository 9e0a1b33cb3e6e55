/* The CPU loops of the VP8 encoder, which compute/codecs/vp8 drives. */
#pragma once

#include "kernels/isa.h"
#include "kernels/maths/vp8_canvas.h"
#include "kernels/maths/vp8_tokens.h"
#include "kernels/task.h"

/* One picture on its way through the CPU loops. */
struct vp8_frame {
    struct vp8_grid grid;
    const struct vp8_plan *plan;
    u8 *planes; /* The search replaces the samples with the decoder's, before its loop filter. */
    struct vp8_macroblock *macroblocks;
    i16 *levels;
    u8 *canvases; /* One for each row. */
    u8 *bottoms;  /* A border for each column. */
};

struct vp8_loops {
    /* Fills the planes for a row of macroblocks. */
    void (*convert)(const struct vp8_frame *frame, struct view src, int row);
    /*
     * Chooses for those columns of a row, and adds them to the VP8_COUNTS counts. The columns
     * before them must be done, and those of the row above up to one past them.
     */
    void (*search)(const struct vp8_frame *frame, int row, struct range columns, bool may_skip,
                   u32 *counts);
    /* Codes a macroblock's tokens into zeroed cells. */
    void (*code)(const struct vp8_frame *frame, const struct vp8_probabilities *probabilities,
                 int column, int row, struct vp8_coder *coder, u32 *cells);
};

extern const struct vp8_loops vp8_loops_base, vp8_loops_avx2, vp8_loops_avx512;

static inline const struct vp8_loops *vp8_loops_for(enum isa isa)
{
#if defined(__x86_64__)
    if (isa != ISA_BASE)
        return isa == ISA_AVX2 ? &vp8_loops_avx2 : &vp8_loops_avx512;
#endif
    return &vp8_loops_base;
}
