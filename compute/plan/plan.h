/*
 * A plan is a chain turned into kernel steps. Building it touches no pixels and suits every
 * executor, up to the first operation that must see pixels: there it waits for a runner.
 */
#pragma once

#include "compute/base/arena.h"
#include "compute/base/clock.h"
#include "compute/base/quota.h"
#include "compute/plan/damage.h"
#include "compute/plan/findings.h"
#include "compute/plan/op.h"
#include "compute/plan/source.h"
#include "compute/plan/transform.h"
#include "kernels/kernel.h"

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
    /* From the upright input at its full size. Whatever moves the picture adds to it. */
    struct transform transform;
};

/* A mask, and the picture that stays where it is black. */
struct masking {
    const struct step *mask; /* NULL for none. */
    struct picture before;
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
    struct quota *quota; /* May be NULL. */
    int64_t max_pixels;
    int max_dabs;
    int threads;     /* At least 1. */
    int dabs_before; /* Of the chain that this one goes on from. */
    /* A borrowed source for an image name, or NULL with the error set. */
    struct source *(*find_image)(void *context, const char *name, struct error *err);
    void *context;
    bool in_place;                   /* The chain edits a stored image. */
    bool square_pixels;              /* Oblong pixels are made square before the chain. */
    bool all_bands;                  /* Every channel is data, and none is alpha. */
    bool reruns;                     /* The plan is run again, on each frame of an animation. */
    struct open_edit *open_edit;     /* What the previous edit or operation left, or NULL. */
    struct runner *runner;           /* NULL until an executor is chosen. */
    _Atomic uint64_t *planned_calls; /* Counts them; may be NULL. */
};

/*
 * What a reduction gathers in place of an image: `fixed_bytes` that start zeroed and begin with a
 * struct tally, and then as many items as that counts.
 */
struct tally_layout {
    const struct step *step; /* NULL if the plan has no reduction. */
    size_t fixed_bytes, item_bytes, most_items;
};

struct plan {
    struct plan_env env;
    struct arena arena; /* Steps, arguments and tables. */
    const struct step **steps;
    int step_count, step_capacity;
    size_t bytes, arena_bytes; /* Taken from the quota; the arena's share of that. */

    struct source *input;
    struct picture current; /* The chain's result so far. */
    bool answers_image;     /* False if the findings are the whole answer. */
    bool prefers_npy;       /* The result is data, which a picture format would clamp. */
    bool reads_no_pixels;   /* There is nothing to decode or run; only finish. */
    bool copies_pixels;     /* Its steps hold pixels of this input, so it suits no other frame. */
    bool at_input;          /* The operation being planned is the chain's first. */
    struct tally_layout tally;
    struct resolution resolution; /* Of the result so far. */
    bool has_file_values;         /* Likewise; see struct source. */

    struct rect changed;  /* Outside it, the result equals the input. */
    struct damage damage; /* The same in more detail, for an edit in place. */
    struct rect touched;  /* What the operation being planned changes; it starts as all. */
    bool notes_damage;    /* That operation adds to `damage` itself. */

    struct masking masking; /* Of the operation being planned, which may replace it. */

    struct chain rest;        /* The calls that wait for a runner. */
    struct forecast forecast; /* For all of those. */

    int dab_count;               /* So far, towards env.max_dabs. */
    struct open_edit *open_edit; /* A reference for the next edit; NULL closes a stroke. */

    /* Host work after the run; see plan_finish(). It changes `image` only if `finish_draws`. */
    bool (*finish)(const struct plan *plan, struct image *image, struct buffer *tally,
                   struct findings *findings, struct error *err);
    const void *finish_args;
    bool finish_draws;
    bool finds_too; /* It answers with findings beside the image. */
};

static inline struct shape plan_shape(const struct plan *plan)
{
    return plan->current.step->shape;
}

static inline void plan_add_transform(struct plan *plan, struct transform transform)
{
    plan->current.transform = transform_then(plan->current.transform, transform);
}

/* Zeroed memory that lasts as long as the plan. */
void *plan_alloc(struct plan *plan, size_t size, struct error *err);

/* Appends any step, and leaves plan->current alone. It copies the arguments but not the table. */
const struct step *plan_add_step(struct plan *plan, struct step step, struct error *err);

/* Likewise for a source, as its pixels lie. The plan keeps a reference. */
const struct step *plan_add_source(struct plan *plan, struct source *source, struct error *err);

/* Appends a step whose first input is the current picture. */
bool plan_apply(struct plan *plan, struct step step, struct error *err);

/* Counts memory that lasts as long as the plan against its quota, or gives some back early. */
bool plan_charge(struct plan *plan, size_t bytes, struct error *err);
void plan_refund(struct plan *plan, size_t bytes);

/* Turns what a run gave into the answer. `image` and `tally` stay the caller's. */
bool plan_finish(const struct plan *plan, struct image *image, struct buffer *tally,
                 struct findings *findings, struct error *err);

void plan_free(struct plan *plan);

/* Both accept NULL. */
struct open_edit *open_edit_retain(struct open_edit *edit);
void open_edit_release(struct open_edit *edit);
