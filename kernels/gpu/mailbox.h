/*
 * Values that one group hands to another within a launch, through words that an earlier launch has
 * zeroed. Each word carries its own news, so only atomics are relied on, and no order of memory.
 */
#pragma once

#include "kernels/gpu/thread.h"

/*
 * Numbers the groups in the order in which they start. One that waits only for lower numbers waits
 * for groups that are running, however few the device runs at once. All threads call.
 */
K_FN i32 group_take_turn(GLOBAL u32 *counter, SHARED u32 *turn)
{
    if (group_thread() == 0)
        *turn = atomic_take_next(counter);
    group_barrier();
    return (i32)*turn;
}

/* Once for each word. The value is below UINT32_MAX. */
K_FN void mail_send(GLOBAL u32 *word, u32 value)
{
    atomic_set_bits(word, value + 1);
}

K_FN u32 mail_await(GLOBAL u32 *word)
{
    u32 value = 0;
    while (!value)
        value = atomic_raise(word, 0u);
    return value - 1;
}
