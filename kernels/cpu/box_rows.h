/*
 * Running sums down the columns; for each row, prefix sums across them, of which a window is the
 * difference of two. Sums may wrap, as the differences do not.
 *
 * The includer defines BOX_SUM (a type), BOX_MEAN and BOX(name).
 */

/* Adds the row `entering` to the column sums and takes away the row `leaving`. */
K_FN void BOX(slide)(BOX_SUM *restrict sums, const u8 *entering, const u8 *leaving, int pixels,
                     int type, int channels)
{
    if (!has_alpha(channels)) {
        for (int i = 0; i < pixels * channels; i++)
            sums[i] += (BOX_SUM)load_level(entering, i, type) - load_level(leaving, i, type);
        return;
    }
    for (ptrdiff_t x = 0, bytes = (ptrdiff_t)channels * sample_bytes(type); x < pixels; x++) {
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[x * channels + c] += (BOX_SUM)box_term(entering + x * bytes, c, type, channels) -
                                      box_term(leaving + x * bytes, c, type, channels);
    }
}

/*
 * With colour, four lanes move at once; the next pixel overwrites the one too many. Each sum waits
 * for the last, which leaves time to fetch the rows `in` and `out` that come next.
 */
K_FN void BOX(prefix)(BOX_SUM *restrict prefix, const BOX_SUM *restrict sums, int pixels,
                      ptrdiff_t channels, const u8 *in, const u8 *out, ptrdiff_t bytes)
{
    BOX_SUM running __attribute__((vector_size(4 * sizeof(BOX_SUM)))) = {0}, column = running[0];
    for (ptrdiff_t start = 0; start < pixels; start += BOX_PREFIX_BLOCK) {
        __builtin_prefetch(in + start * bytes);
        __builtin_prefetch(out + start * bytes);
        UNROLL
        for (ptrdiff_t i = 0; i < BOX_PREFIX_BLOCK; i++) {
            if (channels == 1) {
                prefix[start + i] = column += sums[start + i];
            } else {
                __typeof__(running) pixel;
                memcpy(&pixel, sums + (start + i) * channels, sizeof pixel);
                running += pixel;
                memcpy(prefix + (start + i) * channels, &running, sizeof running);
            }
        }
    }
}

/* Pixels whose windows all hold `count` pixels. Each one's sums are after[i] - before[i]. */
K_FN void BOX(means)(u8 *restrict out, const BOX_SUM *before, const BOX_SUM *after, int pixels,
                     int count, int type, int channels)
{
    if (has_alpha(channels)) {
        for (int i = 0; i < pixels * channels; i += channels) {
            BOX_SUM alphas = after[i + channels - 1] - before[i + channels - 1];
            u32 alpha = BOX_MEAN(alphas, (BOX_SUM)count);
            UNROLL
            for (int c = i; c < i + channels - 1; c++) {
                u32 color = BOX_MEAN(after[c] - before[c], alphas + !alphas);
                store_level(out, c, type, alpha ? color : 0);
            }
            store_level(out, i + channels - 1, type, alpha);
        }
    } else if (type == SAMPLE_U8 && count <= BOX_FEW_BYTES) {
        for (int i = 0; i < pixels * channels; i++)
            out[i] = (u8)mean_of_few_bytes((u32)(after[i] - before[i]), (u32)count);
    } else {
        for (int i = 0; i < pixels * channels; i++)
            store_level(out, i, type, BOX_MEAN(after[i] - before[i], (BOX_SUM)count));
    }
}

K_FN void BOX(rows)(const struct task *task, int radius, void *scratch, int type, int channels)
{
    struct view src = view_known_as(task->src[0], type, channels);
    struct view dst = view_known_as(task->dst, type, channels);
    struct shape shape = src.at.shape;
    struct rect rect = task->rect;
    struct range wanted = {rect.x - radius - 1, rect.width + 2 * radius + 1};
    struct rect held = rect_intersect(rect_grow(rect, radius, radius), shape_rect(shape));
    ptrdiff_t pitch = box_pitch(task, radius), window = (2 * (ptrdiff_t)radius + 1) * channels;
    BOX_SUM *sums = memset(scratch, 0, 2 * sizeof *sums * pitch), *prefix = sums + 2 * pitch;
    const u8 *blank = (u8 *)(sums + pitch);

    for (int y = held.y - radius; y < rect.y + rect.height; y++) {
        int entering = y + radius, leaving = y - radius - 1;
        if (entering < shape.height || leaving >= held.y)
            BOX(slide)
        (sums + (ptrdiff_t)(held.x - wanted.start) * channels,
         entering < shape.height ? view_at(src, held.x, entering) : blank,
         leaving >= held.y ? view_at(src, held.x, leaving) : blank, held.width, type, channels);
        if (y < rect.y)
            continue;
        BOX(prefix)
        (prefix, sums, wanted.length, channels,
         view_at(src, held.x, min_int(entering + 1, held.y + held.height - 1)),
         view_at(dst, rect.x, y), pixel_bytes(shape));
        for (int x = rect.x, end = x + rect.width, run; x < end; x += run) {
            run = x >= radius ? max_int(min_int(end, shape.width - radius) - x, 1) : 1;
            const BOX_SUM *before = prefix + (ptrdiff_t)(x - rect.x) * channels;
            int count = box_span(x, radius, shape.width) * box_span(y, radius, shape.height);
            BOX(means)(view_at(dst, x, y), before, before + window, run, count, type, channels);
        }
    }
}

K_FN void BOX(by_channels)(const struct task *task, int radius, void *scratch, int type)
{
    UNROLL
    for (int channels = 1; channels <= 4; channels++)
        if (channels == task->dst.at.shape.channels)
            BOX(rows)(task, radius, scratch, type, channels);
}

#undef BOX_SUM
#undef BOX_MEAN
#undef BOX
