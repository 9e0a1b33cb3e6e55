#include "compute/plan/gravity.h"

#include "compute/plan/build.h"

#define COMPASS_NAMES \
    "northwest", "north", "northeast", "west", "center", "east", "southwest", "south", "southeast"

const char *const compass_names[] = {COMPASS_NAMES, NULL};
const char *const gravity_names[] = {COMPASS_NAMES, "smart", NULL};

static int position(int side, int room, int offset)
{
    return side == 0 ? offset : side == 1 ? (int)floor(room / 2.0) + offset : room - offset;
}

struct rect compass_place(int point, struct shape outer, int width, int height, int x, int y)
{
    return make_rect(position(compass_column(point), outer.width - width, x),
                     position(compass_row(point), outer.height - height, y), width, height);
}

static bool find_subject(struct plan *plan, double kept_across, double kept_down,
                         struct focus *focus, struct error *err)
{
    if (!plan_check_color(plan, "gravity=smart", err) || !plan_materialize(plan, err))
        return false;
    struct picture whole = plan->current;
    struct shape shape = plan_shape(plan);
    struct resize_axis across = {min_int(shape.width, SALIENCY_SIDE), 0, shape.width};
    struct resize_axis down = {min_int(shape.height, SALIENCY_SIDE), 0, shape.height};
    struct image thumbnail;
    bool ok = plan_thumbnail(plan, across, down, err) &&
              plan_read(plan, plan->current.step, shape_rect(plan_shape(plan)), &thumbnail, err);
    plan->current = whole;
    if (!ok)
        return false;
    *focus = saliency_focus(&thumbnail, kept_across, kept_down);
    image_release(&thumbnail);
    return true;
}

bool plan_aim(struct plan *plan, struct aim aim, double kept_across, double kept_down,
              struct focus *focus, struct error *err)
{
    if (aim_is_smart(aim))
        return find_subject(plan, kept_across, kept_down, focus, err);
    if (aim.focus.count == 2)
        *focus = (struct focus){aim.focus.items[0], aim.focus.items[1]};
    else if (aim.focus.count)
        return fail(err, ERR_BAD_PARAMETER, "focus takes two numbers, x,y, not %d",
                    aim.focus.count);
    else
        *focus = (struct focus){compass_column(aim.gravity) / 2.0, compass_row(aim.gravity) / 2.0};
    return true;
}
