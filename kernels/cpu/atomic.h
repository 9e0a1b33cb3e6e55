/* What CPU loops gather a tally with. */
#pragma once

#include "kernels/compat.h"

K_FN void atomic_raise(u32 *greatest, u32 value)
{
    u32 seen = __atomic_load_n(greatest, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(greatest, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
