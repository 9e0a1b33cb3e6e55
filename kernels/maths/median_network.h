/*
 * The medians of 3 x 3 and 5 x 5 windows, for MEDIAN_ROWS pixels one above another. Each row of
 * samples is sorted once, and two neighbours share the work on the rows that both windows hold.
 *
 * The includer defines KEYS, a type that holds the keys of several samples of `type`; KEYS_MIN and
 * KEYS_MAX, which compare those one by one; and KEYS_OTHER, which is KEYS_MAX given the least too.
 */

#define LEAST(a, b) KEYS_MIN(a, b, type)
#define MOST(a, b) KEYS_MAX(a, b, type)

K_FN void median_order(KEYS *keys, i32 low, i32 high, i32 type)
{
    KEYS least = LEAST(keys[low], keys[high]);
    keys[high] = KEYS_OTHER(keys[low], keys[high], least, type);
    keys[low] = least;
}

#define ORDER(low, high) median_order(keys, low, high, type)

K_FN void median_sort_row(KEYS *keys, i32 radius, i32 type)
{
    if (radius == 1) {
        ORDER(0, 1), ORDER(1, 2), ORDER(0, 1);
        return;
    }
    ORDER(0, 1), ORDER(3, 4), ORDER(2, 4), ORDER(2, 3), ORDER(0, 3);
    ORDER(0, 2), ORDER(1, 4), ORDER(1, 3), ORDER(1, 2);
}

/* Batcher's merge of two sorted runs of five. */
K_FN void median_merge_fives(KEYS *keys, const KEYS *runs, i32 type)
{
    UNROLL
    for (i32 i = 0; i < 10; i++)
        keys[i] = runs[i];
    ORDER(0, 5), ORDER(4, 9), ORDER(4, 5), ORDER(2, 7), ORDER(2, 4), ORDER(5, 7), ORDER(1, 6);
    ORDER(3, 8), ORDER(3, 6), ORDER(1, 2), ORDER(3, 4), ORDER(5, 6), ORDER(7, 8);
}

/* As much of that for runs of ten as puts 7 to 12 in place. No other can be the median of 25. */
K_FN void median_merge_tens(KEYS *keys, const KEYS *runs, i32 type)
{
    UNROLL
    for (i32 i = 0; i < 10; i++)
        keys[i] = runs[i], keys[10 + i] = runs[10 + i];
    ORDER(0, 10), ORDER(8, 18), ORDER(8, 10), ORDER(4, 14), ORDER(4, 8), ORDER(10, 14);
    ORDER(2, 12), ORDER(6, 16), ORDER(6, 12), ORDER(6, 8), ORDER(10, 12);
    ORDER(1, 11), ORDER(9, 19), ORDER(9, 11), ORDER(5, 15), ORDER(5, 9), ORDER(11, 15);
    ORDER(3, 13), ORDER(7, 17), ORDER(7, 13), ORDER(7, 9), ORDER(11, 13);
    ORDER(7, 8), ORDER(9, 10), ORDER(11, 12);
}

K_FN KEYS median_of_three(KEYS a, KEYS b, KEYS c, i32 type)
{
    KEYS least = LEAST(a, b);
    return MOST(least, LEAST(KEYS_OTHER(a, b, least, type), c));
}

/* Of three sorted rows: `common` has two of them. */
K_FN KEYS median_of_nine(const KEYS *common, const KEYS *own, i32 type)
{
    return median_of_three(MOST(MOST(common[0], common[3]), own[0]),
                           median_of_three(common[1], common[4], own[1], type),
                           LEAST(LEAST(common[2], common[5]), own[2]), type);
}

/* Of twenty merged keys and a sorted row. */
K_FN KEYS median_of_twenty_five(const KEYS *common, const KEYS *own, i32 type)
{
    KEYS median = common[12];
    UNROLL
    for (i32 i = 0; i < 5; i++)
        median = LEAST(median, MOST(common[11 - i], own[i]));
    return median;
}

/* `rows` has the MEDIAN_ROWS + 2 radius rows of the windows, one after another. */
K_FN void median_network(KEYS *medians, KEYS *rows, i32 radius, i32 type)
{
    i32 side = 2 * radius + 1;
    UNROLL
    for (i32 y = 0; y < MEDIAN_ROWS + 2 * radius; y++)
        median_sort_row(&rows[y * side], radius, type);
    if (radius == 1) {
        UNROLL
        for (i32 y = 0; y < MEDIAN_ROWS; y++)
            medians[y] = median_of_nine(&rows[(y | 1) * side], &rows[(y + y % 2 * 2) * side], type);
        return;
    }
    KEYS pairs[5 * (MEDIAN_ROWS + 2)], common[20];
    UNROLL
    for (i32 y = 0; y < MEDIAN_ROWS + 2; y += 2)
        median_merge_fives(&pairs[y * side], &rows[(y + 1) * side], type);
    UNROLL
    for (i32 y = 0; y < MEDIAN_ROWS; y += 2) {
        median_merge_tens(common, &pairs[y * side], type);
        medians[y] = median_of_twenty_five(common, &rows[y * side], type);
        medians[y + 1] = median_of_twenty_five(common, &rows[(y + 5) * side], type);
    }
}

#undef ORDER
#undef LEAST
#undef MOST
