#include "compute/paint/dabs.h"

#include "compute/paint/tip.h"
#include "kernels/host/painting.h"

#define MIN_RADIUS 0.1
#define MICRO_RADIUS 3
/* Keeps the inner slope finite. */
#define MIN_HARDNESS 1e-9
/* Added to a dab's reach, so that no rounding puts paint outside its box. */
#define REACH_MARGIN 0.01
/* Bins grow until they hold no more entries than this, and four for each dab. */
#define SPARE_ENTRIES (4 * MIB)
/* The host's time to make one. */
#define DAB_SECONDS 0.3e-6

/* For each pixel, as a multiple of a round dab's. */
static const double tip_work[] = {[TIP_ROUND] = 1, [TIP_MICRO] = 8, [TIP_PICTURE] = 10};

const char *const paint_mode_names[] = {
    [PAINT_NORMAL] = "normal", [PAINT_LOCKED] = "locked", [PAINT_ISOLATE] = "isolate", NULL};

static struct ink ink_of(struct color color, struct dab_effect effect)
{
    double lock = effect.lock_alpha, rest = 1 - effect.colorize;
    return (struct ink){make_pixel(color.red, color.green, color.blue, (float)(1 - effect.erase)),
                        (float)((1 - lock) * rest), effect.erase < 1 ? (float)(lock * rest) : 0,
                        (float)effect.colorize};
}

struct medium medium_of_style(const struct dab_style *style)
{
    return (struct medium){style->paint == PAINT_ISOLATE,
                           ink_of((struct color){0}, style->layer_effect)};
}

static struct falloff soft_falloff(const struct dab_spec *spec)
{
    double edge = spec->radius * spec->radius, hardness = fmax(spec->hardness, MIN_HARDNESS);
    double core = fmax(spec->radius - 1, 0);
    return (struct falloff){(float)(hardness * edge), (float)edge,
                            (float)((1 / hardness - 1) / edge),
                            hardness < 1 ? (float)(hardness / (1 - hardness) / edge) : 0,
                            (float)(core * core / spec->aspect)};
}

static struct falloff crisp_falloff(double radius)
{
    double knee = (radius - 0.5) * (radius - 0.5), edge = (radius + 0.5) * (radius + 0.5);
    return (struct falloff){(float)knee, (float)edge, 0, (float)(1 / (edge - knee))};
}

/* The pixels whose centres lie within that reach of the dab's. */
static struct rect box_around(const struct dab_spec *spec, double across, double down)
{
    int left = (int)ceil(spec->x - across - 0.5 - REACH_MARGIN);
    int top = (int)ceil(spec->y - down - 0.5 - REACH_MARGIN);
    return make_rect(left, top, (int)floor(spec->x + across + 0.5 + REACH_MARGIN) - left,
                     (int)floor(spec->y + down + 0.5 + REACH_MARGIN) - top);
}

struct dab dab_of_spec(const struct dab_spec *spec)
{
    double angle = spec->angle * (M_PI / 180), cosine = cos(angle), sine = sin(angle);
    struct dab dab = {
        .at = anchor_at(spec->x, spec->y),
        .tip = spec->crisp || spec->radius >= MICRO_RADIUS ? TIP_ROUND : TIP_MICRO,
        .cosine = (float)cosine,
        .sine = (float)sine,
        .aspect = (float)spec->aspect,
        .opacity = (float)(spec->opacity * spec->color.alpha),
        .ceiling = (float)(spec->ceiling * spec->color.alpha),
        .form.falloff = spec->crisp ? crisp_falloff(spec->radius) : soft_falloff(spec),
    };
    double major = spec->radius + 0.5 * spec->crisp, minor = major / spec->aspect;
    dab.box = dab.tip == TIP_MICRO ? box_around(spec, major + 0.5, major + 0.5)
                                   : box_around(spec, hypot(major * cosine, minor * sine),
                                                hypot(major * sine, minor * cosine));
    return dab;
}

static void give_tip(struct dab *dab, const struct dab_spec *spec, struct shape tip)
{
    struct stamp stamp = tip_stamp(tip, spec->radius, spec->aspect);
    double width = stamp.half_width + 0.5, height = stamp.half_height + 0.5;
    double cosine = fabsf(dab->cosine), sine = fabsf(dab->sine);
    dab->tip = TIP_PICTURE;
    dab->form.stamp = stamp;
    dab->box = box_around(spec, width * cosine + height * sine, width * sine + height * cosine);
}

static void give_ink(struct dab *dab, const struct dab_spec *spec, enum paint_mode paint)
{
    struct dab_effect effect = spec->effect;
    if (paint == PAINT_LOCKED)
        effect.lock_alpha = 1;
    dab->ink = ink_of(spec->color, effect);
    bool only_normal = effect.lock_alpha == 0 && effect.colorize == 0;
    dab->lay = paint == PAINT_ISOLATE ? LAY_ISOLATED : only_normal ? LAY_NORMAL : LAY_ANY;
}

static bool grow_table(struct dab_list *list, size_t room, struct error *err)
{
    if (!plan_charge(list->plan, room, err))
        return false;
    if (!list->table)
        list->table = buffer_new(list->plan->env.pool, 0, err);
    if (!list->table || !buffer_reserve(&list->table, room, err))
        return false;
    plan_refund(list->plan, list->room);
    list->room = room;
    return true;
}

static bool make_room(struct dab_list *list, size_t bytes, struct error *err)
{
    size_t size = buffer_bytes(list->table).size + bytes;
    if (size > list->room && !grow_table(list, max_size(size, list->room + list->room / 2), err))
        return false;
    list->table->size = size;
    return true;
}

