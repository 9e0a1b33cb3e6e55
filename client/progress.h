/* What a batch has done so far, as a bar on a terminal. Any thread may call. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct progress {
    int total;
    double started_at;
    bool is_terminal; /* Standard error is one. */
    atomic_int written, skipped, failed;
};

void progress_begin(struct progress *progress, int total);

/* Only on a terminal. */
void progress_draw(const struct progress *progress);

/* A line on standard error, in place of the bar until that is drawn again. */
void progress_note(const struct progress *progress, const char *subject, const char *text);

/* Clears the bar, and prints the sums on standard output. */
void progress_end(const struct progress *progress, int ignored);
