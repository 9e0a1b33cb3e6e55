/* Kernels index tables by what a profile's tables hold, so those must be in range. */
#include <math.h>

#include "compute/color/profile.h"
#include "tests/fuzz/decoding.h"

static void check_transform(struct bytes from, struct bytes to)
{
    struct arena arena = {0};
    struct profile_transform transform;
    struct error err;
    if (profile_transform(from, to, &arena, &transform, &err) &&
        transform.kind == TRANSFORM_MATRIX) {
        for (int i = 0; i < 3 * PROFILE_CURVE_POINTS; i++) {
            require(transform.to_linear[i] >= 0 && transform.to_linear[i] <= 1);
            require(transform.from_linear[i] >= 0 && transform.from_linear[i] <= 1);
        }
        for (int i = 0; i < COUNT_OF(transform.matrix); i++)
            require(isfinite(transform.matrix[i]));
    }
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes profile = {data, size}, srgb = {0};
    char name[16];
    profile_name(profile, name, sizeof name);
    require(strlen(name) < sizeof name);
    if (profile_is_usable(profile)) {
        check_transform(profile, srgb);
        check_transform(srgb, profile);
    }
    return 0;
}
