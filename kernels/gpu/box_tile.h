/*
 * A group walks down its tile. Threads keep running sums of a few columns each, and for every row
 * the group turns them into prefix sums, of which a window is the difference of two.
 *
 * The includer defines BOX_SUM (a type), BOX_MEAN, BOX_COLUMNS, BOX_SPAN and BOX(name).
 */

/* Adds row y to the sums of the columns from x on, or takes it away. */
K_STAGE void BOX(slide)(struct view src, struct rect held, i32 x, i32 y, bool adds, BOX_SUM *sums)
{
    struct shape shape = src.at.shape;
    if ((u32)y >= (u32)shape.height)
        return;
    GLOBAL const u8 *row = view_at(src, x, y);
    UNROLL
    for (i32 i = 0; i < BOX_COLUMNS; i++) {
        if ((u32)(x + i - held.x) >= (u32)held.width)
            continue;
        UNROLL
        for (i32 c = 0; c < 4; c++) {
            if (c >= shape.channels)
                continue;
            BOX_SUM term = box_term(row + i * pixel_bytes(shape), c, shape.type, shape.channels);
            sums[c * BOX_COLUMNS + i] += adds ? term : 0 - term;
        }
    }
}

/* Sums the held rows above `end`, with no branch between one load and the next. */
K_STAGE void BOX(start)(struct view src, struct rect held, i32 x, i32 end, BOX_SUM *sums)
{
    struct shape shape = src.at.shape;
    i32 offsets[BOX_COLUMNS];
    UNROLL
    for (i32 i = 0; i < BOX_COLUMNS; i++)
        offsets[i] = clamp_int(x + i - held.x, 0, held.width - 1) * pixel_bytes(shape);
    GLOBAL const u8 *row = view_at(src, held.x, held.y);
#pragma unroll 4
    for (i32 y = held.y; y < end; y++, row += src.at.stride) {
        UNROLL
        for (i32 at = 0; at < 4 * BOX_COLUMNS; at++)
            if (at / BOX_COLUMNS < shape.channels)
                sums[at] += box_term(row + offsets[at % BOX_COLUMNS], at / BOX_COLUMNS, shape.type,
                                     shape.channels);
    }
    UNROLL
    for (i32 at = 0; at < 4 * BOX_COLUMNS; at++)
        sums[at] = (u32)(x + at % BOX_COLUMNS - held.x) < (u32)held.width ? sums[at] : 0;
}

/* Turns 16 values, `stride` apart, into their prefix sums. */
K_FN void BOX(scan)(SHARED BOX_SUM *values, i32 stride)
{
    BOX_SUM sum = 0;
    UNROLL
    for (i32 i = 0; i < 16; i++)
        values[i * stride] = sum += values[i * stride];
}

/* `totals` has rows of 16 threads' sums, padded to 17; the padding takes the rows' own sums. */
K_FN void BOX(prefix)(const BOX_SUM *sums, i32 channels, SHARED BOX_SUM *totals,
                      SHARED BOX_SUM *prefix)
{
    i32 thread = group_thread(), row = thread >> 4;
    BOX_SUM own[4];
    UNROLL
    for (i32 c = 0; c < 4; c++) {
        own[c] = 0;
        UNROLL
        for (i32 i = 0; i < BOX_COLUMNS; i++)
            own[c] += sums[c * BOX_COLUMNS + i];
        if (c < channels)
            totals[c * BOX_TOTALS + thread + row] = own[c];
    }
    group_barrier();
    if (thread < 16 * channels) {
        BOX(scan)(totals + 17 * thread, 1);
        totals[17 * thread + 16] = totals[17 * thread + 15];
    }
    group_barrier();
    if (thread < channels)
        BOX(scan)(totals + thread * BOX_TOTALS + 16, 17);
    group_barrier();
    bool is_spare = BOX_SPAN < BOX_COLUMNS * GPU_GROUP_SIZE && thread * BOX_COLUMNS >= BOX_SPAN;
    UNROLL
    for (i32 c = 0; c < 4; c++) {
        if (c >= channels || is_spare)
            continue;
        SHARED const BOX_SUM *scanned = totals + c * BOX_TOTALS;
        BOX_SUM sum = scanned[thread + row] - own[c] + (row ? scanned[17 * row - 1] : 0);
        UNROLL
        for (i32 i = 0; i < BOX_COLUMNS; i++)
            prefix[c * BOX_SPAN + thread * BOX_COLUMNS + i] = sum += sums[c * BOX_COLUMNS + i];
    }
    group_barrier();
}

K_STAGE void BOX(store)(struct view dst, SHARED const BOX_SUM *prefix, i32 radius, i32 x, i32 y)
{
    struct shape shape = dst.at.shape;
    BOX_SUM count = (BOX_SUM)(box_span(x, radius, shape.width) * box_span(y, radius, shape.height));
    GLOBAL u8 *out = view_at(dst, x, y);
    i32 colors = shape.channels;
    bool visible = true;
    if (has_alpha(shape.channels)) {
        colors--;
        BOX_SUM alphas = prefix[colors * BOX_SPAN + 2 * radius + 1] - prefix[colors * BOX_SPAN];
        u32 alpha = BOX_MEAN(alphas, count);
        store_level(out, colors, shape.type, alpha);
        visible = alpha != 0;
        count = visible ? alphas : 1;
    }
    for (i32 c = 0; c < colors; c++) {
        BOX_SUM sum = prefix[c * BOX_SPAN + 2 * radius + 1] - prefix[c * BOX_SPAN];
        store_level(out, c, shape.type, visible ? BOX_MEAN(sum, count) : 0);
    }
}

K_FN void BOX(tile)(struct task task, i32 radius, SHARED BOX_SUM *totals, SHARED BOX_SUM *prefix)
{
    struct view src = task.src[0];
    struct rect tile = group_tile(task.rect, BOX_SPAN - 2 * radius - 1, box_tile_height(radius));
    struct rect held = rect_intersect(rect_grow(tile, radius, radius), shape_rect(src.at.shape));
    i32 x = tile.x - radius - 1 + group_thread() * BOX_COLUMNS;

    BOX_SUM sums[4 * BOX_COLUMNS] = {0};
    BOX(start)(src, held, x, min_int(tile.y + radius, held.y + held.height), sums);
    for (i32 y = tile.y; y < tile.y + tile.height; y++) {
        BOX(slide)(src, held, x, y + radius, true, sums);
        BOX(prefix)(sums, src.at.shape.channels, totals, prefix);
        BOX(slide)(src, held, x, y - radius, false, sums);
        for (i32 i = group_thread(); i < tile.width; i += GPU_GROUP_SIZE)
            BOX(store)(task.dst, prefix + i, radius, tile.x + i, y);
    }
}

#undef BOX_SPAN
#undef BOX_SUM
#undef BOX_MEAN
#undef BOX_COLUMNS
#undef BOX
