#include "compute/engine/budget.h"

#include "compute/base/util.h"

/* A task is small up to this share of the budget, and small ones out of turn may hold twice it. */
#define SMALL_SHARE 16

static double mebibytes(size_t bytes)
{
    return (double)bytes / (double)MIB;
}

size_t budget_used(const struct budget *budget)
{
    return budget->bodies + budget->jobs + budget->answers + budget->parked + budget->overdraft;
}

bool budget_take_body(struct budget *budget, size_t bytes, struct error *err)
{
    size_t share = budget->limit / 2;
    if (bytes > share)
        return fail(err, ERR_TOO_LARGE,
                    "the body takes %.1f MiB; the limit is %.1f MiB, half of the memory budget "
                    "(setting: memory)",
                    mebibytes(bytes), mebibytes(share));
    if (budget->bodies + bytes > share || budget_used(budget) + bytes > budget->limit)
        return fail(err, ERR_OVERLOADED, "there is no memory for another body (setting: memory)");
    budget->bodies += bytes;
    return true;
}

bool budget_could_fit(const struct budget *budget, size_t bytes, struct error *err)
{
    return bytes <= budget->limit ||
           fail(err, ERR_TOO_LARGE,
                "the job needs %.1f MiB of memory; the limit is %.1f MiB (setting: memory)",
                mebibytes(bytes), mebibytes(budget->limit));
}

/*
 * Several tasks, or many unsent answers, leave room for bodies and small tasks, or a busy
 * server could take none.
 */
static bool fits(const struct budget *budget, size_t bytes)
{
    size_t room = budget->limit / 4, in_room = budget->bodies + budget->small;
    bool is_busy = budget->jobs > budget->small || budget->answers > room;
    size_t spare = is_busy ? room - min_size(in_room, room) : 0;
    return budget_used(budget) + spare + bytes <= budget->limit;
}

void budget_count(struct budget *budget, struct reservation reservation, int change)
{
    size_t bytes = change > 0 ? reservation.bytes : -reservation.bytes;
    budget->jobs += bytes;
    budget->passed += reservation.kind == RESERVED_PASSING ? bytes : 0;
    budget->small += reservation.kind == RESERVED_SMALL ? bytes : 0;
}

enum budget_verdict budget_take_job(struct budget *budget, size_t bytes)
{
    if (!fits(budget, bytes))
        return budget->jobs || budget->answers ? BUDGET_WAIT : BUDGET_STUCK;
    budget->jobs += bytes;
    return BUDGET_TAKEN;
}

static bool fits_without(struct budget budget, size_t bytes, size_t passed)
{
    budget.jobs -= passed + budget.small;
    budget.small = 0;
    return fits(&budget, bytes);
}

bool budget_fits_but_for_passers(const struct budget *budget, size_t bytes)
{
    return fits_without(*budget, bytes, budget->passed);
}

struct reservation budget_pass(struct budget *budget, size_t bytes, size_t first, bool may_delay)
{
    size_t most = budget->limit / SMALL_SHARE;
    struct reservation taken = {0};
    if (bytes <= most && budget->small + bytes <= 2 * most &&
        budget_used(budget) + bytes <= budget->limit && !(first && fits_without(*budget, first, 0)))
        taken = (struct reservation){bytes, RESERVED_SMALL};
    else if (may_delay && fits(budget, bytes))
        taken = (struct reservation){bytes, RESERVED_PASSING};
    budget_count(budget, taken, 1);
    return taken;
}
