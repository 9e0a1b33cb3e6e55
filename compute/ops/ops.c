#include "compute/ops/ops.h"

#define OP(name) extern const struct op op_##name;
#include "compute/ops/list.h"
#undef OP

const struct op *const ops[] = {
#define OP(name) &op_##name,
#include "compute/ops/list.h"
#undef OP
    NULL,
};
