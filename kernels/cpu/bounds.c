#include "kernels/maths/bounds.h"
#include "kernels/cpu/atomic.h"
#include "kernels/cpu/planar.h"
#include "kernels/host/kernels.h"

/* This vectorises, and rules out nearly all of a border. */
static bool any_differs(struct view src, const struct bounds_args *args, int x, int y, int count)
{
    struct planar span;
    planar_load(&span, src, x, y, count);
    int differing = 0;
    for (int i = 0; i < count; i++)
        differing += bounds_exceeds(bounds_difference(args, planar_get(&span, i)), args->threshold);
    return differing != 0;
}

/* The first column of content from `x` on, going by `step` (1 or -1); else `end`, which is past. */
static int find_content(struct view src, const struct bounds_args *args, int y, int x, int end,
                        int step)
{
    while (x != end) {
        int count = min_int(PLANAR_PIXELS / 4, (end - x) * step), next = x + count * step;
        if (any_differs(src, args, min_int(x, next + 1), y, count))
            for (; x != next; x += step)
                if (bounds_is_content(src, args, x, y))
                    return x;
        x = next;
    }
    return end;
}

/* Each row is searched from both ends, so the inside of the box is hardly read. */
void TIERED(cpu_bounds)(const struct task *task, const void *args, void *scratch)
{
    struct view src = task->src[0];
    struct rect rect = task->rect, box = {0};
    int end = rect.x + rect.width;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        int first = find_content(src, args, y, rect.x, end, 1);
        if (first == end)
            continue;
        int last = find_content(src, args, y, end - 1, max_int(first, box.x + box.width - 1), -1);
        box = rect_union(box, make_rect(first, y, last - first + 1, 1));
    }
    if (rect_is_empty(box))
        return;
    struct bounds_tally *found = (struct bounds_tally *)task->tally;
    atomic_raise(&found->leftward, (u32)(src.at.shape.width - box.x));
    atomic_raise(&found->upward, (u32)(src.at.shape.height - box.y));
    atomic_raise(&found->rightward, (u32)(box.x + box.width));
    atomic_raise(&found->downward, (u32)(box.y + box.height));
}
