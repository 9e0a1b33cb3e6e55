#include "compute/plan/op.h"

#include <string.h>

const struct param mask_param = {
    "mask", PARAM_IMAGE, .optional = true,
    .help = "An image at the top left, whose luma times alpha mixes the result with the input."};

bool op_takes_mask(const struct op *op)
{
    for (const struct param *param = op->params; param && param->name; param++)
        if (strcmp(param->name, mask_param.name) == 0)
            return false;
    return !op->ends_chain;
}

const struct param *op_next_param(const struct op *op, const struct param *param)
{
    if (param == &mask_param)
        return NULL;
    const struct param *next = param ? param + 1 : op->params;
    return next && next->name ? next : op_takes_mask(op) ? &mask_param : NULL;
}
