/*
 * A plan is a chain turned into kernel steps. Building it touches no pixels and suits every
 * executor. Once built it never changes, so several attempts may run it at once.
 */
#pragma once

#include "compute/base/arena.h"
#include "compute/base/clock.h"
#include "compute/plan/findings.h"
#include "compute/plan/op.h"
#include "compute/plan/source.h"
#include "kernels/kernel.h"

struct codec;
struct runner;

/* One image of the plan: a source, or what a kernel makes of earlier steps. */
struct step {
    struct shape shape;
    struct source *source;
    const struct kernel *kernel;
    const struct step *inputs[TASK_INPUTS]; /* NULL where the kernel has none. */
    const void *args;
    struct bytes table;
    int index; /* Its place in the plan, after all its inputs. */
};

/* A step with the meaning of its samples. */
struct picture {
    const struct step *step;
    struct buffer *profile; /* Borrowed from a source; NULL for sRGB. */
};

/* What one edit of a stored image leaves for the next: an open stroke. It never changes. */
struct open_edit {
    atomic_int references;
    size_t bytes; /* That it keeps alive, for the store's budget. */
    void (*destroy)(struct open_edit *edit);
};

/* What planning may use. */
struct plan_env {
    struct buffer_pool *pool;
    const struct deadline *deadline;
    int64_t max_pixels;
    int max_dabs;
    /* A borrowed source for an image name, or NULL with the error set. */
    struct source *(*find_image)(void *context, const char *name, struct error *err);
    void *context;
    bool in_place;               /* The chain edits a stored image. */
    struct open_edit *open_edit; /* What the previous edit or operation left, or NULL. */
    /* NULL until an executor is chosen; see plan.needs_runner. */
    struct runner *runner;
};

struct plan {
    struct plan_env env;
    struct arena arena; /* Steps, arguments and tables. */
    const struct step **steps;
    int step_count, step_capacity;

    struct source *input;
    struct picture current; /* The chain's result so far. */
    bool answers_image;     /* False if the findings are the whole answer. */
    bool prefers_npy;       /* The result is data, which a picture format would clamp. */
    bool reads_no_pixels;   /* There is nothing to decode or run; only finish. */
    struct rect changed;    /* Outside it, the result equals the input. */
    struct rect touched;    /* What the operation being planned changes; it starts as all. */
    bool at_input;          /* The operation being planned is the request's first. */
    double reduction;       /* The input may be decoded up to this many times smaller; or 0. */

    /* The step that only fills the tally, and how many peaks that may gather. */
    const struct step *tally_step;
    size_t tally_peaks;

    /*
     * An operation must see pixels before it can go on. This plan is then only an estimate: build
     * it again with env.runner set, and run that. `extra` is what building will cost.
     */
    bool needs_runner;
    struct {
        double cpu_seconds, gpu_seconds;
        size_t bytes;
    } extra;

    int dab_count;               /* So far, towards env.max_dabs. */
    struct open_edit *open_edit; /* A reference for the next edit; NULL closes a stroke. */

    /* Host work after the run; see plan_finish(). It changes `image` only if `finish_draws`. */
    bool (*finish)(const struct plan *plan, struct image *image, struct buffer *tally,
                   struct findings *findings, struct error *err);
    const void *finish_args;
    bool finish_draws;
    bool finds_too; /* It answers with findings beside the image. */
};

/* What running a plan takes. */
struct plan_estimate {
    double cpu_seconds; /* On one AVX2 core. */
    double gpu_seconds; /* On an H100, without launches and copies. */
    int launches;
    size_t source_bytes, result_bytes; /* What crosses the bus, unless it is on the device. */
    size_t host_bytes;                 /* Working memory on the CPU, the result included. */
    size_t device_bytes;
};

/* Plans `chain` on the upright `input`. Free the plan whether or not this succeeds. */
bool plan_build(struct plan *plan, const struct plan_env *env, struct source *input,
                struct chain chain, struct error *err);

/* Appends the steps that make the result something `codec` can write. */
bool plan_fit_format(struct plan *plan, const struct codec *codec, struct color background,
                     struct error *err);

/* For the part `rect` of the result, with at most `threads` threads on the CPU. */
struct plan_estimate plan_estimate(const struct plan *plan, struct rect rect, int threads);

/* Turns what a run gave into the answer. `image` and `tally` stay the caller's. */
bool plan_finish(const struct plan *plan, struct image *image, struct buffer *tally,
                 struct findings *findings, struct error *err);

void plan_free(struct plan *plan);

/* Both accept NULL. */
struct open_edit *open_edit_retain(struct open_edit *edit);
void open_edit_release(struct open_edit *edit);
