#include "compute/engine/opening.h"

#include "compute/engine/selftest.h"

bool open_and_test(struct gpu_device *gpu, struct opening opening, struct error *err)
{
    if (!gpu->backend->open(gpu, err))
        return false;
    for (int i = 0; i < opening.lane_count; i++) {
        opening.lanes[i] = gpu->backend->open_lane(gpu, i == 0, err);
        if (!opening.lanes[i])
            return false;
        struct gpu_runner runner = gpu_runner(opening.pool, opening.lanes[i]);
        if (!selftest_check(&runner.runner, err))
            return false;
    }
    /* A decoder reads its data several times over, which pays only with a GPU's threads. */
    if (gpu->info.is_gpu)
        gpu_coders_open(opening.coders, opening.lanes[0], opening.pool, opening.may_use_nvdec);
    return true;
}
