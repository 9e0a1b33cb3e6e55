/*
 * Running sums down the columns, and for each row a running sum across those.
 *
 * The includer defines BOX_SUM (a type), BOX_MEAN, BOX_RUN and BOX(name).
 */
#define QUAD BOX(quad)
typedef BOX_SUM QUAD __attribute__((vector_size(4 * sizeof(BOX_SUM)), aligned(4), may_alias));

/* Adds the row `first` to the column sums, and the row `second` times `sign`. */
K_FN void BOX(slide)(BOX_SUM *restrict sums, const u8 *first, const u8 *second, int sign,
                     int pixels, int type, int channels)
{
    if (!has_alpha(channels)) {
        int count = pixels * channels;
        int i = type == SAMPLE_U8 ? slide_bytes(sums, first, second, sign, count) : 0;
        for (; i < count; i++)
            sums[i] += load_level(first, i, type) + (BOX_SUM)sign * load_level(second, i, type);
        return;
    }
    for (ptrdiff_t x = 0, bytes = (ptrdiff_t)channels * sample_bytes(type); x < pixels; x++) {
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[x * channels + c] +=
                box_term(first + x * bytes, c, type, channels) +
                (BOX_SUM)sign * box_term(second + x * bytes, c, type, channels);
    }
}

/*
 * Each of `windows` is that of the pixel before, with one column entering and one leaving. It works
 * in whole blocks. Each sum waits for the last, which leaves time to fetch the rows `ahead`.
 */
K_FN void BOX(windows)(BOX_SUM *restrict windows, const BOX_SUM *entering, const BOX_SUM *leaving,
                       int pixels, const u8 *const ahead[3], int type, ptrdiff_t channels)
{
    /* Four grey pixels at once, or one of any other kind and what the next overwrites. */
    ptrdiff_t step = channels == 1 ? 4 : channels;
    QUAD sums = *(QUAD *)(windows - step), zero = {0};
    for (ptrdiff_t start = 0; start < pixels * channels; start += BOX_CPU_BLOCK * channels) {
        for (int row = 0; row < 3; row++)
            __builtin_prefetch(ahead[row] + start * sample_bytes(type));
        UNROLL
        for (ptrdiff_t i = 0; i < BOX_CPU_BLOCK * channels; i += step) {
            QUAD change = *(QUAD *)(entering + start + i) - *(QUAD *)(leaving + start + i);
            if (channels == 1) {
                change += __builtin_shufflevector(zero, change, 3, 4, 5, 6);
                change += __builtin_shufflevector(zero, change, 2, 3, 4, 5);
                sums = change + sums[3];
            } else {
                sums += change;
            }
            *(QUAD *)(windows + start + i) = sums;
        }
    }
}

/* The window of sample i is widths[i] by `height`. `inner`: the widths are all the same. */
K_FN void BOX(means)(u8 *restrict out, BOX_SUM *restrict sums, int samples,
                     const u32 *restrict widths, u32 height, bool inner, int type, int channels)
{
    if (has_alpha(channels)) {
        BOX_SUM divisors[4 * BOX_RUN];
        for (int i = 0; i < samples; i += channels) {
            BOX_SUM alphas = sums[i + channels - 1], count = (BOX_SUM)(widths[i] * height);
            BOX_SUM visible = -(BOX_SUM)(2 * alphas >= count); /* A clear pixel is black. */
            UNROLL
            for (int c = i; c < i + channels - 1; c++) {
                sums[c] &= visible;
                divisors[c] = alphas + !alphas;
            }
            divisors[i + channels - 1] = count;
        }
        for (int i = 0; i < samples; i++)
            store_level(out, i, type, BOX_MEAN(sums[i], divisors[i]));
    } else if (inner) {
        u32 count = widths[0] * height;
        int i = type == SAMPLE_U8 ? means_of_bytes(out, sums, count, samples) : 0;
        bool few = type == SAMPLE_U8 && count <= BOX_FEW_BYTES;
        for (; i < samples; i++)
            store_level(out, i, type,
                        few ? mean_of_few_bytes((u32)sums[i], count) : BOX_MEAN(sums[i], count));
    } else {
        for (int i = 0; i < samples; i++)
            store_level(out, i, type, BOX_MEAN(sums[i], widths[i] * height));
    }
}

