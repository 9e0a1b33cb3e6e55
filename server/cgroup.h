/* What a container leaves to the process. `root` goes before /proc and /sys: "" outside tests. */
#pragma once

#include <stddef.h>

/* Each is `most`, or less if the process's cgroup (v1 or v2) or one above it says so. */
int cgroup_cores(const char *root, int most);
size_t cgroup_memory(const char *root, size_t most);
