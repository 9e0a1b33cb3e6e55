#include "server/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "api/parse/span.h"

/* Reads a limit from one cgroup's folder; infinity if it has none. */
typedef double limit_reader(const char *folder);

/* Word `index` of a file, as a positive number. "max", -1 and a missing file give infinity. */
static double read_limit(const char *folder, const char *name, int index)
{
    char path[PATH_MAX + 32], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fgets(line, sizeof line, file);
        fclose(file);
    }
    struct span rest = span_of(line), word = span_split(&rest, ' ');
    if (index && rest.text)
        word = span_trim(rest);
    double number;
    return span_to_number(word, &number) && number > 0 ? number : INFINITY;
}

/* Without a quota these are NaN, which fmin() passes over. */
static double read_cores(const char *folder)
{
    return fmin(read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1),
                read_limit(folder, "cpu.cfs_quota_us", 0) /
                    read_limit(folder, "cpu.cfs_period_us", 0));
}

static double read_memory(const char *folder)
{
    return fmin(fmin(read_limit(folder, "memory.max", 0), read_limit(folder, "memory.high", 0)),
                read_limit(folder, "memory.limit_in_bytes", 0));
}

/* A container often sees its own cgroup at the mount's top, so every level is tried. */
static double least_on_path(const char *mount, struct span path, limit_reader *read_level)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", mount, (int)path.length, path.text);
    double least = read_level(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        least = fmin(least, read_level(folder));
    }
    return least;
}

static bool lists(struct span controllers, const char *controller)
{
    while (controllers.text)
        if (span_is(span_split(&controllers, ','), controller))
            return true;
    return false;
}

static double least_limit(const char *root, const char *controller, limit_reader *read_level)
{
    char text[PATH_MAX], mount[PATH_MAX / 2];
    snprintf(text, sizeof text, "%s/proc/self/cgroup", root);
    FILE *file = fopen(text, "re");
    double least = INFINITY;
    /* Lines are "4:cpu,cpuacct:/path" for v1, and "0::/path" for v2. */
    while (file && fgets(text, sizeof text, file)) {
        struct span path = span_of(text);
        span_split(&path, ':');
        struct span controllers = path.text ? span_split(&path, ':') : path;
        if (!path.text || (controllers.length && !lists(controllers, controller)))
            continue;
        snprintf(mount, sizeof mount, "%s/sys/fs/cgroup/%s", root,
                 controllers.length ? controller : "");
        least = fmin(least, least_on_path(mount, span_trim(path), read_level));
    }
    if (file)
        fclose(file);
    return least;
}

int cgroup_cores(const char *root, int most)
{
    return (int)fmax(1, ceil(fmin(least_limit(root, "cpu", read_cores), most)));
}

size_t cgroup_memory(const char *root, size_t most)
{
    double limit = least_limit(root, "memory", read_memory);
    return limit < (double)most ? (size_t)limit : most;
}
