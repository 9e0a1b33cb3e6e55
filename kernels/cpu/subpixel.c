#include "kernels/maths/subpixel.h"
#include "kernels/host/kernels.h"

K_FN void load_luma(struct subpixel_window *restrict window, struct view src)
{
    struct rect rect = subpixel_luma_rect(window->search);
    bool is_inside = rect_equal(rect, rect_intersect(rect, shape_rect(src.at.shape)));
    for (int j = 0; j < SUBPIXEL_LUMA_SIDE; j++) {
        if (is_inside) {
            const u8 *row = view_at(src, rect.x, rect.y + j);
            for (int i = 0; i < SUBPIXEL_LUMA_SIDE; i++)
                window->luma[j][i] = harris_luma(row, i, src.at.shape.type, src.at.shape.channels);
        } else {
            for (int i = 0; i < SUBPIXEL_LUMA_SIDE; i++)
                window->luma[j][i] = subpixel_luma(src, rect.x + i, rect.y + j);
        }
    }
}

static void take_gradients(struct subpixel_window *restrict window, struct view src)
{
    if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 3)
        load_luma(window, view_known_as(src, SAMPLE_U8, 3));
    else if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 1)
        load_luma(window, view_known_as(src, SAMPLE_U8, 1));
    else
        load_luma(window, src);
    for (int band = 0; band < SUBPIXEL_BANDS; band++)
        for (int column = 0; column < SUBPIXEL_SIDE; column++)
            subpixel_take_gradients(window, band, column);
}

static void sum_window(struct subpixel_window *window)
{
    struct subpixel_search search = window->search;
    for (int band = 0; band < SUBPIXEL_BANDS; band++)
        for (int column = 0; column < SUBPIXEL_SIDE; column++)
            subpixel_sum_band(window, search, band, column);
    for (int sum = 0; sum < SUBPIXEL_SUMS; sum++) {
        for (int column = 0; column < SUBPIXEL_SIDE; column++)
            subpixel_sum_column(window, sum, column);
        subpixel_sum_row(window, sum);
    }
}

void TIERED(cpu_subpixel)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct subpixel_args *args = kernel_args;
    struct subpixel_window *window = scratch;
    struct rect rect = task->rect;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        for (int x = rect.x; x < rect.x + rect.width; x++) {
            window->search = subpixel_begin(task, args, x, y);
            while (window->search.steps_left) {
                if (window->search.has_moved)
                    take_gradients(window, task->src[0]);
                sum_window(window);
                subpixel_step(window, task->src[0].at.shape, args->margin);
            }
            subpixel_store(task->dst, x, y, window->search);
        }
    }
}