/* Row y of the output. `sums` starts radius + 1 columns before the task's rectangle. */
K_FN void BOX(row)(const struct task *task, int radius, int y, const BOX_SUM *sums,
                   const u32 *widths, int type, ptrdiff_t channels)
{
    struct view src = view_known_as(task->src[0], type, (int)channels);
    struct view dst = view_known_as(task->dst, type, (int)channels);
    struct shape shape = src.at.shape;
    struct rect rect = task->rect;
    int next_in = min_int(min_int(y + 1, rect.y + rect.height - 1) + radius, shape.height - 1);
    int next_out = max_int(y - radius, 0), height = box_span(y, radius, shape.height);
    ptrdiff_t side = (2 * radius + 1) * channels;
    _Alignas(64) BOX_SUM space[16 + 4 * BOX_RUN];
    BOX_SUM *windows = space + 16;

    QUAD first = {0}; /* The window before the first. */
    for (ptrdiff_t i = max_int(radius + 1 - rect.x, 0) * channels; i < side; i += channels)
        first += *(QUAD *)(sums + i);
    *(QUAD *)(windows - channels) = first;

    for (int x = rect.x, end = x + rect.width, run; x < end; x += run) {
        bool inner = x >= radius && x < shape.width - radius;
        int stop = x < radius ? radius : inner ? shape.width - radius : end;
        run = min_int(min_int(stop, end) - x, BOX_RUN);
        ptrdiff_t at = (x - rect.x) * channels;
        u8 *out = view_at(dst, x, y);
        const u8 *ahead[] = {view_at(src, x, next_in), view_at(src, x, next_out), out};
        int samples = run * (int)channels;
        BOX(windows)(windows, sums + at + side, sums + at, run, ahead, type, channels);
        *(QUAD *)(windows - 4) = *(QUAD *)(windows + samples - 4);
        BOX(means)
        (out, windows, samples, widths + at, height, inner, type, (int)channels);
    }
}

K_FN void BOX(rows)(const struct task *task, int radius, void *scratch, int type, int channels)
{
    struct view src = view_known_as(task->src[0], type, channels);
    struct shape shape = src.at.shape;
    struct rect rect = task->rect;
    struct rect held = rect_intersect(rect_grow(rect, radius, radius), shape_rect(shape));
    ptrdiff_t pitch = box_pitch(task, radius);
    /* Columns that are not held stay 0. Those that are start at a whole vector. */
    ptrdiff_t margin = (ptrdiff_t)(held.x - (rect.x - radius - 1)) * channels;
    BOX_SUM *line = memset(scratch, 0, 2 * sizeof *line * pitch);
    BOX_SUM *sums = line + ((margin + 15) & -16);
    const u8 *blank = (u8 *)(line + pitch);
    u32 *widths = (u32 *)(line + 2 * pitch);
    for (int x = 0; x < rect.width; x++)
        for (int c = 0; c < channels; c++)
            widths[x * channels + c] = box_span(rect.x + x, radius, shape.width);

    for (int y = held.y, end = min_int(rect.y + radius, shape.height); y < end; y += 2) {
        const u8 *second = y + 1 < end ? view_at(src, held.x, y + 1) : blank;
        BOX(slide)(sums, view_at(src, held.x, y), second, 1, held.width, type, channels);
    }
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        const u8 *in = y + radius < shape.height ? view_at(src, held.x, y + radius) : blank;
        const u8 *out = y - radius > held.y ? view_at(src, held.x, y - radius - 1) : blank;
        BOX(slide)(sums, in, out, -1, held.width, type, channels);
        BOX(row)(task, radius, y, sums - margin, widths, type, channels);
    }
}

#undef QUAD
#undef BOX_SUM
#undef BOX_MEAN
#undef BOX
