#include "client/flags.h"

#include <math.h>
#include <stdio.h>

#include "api/parse/options.h"
#include "api/parse/route.h"

enum { FLAG_URL, FLAG_JOBS, FLAG_PATIENCE, FLAG_FORCE, FLAG_FILE };
static const char *const own_flags[] = {"url", "jobs", "patience", "force", "file", NULL};

static const struct option *find_option(struct span name)
{
    return option_find(1U << JOB_PROCESS, name);
}

bool batch_flag_exists(struct span name, bool *is_switch)
{
    const struct option *option = find_option(name);
    int own = span_find(name, own_flags);
    *is_switch = own == FLAG_FORCE || (option && option->param.kind == PARAM_BOOL);
    return option || own >= 0;
}

bool batch_flag_refuse(struct span name, struct error *err)
{
    struct nearest nearest = {name};
    options_offer(1U << JOB_PROCESS, &nearest);
    for (int i = 0; own_flags[i]; i++)
        nearest_offer(&nearest, own_flags[i]);
    return fail(err, ERR_BAD_PARAMETER, "unknown flag --%.*s; %s--%s", SHOWN(name),
                nearest.name ? "the nearest is " : "see rasterd ",
                nearest.name ? nearest.name : "help");
}

static bool read_count(const char *name, const char *value, int max, int *field, struct error *err)
{
    double count;
    if (!span_to_number(span_of(value), &count) || count < 1 || count > max ||
        count != floor(count))
        return fail(err, ERR_BAD_PARAMETER,
                    "--%s must be a whole number from 1 to %d, not \"%.60s\"", name, max, value);
    *field = (int)count;
    return true;
}

static bool add_part(struct batch_flags *flags, struct span name, const char *value, bool is_file,
                     struct error *err)
{
    if (flags->part_count == MAX_REQUEST_PARTS)
        return fail(err, ERR_BAD_PARAMETER, "at most %d options and files can be given",
                    MAX_REQUEST_PARTS);
    struct request_part *part = &flags->parts[flags->part_count++];
    *part = (struct request_part){.value = value, .is_file = is_file};
    return copy_store_name("the name of a --file", name, part->name, err);
}

bool batch_flag_read(struct batch_flags *flags, struct span name, const char *value,
                     struct error *err)
{
    const char *equals = strchr(value, '=');
    switch (span_find(name, own_flags)) {
    case FLAG_URL:
        flags->url = value;
        return span_starts_with(span_of(value), "http://") ||
               span_starts_with(span_of(value), "https://") ||
               fail(err, ERR_BAD_PARAMETER, "--url must begin with http:// or https://");
    case FLAG_JOBS:
        return read_count("jobs", value, MAX_PARALLEL, &flags->jobs, err);
    case FLAG_PATIENCE:
        return read_count("patience", value, 86400, &flags->patience, err);
    case FLAG_FORCE:
        return span_to_bool(span_of(value), &flags->force) ||
               fail(err, ERR_BAD_PARAMETER, "--force must be true or false");
    case FLAG_FILE:
        return equals
                   ? add_part(flags, span_between(value, equals), equals + 1, true, err)
                   : fail(err, ERR_BAD_PARAMETER, "--file must be NAME=PATH, not \"%.60s\"", value);
    default:
        return add_part(flags, span_of(find_option(name)->param.name), value, false, err);
    }
}

const char *batch_flags_option(const struct batch_flags *flags, const char *name)
{
    for (int i = 0; i < flags->part_count; i++)
        if (!flags->parts[i].is_file && strcmp(flags->parts[i].name, name) == 0)
            return flags->parts[i].value;
    return NULL;
}
