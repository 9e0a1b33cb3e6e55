#pragma once

#include "kernels/gpu/keep.h"
#include "kernels/maths/composite.h"

K_FN struct pixel composite_source_at(struct task task, const struct composite_args *args, i32 x,
                                      i32 y)
{
    if (args->source == SOURCE_COLOR)
        return args->color;
    if (args->source == SOURCE_GRADIENT)
        return gradient_at(args, x, y);
    struct view picture = task.src[COMPOSITE_PICTURE];
    bool repeats = args->source == SOURCE_PATTERN;
    i32 u = x - args->picture_x, v = y - args->picture_y;
    return view_load(picture, repeats ? u % picture.at.shape.width : u,
                     repeats ? v % picture.at.shape.height : v);
}

K_FN struct pixel composite_at(struct task task, const struct composite_args *args, i32 x, i32 y)
{
    bool inside = rect_holds(args->area, x, y);
    if (!inside && args->clears)
        return make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    struct pixel backdrop = view_load(task.src[COMPOSITE_BACKDROP], x, y);
    if (!inside)
        return backdrop;
    struct pixel source = faded(composite_source_at(task, args, x, y), args->opacity);
    if (args->masked)
        source.a *=
            mask_weight(view_load(task.src[COMPOSITE_MASK], x - args->mask_x, y - args->mask_y));
    return blend_pixel(args->mode, backdrop, source,
                       args->round ? side_coverage(args->round, args->disc, x, y) : 1.0f);
}

K_ENTRY void k_composite(TASK_PARAMETERS, struct composite_args args)
{
    struct task task = TASK;
    struct rect tile = group_tile(task.rect, COMPOSITE_TILE_WIDTH, COMPOSITE_TILE_HEIGHT);
    if (!args.clears && rect_is_empty(rect_intersect(tile, args.area)) && keep_tile(task, tile))
        return;
    i32 x = tile.x + group_thread() % COMPOSITE_TILE_WIDTH;
    for (i32 y = tile.y + group_thread() / COMPOSITE_TILE_WIDTH; rect_holds(tile, x, y);
         y += GPU_GROUP_SIZE / COMPOSITE_TILE_WIDTH)
        view_store(task.dst, x, y, composite_at(task, &args, x, y));
}

/* Four RGBA u8 pixels of the picture, as they lie over (x, y); transparent outside `part`. */
K_FN struct words4 load_over(struct view picture, const struct composite_args *args,
                             struct rect part, i32 x, i32 y)
{
    GLOBAL const u8 *from = view_at(picture, x - args->picture_x, y - args->picture_y);
    if (((x - args->picture_x - picture.at.x) & 3) == 0 && rect_holds(part, x, y) &&
        rect_holds(part, x + 3, y))
        return load_words4(from);
    struct words4 words;
    UNROLL
    for (i32 i = 0; i < 4; i++)
        words.word[i] = rect_holds(part, x + i, y) ? ((GLOBAL const u32 *)from)[i] : 0;
    return words;
}

K_ENTRY void k_composite_over(TASK_PARAMETERS, struct composite_args args)
{
    struct task task = task_known_as(TASK, SAMPLE_U8, 4);
    struct view picture = view_known_as(task.src[COMPOSITE_PICTURE], SAMPLE_U8, 4);
    struct rect part = rect_intersect(task.rect, args.area);
    i32 x = task.rect.x + 4 * thread_x(), top = task.rect.y + COMPOSITE_OVER_ROWS * thread_y();

    struct words4 under[COMPOSITE_OVER_ROWS], over[COMPOSITE_OVER_ROWS];
    UNROLL
    for (i32 j = 0; j < COMPOSITE_OVER_ROWS; j++)
        if (rect_holds(task.rect, x, top + j)) {
            under[j] = load_words4(view_at(task.src[COMPOSITE_BACKDROP], x, top + j));
            over[j] = load_over(picture, &args, part, x, top + j);
        }
    UNROLL
    for (i32 j = 0; j < COMPOSITE_OVER_ROWS; j++) {
        if (!rect_holds(task.rect, x, top + j))
            break;
        if ((over[j].word[0] | over[j].word[1] | over[j].word[2] | over[j].word[3]) >> 24) {
            UNROLL
            for (i32 i = 0; i < 4; i++)
                under[j].word[i] = over_rgba8(under[j].word[i], over[j].word[i], args.opacity);
        }
        store_words4(view_at(task.dst, x, top + j), under[j]);
    }
}
