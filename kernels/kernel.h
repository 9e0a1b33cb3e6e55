/*
 * A kernel as the host sees it: what it reads, what it costs, and how to start it on the CPU and
 * on a GPU. All of its functions are pure, and all but `cpu` look only at the task's rectangle,
 * layouts and (host) table.
 */
#pragma once

#include "kernels/gpu/launch.h"
#include "kernels/isa.h"

/*
 * Fills task->rect and writes nothing else. It may read up to 64 bytes past the end of a row.
 * `scratch` is aligned to 64 bytes.
 */
typedef void cpu_loop(const struct task *task, const void *args, void *scratch);

/* A loop that can take long over few pixels asks this now and then, and returns if it is false. */
struct checkpoint {
    bool (*goes_on)(struct checkpoint *self);
};

/* Nanoseconds for each output pixel: on one AVX2 core, and on an H100. Devices scale them. */
struct cost {
    double cpu, gpu;
};

struct kernel {
    const char *name;
    size_t args_size;
    /* The part of an input that task->rect is made from; it may be empty. NULL: the same part. */
    struct rect (*needs)(const struct task *task, const void *args, int input);
    bool slants; /* It reads slanted lines or spots, so what it needs is mostly margin. */
    struct cost (*cost)(const struct task *task, const void *args);
    /* Bytes of scratch for task->rect, or any rectangle inside it. NULL: none. */
    size_t (*scratch)(const struct task *task, const void *args);
    /*
     * If each pixel takes a list of items in turn: the longest such list in task->rect. A GPU takes
     * long lists in rounds, and `tally` then has a struct pixel for each pixel to keep between
     * them.
     */
    int (*depth)(const struct task *task, const void *args);
    /*
     * Whether a GPU gets the result by integers, or by floats only as an estimate that may be a few
     * last places off. It then needs neither correctly rounded division nor denormals. NULL: never.
     */
    bool (*is_integer)(const struct task *task, const void *args);
    cpu_loop *cpu[ISA_COUNT];
    struct gpu_grid (*gpu)(const struct task *task, const void *args);
};

/* Each file of kernels/cpu is compiled once for each tier, and names its loop TIERED(name). */
#define TIERED(name) TIERED_PASTE(name, CPU_TIER)
#define TIERED_PASTE(name, tier) TIERED_PASTE_NOW(name, tier)
#define TIERED_PASTE_NOW(name, tier) name##_##tier

#if defined(__x86_64__)
#define CPU_TIERS(name) name##_base, name##_avx2, name##_avx512
#else
#define CPU_TIERS(name) name##_base
#endif

/* The grid of an entry point whose threads find their work with thread_x() and thread_y(). */
struct gpu_grid gpu_grid_of_threads(enum gpu_entry entry, int across, int down);

/* The grid of one that uses group_tile(). */
struct gpu_grid gpu_grid_of_tiles(enum gpu_entry entry, struct rect rect, int width, int height);

/* Whether column x of a view starts at a multiple of `bytes`, as its rows do on a GPU. */
bool column_is_aligned(struct view view, int x, int bytes);

/* The task's rectangle grown by a margin, cut to the first input. It holds all that mirrors in. */
struct rect needs_margin(const struct task *task, int across, int down);

/* What moving a pixel's bytes costs on an H100, which is the least that a kernel takes there. */
double gpu_traffic_cost(double bytes);

bool always_integer(const struct task *task, const void *args);
