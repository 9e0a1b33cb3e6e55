#include "kernels/host/painting.h"

static struct range repeated_range(int start, int length, int period)
{
    return start % period + length <= period ? (struct range){start % period, length}
                                             : (struct range){0, period};
}

struct rect needs_repeated(struct rect part, struct shape shape)
{
    struct range across = repeated_range(part.x, part.width, shape.width);
    struct range down = repeated_range(part.y, part.height, shape.height);
    return make_rect(across.start, down.start, across.length, down.length);
}

double share_within(struct rect rect, struct rect area)
{
    struct rect part = rect_intersect(rect, area);
    return (double)part.width * part.height / rect.width / rect.height;
}
