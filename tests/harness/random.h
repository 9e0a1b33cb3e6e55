/* A small seeded generator (SplitMix64), so that a seed names a run on any machine. */
#pragma once

#include "kernels/compat.h"

struct random {
    u64 state;
};

static inline u64 random_bits(struct random *random)
{
    u64 z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

/* 0 to count - 1. */
static inline int random_below(struct random *random, int count)
{
    return (int)(random_bits(random) % (u64)count);
}

static inline double random_between(struct random *random, double low, double high)
{
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}
