/* Dabs as clients and brushes describe them, turned into the kernel's table. */
#pragma once

#include "compute/paint/layer.h"
#include "kernels/maths/dabs.h"

#define MAX_DAB_RADIUS 1000
#define MAX_TEXTURE_STRENGTH 10

enum paint_mode { PAINT_NORMAL, PAINT_LOCKED, PAINT_ISOLATE };

/* By enum paint_mode; NULL ends the list. */
extern const char *const paint_mode_names[];

/* How a dab's weight is spent; each 0 to 1. */
struct dab_effect {
    double erase, lock_alpha, colorize;
};

/* All finite, and within the ranges of the `dabs` operation, but for the position. */
struct dab_spec {
    double x, y, radius, opacity, hardness, aspect, angle;
    struct color color;
    struct dab_effect effect;
    double ceiling; /* Of an isolated layer's alpha. */
    bool crisp;     /* In place of `hardness`: solid, with an edge one pixel wide. */
};

/* What all the dabs of a list have in common. */
struct dab_style {
    enum paint_mode paint;
    struct dab_effect layer_effect; /* When isolating, it stands for that of each dab. */
    struct shape tip;               /* Of the largest reduction; without a tip, zero. */
    float grain;                    /* The texture's strength; 0 without one. */
};

/* Set the first three fields and zero the rest. Free it with dab_list_free(). */
struct dab_list {
    struct plan *plan; /* It is charged for the table, and told of the damage. */
    struct rect canvas;
    struct dab_style style;

    struct buffer *table;
    size_t room; /* In the table, as charged. */
    int count;
    struct rect area; /* Holds all that they cover. */
    double work;      /* In pixels of round dabs. */
};

/* Leaves out a dab that paints nothing on the canvas. */
bool dab_list_add(struct dab_list *list, const struct dab_spec *spec, struct error *err);

/* Sorts a list that is not empty into bins, which completes the table. Clear it before adding. */
bool dab_list_finish(struct dab_list *list, struct dabs_args *args, struct error *err);

void dab_list_clear(struct dab_list *list);
void dab_list_free(struct dab_list *list);

/* The round dab of that description, wherever it lies. */
struct dab dab_of_spec(const struct dab_spec *spec);

struct medium medium_of_style(const struct dab_style *style);

/* Paints the list on the current picture and empties it. `tip` and `texture` may be NULL. */
bool plan_dabs(struct plan *plan, struct dab_list *list, struct source *tip,
               const struct step *texture, struct error *err);

/* Adds `count` dabs of that size, kind of tip and place. */
void forecast_dabs(struct forecast *forecast, double count, double x, double y, double radius,
                   int tip);

bool fail_too_many_dabs(const struct plan *plan, struct error *err);
