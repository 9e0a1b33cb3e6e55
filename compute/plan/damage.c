#include "compute/plan/damage.h"

#include <string.h>

#define SIDE DAMAGE_CELL_SIDE

bool damage_init(struct damage *damage, struct arena *arena, struct shape shape)
{
    int columns = divide_up(shape.width, SIDE), rows = divide_up(shape.height, SIDE);
    *damage = (struct damage){columns, rows, arena_alloc(arena, (size_t)columns * rows)};
    return damage->cells;
}

static struct rect cells_under(const struct damage *damage, struct rect rect)
{
    rect = rect_intersect(rect, make_rect(0, 0, damage->columns * SIDE, damage->rows * SIDE));
    if (rect_is_empty(rect))
        return (struct rect){0};
    int column = rect.x / SIDE, row = rect.y / SIDE;
    return make_rect(column, row, divide_up(rect.x + rect.width, SIDE) - column,
                     divide_up(rect.y + rect.height, SIDE) - row);
}

void damage_add(struct damage *damage, struct rect rect)
{
    struct rect cells = cells_under(damage, rect);
    for (int row = cells.y; row < cells.y + cells.height; row++)
        memset(damage->cells + row * damage->columns + cells.x, 1, cells.width);
}

struct rect damage_within(const struct damage *damage, struct rect rect, size_t *pixels)
{
    struct rect cells = cells_under(damage, rect), bounds = {0};
    for (int row = cells.y; row < cells.y + cells.height; row++) {
        for (int column = cells.x; column < cells.x + cells.width; column++) {
            if (damage->cells[row * damage->columns + column]) {
                bounds = rect_union(bounds, make_rect(column * SIDE, row * SIDE, SIDE, SIDE));
                *pixels += SIDE * SIDE;
            }
        }
    }
    return rect_intersect(bounds, rect);
}
