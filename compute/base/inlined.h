#pragma once

/* For the parts of a hot loop, which are then compiled for the instruction set of their caller. */
#define INLINED static inline __attribute__((always_inline))
