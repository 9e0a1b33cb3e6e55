/* In place of pango.c, in a build without Pango. */
#include "compute/text/text.h"

bool plan_text_masks(struct plan *plan, const struct text *text, struct text_masks *masks,
                     struct error *err)
{
    return fail(err, ERR_UNKNOWN_OPERATION,
                "this rasterd was built without Pango; build it with -DRASTERD_TEXT=ON");
}
