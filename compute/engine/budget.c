#include "compute/engine/budget.h"

#include "compute/base/util.h"

static double mebibytes(size_t bytes)
{
    return (double)bytes / (double)MIB;
}

size_t budget_used(const struct budget *budget)
{
    return budget->bodies + budget->jobs + budget->answers;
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

enum budget_verdict budget_take_job(struct budget *budget, size_t bytes)
{
    /* Several jobs leave room for bodies, or a busy server could not fill its queue. */
    size_t bodies = budget->jobs ? max_size(budget->bodies, budget->limit / 4) : budget->bodies;
    if (bodies + budget->jobs + budget->answers + bytes > budget->limit)
        return budget->jobs || budget->answers ? BUDGET_WAIT : BUDGET_STUCK;
    budget->jobs += bytes;
    return BUDGET_TAKEN;
}
