#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

#define LOOKUP_BYTES 256
/* Joining copies the earlier program, so a long chain of large ones would cost their square. */
#define MAX_JOINED_BYTES (64 * KIB)

static size_t data_bytes(const struct point_stage *stage)
{
    size_t points = (size_t)stage->points;
    return sizeof(float) * 3 * (stage->op == POINT_GRID ? points * points * points : points);
}

static void append(u8 *program, struct point_args *args, struct point_call call)
{
    size_t data = data_bytes(&call.stage);
    call.stage.bytes = (i32)(sizeof call.stage + data);
    memcpy(program + args->program_bytes, &call.stage, sizeof call.stage);
    if (data)
        memcpy(program + args->program_bytes + sizeof call.stage, call.data, data);
    args->program_bytes += call.stage.bytes;
}

/* Whether one table of 256 bytes can stand for the whole program. */
static bool has_lookup(const u8 *program, const struct point_args *args, struct shape from,
                       struct shape to)
{
    if (from.type != SAMPLE_U8 || to.type != SAMPLE_U8 || from.channels != to.channels)
        return false;
    bool is_grey = from.channels == 1 || args->has_bands;
    for (int at = 0; at < args->program_bytes && !is_grey;
         at += point_stage_at(program, at)->bytes) {
        const struct point_stage *stage = point_stage_at(program, at);
        if (stage->op != POINT_LINEAR && stage->op != POINT_CLAMP && stage->op != POINT_POWER &&
            (stage->op != POINT_RANGE || has_alpha(stage->channels)) &&
            (stage->op != POINT_QUANTIZE || stage->channels != from.channels))
            return false;
    }
    return true;
}

static enum point_shortcut fill_lookup(u8 *program, int bytes)
{
    bool inverts = true;
    for (int level = 0; level < LOOKUP_BYTES; level++) {
        struct pixel grey = grey_pixel(level_to_unit(level, SAMPLE_U8), 1.0f);
        program[bytes + level] = (u8)unit_to_level(point_run(program, bytes, grey).r, SAMPLE_U8);
        inverts &= program[bytes + level] == 255 - level;
    }
    return inverts ? POINT_INVERT : POINT_LOOKUP;
}

bool plan_point(struct plan *plan, const struct point_call *calls, int count, int type,
                int channels, struct error *err)
{
    const struct step *last = plan->current.step;
    const struct point_args *earlier = last->kernel == &kernel_point ? last->args : NULL;
    struct point_args args = {.has_bands = plan_has_bands(plan)};
    bool joins =
        earlier && earlier->has_bands == args.has_bands && last->table.size <= MAX_JOINED_BYTES;
    size_t size = LOOKUP_BYTES + (joins ? last->table.size + sizeof(struct point_stage) : 0);
    for (int i = 0; i < count; i++)
        size += sizeof(struct point_stage) + data_bytes(&calls[i].stage);
    u8 *program = plan_alloc(plan, size, err);
    if (!program)
        return false;

    if (joins) {
        args.program_bytes = earlier->program_bytes;
        memcpy(program, last->table.data, args.program_bytes);
        /* Rounding where the image between them would be stored keeps the bytes the same. */
        struct point_stage store = {POINT_QUANTIZE, .type = last->shape.type,
                                    .channels = last->shape.channels};
        append(program, &args, (struct point_call){store});
        plan->current.step = last->inputs[0];
    }
    for (int i = 0; i < count; i++)
        append(program, &args, calls[i]);

    struct shape shape = {last->shape.width, last->shape.height, channels, type};
    if (has_lookup(program, &args, plan_shape(plan), shape))
        args.shortcut = fill_lookup(program, args.program_bytes);
    struct bytes table = {program, (size_t)args.program_bytes + LOOKUP_BYTES};
    return plan_apply(
        plan, (struct step){shape, .kernel = &kernel_point, .args = &args, .table = table}, err);
}
