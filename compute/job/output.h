/* One output of one input: its plan, its run and its file. */
#pragma once

#include "compute/job/writing.h"

/* Set the first two, and zero the rest. */
struct output {
    struct work *work;
    int index; /* Among the request's outputs, and the result's. */

    struct plan plan;
    struct plan_estimate estimate;
    struct run_result ran;
    struct writing writing;
    bool is_done;
};

/* Plans the chain, as far as that goes without a runner, and the way into the output's format. */
bool output_plan(struct output *output, const struct plan_env *env, struct source *input,
                 struct chain chain, struct error *err);

/* Plans what waited for a runner. */
bool output_resume(struct output *output, struct runner *runner, struct error *err);

void output_add_needs(const struct output *output, const struct gpu_coders *coders,
                      struct needs *needs);

/* Makes the part `rect` of a finished plan's result. A device may also write or stack it. */
bool output_run(struct output *output, struct rect rect, struct executor *executor,
                struct error *err);

/* Completes the findings and the file in the work's result, and frees the rest; or adds a frame. */
bool output_encode(struct output *output, int threads, struct error *err);

void output_free(struct output *output);
