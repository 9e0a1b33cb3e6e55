/* In place of the other files, in a build without Pango. */
#include "compute/text/text.h"

bool plan_text_layers(struct plan *plan, const struct text *text, struct text_layers *layers,
                      struct error *err)
{
    return fail(err, ERR_UNKNOWN_OPERATION,
                "this rasterd was built without Pango; build it with -DRASTERD_TEXT=ON");
}
