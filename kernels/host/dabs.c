#include "kernels/maths/dabs.h"
#include "kernels/host/painting.h"

static struct rect dabs_needs(const struct task *task, const void *kernel_args, int input)
{
    const struct dabs_args *args = kernel_args;
    struct shape shape = task->src[input].at.shape;
    if (input == DABS_PIXELS)
        return task->rect;
    struct rect part = rect_intersect(task->rect, args->area);
    if (rect_is_empty(part))
        return part;
    return input == DABS_TIP ? shape_rect(shape) : needs_repeated(part, shape);
}

/* Of the bins that a rectangle meets. */
struct bin_totals {
    double bins, entries;
    int deepest;
};

static struct bin_totals total_bins(const struct task *task, const struct dabs_args *args,
                                    struct rect rect)
{
    struct bin_totals totals = {0};
    struct rect part = rect_intersect(rect, args->area);
    if (rect_is_empty(part))
        return totals;
    int side = 1 << args->bin_shift;
    for (int y = part.y & -side; y < part.y + part.height; y += side)
        for (int x = part.x & -side; x < part.x + part.width; x += side) {
            int size = bin_size(bin_at(task->table, args, x, y));
            totals.bins++;
            totals.entries += size;
            totals.deepest = max_int(totals.deepest, size);
        }
    return totals;
}

static int dabs_depth(const struct task *task, const void *args)
{
    return total_bins(task, args, task->rect).deepest;
}

/* Dabs gather in places, so a part of the area may have many times the mean. */
static double density_within(const struct task *task, const struct dabs_args *args)
{
    if (rect_equal(rect_intersect(task->rect, args->area), args->area))
        return args->density;
    struct bin_totals here = total_bins(task, args, task->rect);
    struct rect area = args->area;
    double entries =
        (double)(bin_at(task->table, args, area.x + area.width - 1, area.y + area.height - 1).end -
                 bin_at(task->table, args, area.x, area.y).next);
    double mean = entries / args->bins.width / args->bins.height;
    return here.entries > 0 ? args->density * here.entries / here.bins / mean : 0;
}

static struct cost dabs_cost(const struct task *task, const void *kernel_args)
{
    const struct dabs_args *args = kernel_args;
    double share = share_within(task->rect, args->area), density = density_within(task, args);
    double wetted = share * fmin(density, 1);
    int bytes = 2 * pixel_bytes(task->dst.at.shape);
    return (struct cost){0.05 * bytes + 3 * wetted + DAB_PIXEL_COST.cpu * share * density,
                         gpu_traffic_cost(bytes) + 0.01 * wetted +
                             DAB_PIXEL_COST.gpu * share * density};
}

static struct gpu_grid dabs_gpu(const struct task *task, const void *args)
{
    struct rect rect = task->rect;
    rect.width += rect.x % DABS_TILE_SIDE;
    rect.height += rect.y % DABS_TILE_SIDE;
    return gpu_grid_of_tiles(GPU_dabs, rect, DABS_TILE_SIDE, DABS_TILE_SIDE);
}

const struct kernel kernel_dabs = {
    .name = "dabs",
    .args_size = sizeof(struct dabs_args),
    .needs = dabs_needs,
    .cost = dabs_cost,
    .depth = dabs_depth,
    .cpu = {CPU_TIERS(cpu_dabs)},
    .gpu = dabs_gpu,
};

static struct rect dry_needs(const struct task *task, const void *kernel_args, int input)
{
    const struct dry_args *args = kernel_args;
    return input == DRY_PICTURE ? task->rect : rect_intersect(task->rect, args->area);
}

static struct cost dry_cost(const struct task *task, const void *kernel_args)
{
    const struct dry_args *args = kernel_args;
    double share = share_within(task->rect, args->area);
    int bytes = 2 * pixel_bytes(task->dst.at.shape);
    return (struct cost){0.05 * bytes + 3 * share, gpu_traffic_cost(bytes + 32 * share) + 0.004};
}

static struct gpu_grid dry_gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_dry, task->rect.width, task->rect.height);
}

const struct kernel kernel_dry = {
    .name = "dry",
    .args_size = sizeof(struct dry_args),
    .needs = dry_needs,
    .cost = dry_cost,
    .cpu = {CPU_TIERS(cpu_dry)},
    .gpu = dry_gpu,
};