bool dab_list_add(struct dab_list *list, const struct dab_spec *spec, struct error *err)
{
    static const double lay_work[] = {[LAY_NORMAL] = 0, [LAY_ANY] = 3, [LAY_ISOLATED] = 0.5};
    if (spec->radius < MIN_RADIUS || spec->hardness <= 0 ||
        fmax(fabs(spec->x), fabs(spec->y)) > MAX_COORDINATE)
        return true;
    struct dab dab = dab_of_spec(spec);
    if (list->style.tip.width)
        give_tip(&dab, spec, list->style.tip);
    give_ink(&dab, spec, list->style.paint);
    dab.box = rect_intersect(dab.box, list->canvas);
    if (rect_is_empty(dab.box) || dab.opacity <= 0)
        return true;
    if (!make_room(list, sizeof dab, err))
        return false;
    ((struct dab *)list->table->data)[list->count++] = dab;
    list->area = rect_union(list->area, dab.box);
    damage_add(&list->plan->damage, dab.box);
    list->plan->notes_damage = true;
    list->work += (tip_work[dab.tip] + lay_work[dab.lay]) * dab.box.width * dab.box.height;
    return true;
}

static struct rect bins_under(struct rect rect, int shift)
{
    int column = rect.x >> shift, row = rect.y >> shift;
    return make_rect(column, row, ((rect.x + rect.width - 1) >> shift) - column + 1,
                     ((rect.y + rect.height - 1) >> shift) - row + 1);
}

static size_t count_entries(const struct dab_list *list, int shift)
{
    const struct dab *dabs = (const struct dab *)list->table->data;
    size_t entries = 0;
    for (int i = 0; i < list->count; i++) {
        struct rect bins = bins_under(dabs[i].box, shift);
        entries += (size_t)bins.width * bins.height;
    }
    return entries;
}

/* Last dab first: counts each bin's entries or, given where each bin ends, files them. */
static void visit_bins(const struct dab *dabs, const struct dabs_args *args, u32 *starts,
                       bool files)
{
    for (int i = args->count - 1; i >= 0; i--) {
        struct rect bins = bins_under(dabs[i].box, args->bin_shift);
        for (int row = bins.y; row < bins.y + bins.height; row++) {
            u32 *start = starts + (row - args->bins.y) * args->bins.width + (bins.x - args->bins.x);
            for (int column = 0; column < bins.width; column++)
                if (files)
                    starts[--start[column]] = (u32)i;
                else
                    start[column]++;
        }
    }
}

bool dab_list_finish(struct dab_list *list, struct dabs_args *args, struct error *err)
{
    int shift = DABS_BIN_SHIFT;
    size_t entries;
    while ((entries = count_entries(list, shift)) > SPARE_ENTRIES + 4 * (size_t)list->count)
        shift++;
    *args = (struct dabs_args){
        .medium = medium_of_style(&list->style),
        .area = list->area,
        .bins = bins_under(list->area, shift),
        .bin_shift = shift,
        .count = list->count,
        .grain = list->style.grain,
        .density = (float)(list->work / list->area.width / list->area.height),
    };
    size_t start_count = (size_t)args->bins.width * args->bins.height + 1;
    if (!make_room(list, sizeof(u32) * (start_count + entries), err))
        return false;

    struct dab *dabs = (struct dab *)list->table->data;
    u32 *starts = memset(dabs + list->count, 0, sizeof(u32) * start_count);
    visit_bins(dabs, args, starts, false);
    u32 end = (u32)start_count;
    for (size_t i = 0; i < start_count; i++)
        starts[i] = end += starts[i];
    visit_bins(dabs, args, starts, true);
    return true;
}

void dab_list_clear(struct dab_list *list)
{
    *list = (struct dab_list){list->plan, list->canvas, list->style, list->table, list->room};
    if (list->table)
        list->table->size = 0;
}

void dab_list_free(struct dab_list *list)
{
    buffer_release(list->table);
    plan_refund(list->plan, list->room);
    list->table = NULL;
    list->room = 0;
    dab_list_clear(list);
}

static void release_table(void *table)
{
    buffer_release(table);
}

bool plan_dabs(struct plan *plan, struct dab_list *list, struct source *tip,
               const struct step *texture, struct error *err)
{
    struct dabs_args args;
    if (!list->count)
        return true;
    if (!dab_list_finish(list, &args, err))
        return false;
    struct buffer *table = arena_adopt(&plan->arena, buffer_retain(list->table), release_table);
    list->room = 0; /* The plan stays charged. */
    dab_list_free(list);
    if (!table)
        return fail_no_memory(err);
    struct step step = {plan_shape(plan), .kernel = &kernel_dabs, .args = &args,
                        .inputs = {[DABS_TEXTURE] = texture}, .table = buffer_bytes(table)};
    return plan_add_optional(plan, tip, &step.inputs[DABS_TIP], err) && plan_apply(plan, step, err);
}

void forecast_dabs(struct forecast *forecast, double count, double x, double y, double radius,
                   int tip)
{
    double host = DAB_SECONDS * count, work = 1e-9 * count * 4 * radius * radius * tip_work[tip];
    int reach = (int)radius + 1;
    forecast->cpu_seconds += host + DAB_PIXEL_COST.cpu * work;
    forecast->gpu_seconds += host + DAB_PIXEL_COST.gpu * work;
    forecast->bytes += (size_t)(count * sizeof(struct dab));
    forecast->touched =
        rect_union(forecast->touched, rect_grow(make_rect((int)x, (int)y, 1, 1), reach, reach));
}

bool fail_too_many_dabs(const struct plan *plan, struct error *err)
{
    return fail(err, ERR_TOO_LARGE, "this makes more than %d dabs, the limit set by max-dabs",
                plan->env.max_dabs);
}
