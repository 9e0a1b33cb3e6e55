/*
 * The cluster with the largest squared error is split until there are enough, and k-means then
 * improves them. Opaque pixels have clusters of their own, so that they stay opaque.
 */
#include "compute/codecs/palette/quantize.h"

#include "compute/codecs/palette/histogram.h"

#define KMEANS_ROUNDS 6

/* A run of the histogram's cells. */
struct box {
    int start, end;
    color_point mean;
    int axis; /* Along which it varies most. */
    double error;
};

struct cluster {
    double weight, sums[4];
    const struct histogram_cell *heaviest;
};

struct quantizer {
    struct color_histogram histogram;
    struct box boxes[MAX_COLORS];
    struct cluster clusters[MAX_COLORS];
    struct point_set centres;
};

size_t quantize_working_bytes(struct shape shape)
{
    return sizeof(struct quantizer) + histogram_working_bytes(shape);
}

static void cluster_add(struct cluster *cluster, const struct histogram_cell *cell)
{
    cluster->weight += cell->weight;
    for (int c = 0; c < 4; c++)
        cluster->sums[c] += (double)cell->weight * cell->mean[c];
    if (!cluster->heaviest || cell->weight > cluster->heaviest->weight)
        cluster->heaviest = cell;
}

static color_point cluster_mean(const struct cluster *cluster)
{
    color_point mean = {0};
    for (int c = 0; c < 4; c++)
        mean[c] = (float)(cluster->sums[c] / cluster->weight);
    return mean;
}

static struct box box_of(const struct histogram_cell *cells, int start, int end)
{
    struct cluster cluster = {0};
    for (int i = start; i < end; i++)
        cluster_add(&cluster, &cells[i]);
    struct box box = {start, end, cluster_mean(&cluster)};
    color_point errors = {0};
    for (int i = start; i < end; i++)
        errors += (cells[i].mean - box.mean) * (cells[i].mean - box.mean) * cells[i].weight;
    for (int c = 0; c < 4; c++) {
        box.error += errors[c];
        box.axis = errors[c] > errors[box.axis] ? c : box.axis;
    }
    return box;
}

/* Puts the box's cells that lie below its mean first, or its opaque ones. Returns their end. */
static int partition(struct histogram_cell *cells, const struct box *box, bool by_opacity)
{
    int middle = box->start;
    for (int i = box->start; i < box->end; i++) {
        struct histogram_cell cell = cells[i];
        if (by_opacity ? cell.opaque : cell.mean[box->axis] < box->mean[box->axis]) {
            cells[i] = cells[middle];
            cells[middle++] = cell;
        }
    }
    return middle;
}

/* Returns the number of boxes. A single one may leave the translucent cells out. */
static int split_boxes(struct color_histogram *histogram, struct box *boxes, int limit)
{
    struct histogram_cell *cells = histogram->cells;
    int count = 0, opaque = partition(cells, &(struct box){0, histogram->count}, true);
    if (opaque > 0)
        boxes[count++] = box_of(cells, 0, opaque);
    if (opaque < histogram->count && count < limit)
        boxes[count++] = box_of(cells, opaque, histogram->count);
    while (count > 0 && count < limit) {
        struct box *worst = boxes;
        for (int i = 1; i < count; i++)
            worst = boxes[i].error > worst->error ? &boxes[i] : worst;
        if (worst->error == 0)
            break;
        int middle = partition(cells, worst, false);
        if (middle == worst->start || middle == worst->end) { /* Rounding hides its spread. */
            worst->error = 0;
            continue;
        }
        boxes[count++] = box_of(cells, middle, worst->end);
        *worst = box_of(cells, worst->start, middle);
    }
    return count;
}

/* Returns how many centres may move. The transparent one, if any, comes after them. */
static int place_centres(struct quantizer *self, int limit)
{
    struct color_histogram *histogram = &self->histogram;
    struct point_set *centres = &self->centres;
    int count = split_boxes(histogram, self->boxes, limit - histogram->has_transparent);
    for (int i = 0; i < count; i++) {
        struct box box = self->boxes[i];
        centres->points[i] = box.mean;
        centres->opaque[i] = histogram->cells[box.start].opaque;
    }
    if (histogram->has_transparent) {
        centres->points[count] = point_of_color(0);
        centres->opaque[count] = false;
    }
    centres->count = count + histogram->has_transparent;
    return count;
}

static void improve_centres(struct quantizer *self, int movable)
{
    struct point_set *centres = &self->centres;
    point_set_prepare(centres);
    memset(self->clusters, 0, sizeof self->clusters);
    for (int i = 0; i < self->histogram.count; i++) {
        const struct histogram_cell *cell = &self->histogram.cells[i];
        int nearest = point_set_nearest(centres, cell->mean, cell->opaque);
        if (cell->opaque == centres->opaque[nearest])
            cluster_add(&self->clusters[nearest], cell);
    }
    for (int i = 0; i < movable; i++) {
        const struct cluster *cluster = &self->clusters[i];
        /* A flat area keeps its very colour, and so needs no dithering. */
        if (cluster->heaviest)
            centres->points[i] = 2 * cluster->heaviest->weight > cluster->weight
                                     ? cluster->heaviest->mean
                                     : cluster_mean(cluster);
    }
}

static bool choose_colors(const struct codec_env *env, const struct image *image,
                          struct quantizer *self, int limit, struct palette *palette,
                          struct error *err)
{
    if (!histogram_of_image(env, image, &self->histogram, err))
        return false;
    int movable = place_centres(self, limit);
    for (int round = 0; round < KMEANS_ROUNDS; round++) {
        if (!deadline_check(env->deadline, err))
            return false;
        improve_centres(self, movable);
    }
    *palette = (struct palette){0};
    for (int i = 0; i < self->centres.count; i++)
        palette_add(palette, color_of_point(self->centres.points[i]), limit);
    palette_sort(palette);
    return true;
}

bool palette_quantize(const struct codec_env *env, const struct image *image, int limit,
                      struct palette *palette, struct error *err)
{
    struct buffer *work = buffer_new(env->pool, sizeof(struct quantizer), err);
    bool ok =
        work && choose_colors(env, image, (struct quantizer *)work->data, limit, palette, err);
    buffer_release(work);
    return ok;
}
