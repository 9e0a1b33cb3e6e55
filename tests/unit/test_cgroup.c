/* Limits from made-up cgroup trees, on a machine of 64 cores and 256 GiB. */
#include "compute/base/util.h"
#include "server/cgroup.h"
#include "tests/unit/made_up_root.h"

static void assert_limits(const char *root, int cores, size_t memory)
{
    assert_int_equal(cgroup_cores(root, 64), cores);
    assert_int_equal(cgroup_memory(root, 256 * GIB), memory);
}

static void v2_takes_the_least_on_the_way_up(void **state)
{
    assert_limits(*state, 64, 256 * GIB);
    put(*state, "proc/self/cgroup", "0::/pods/one");
    put(*state, "sys/fs/cgroup/pods/one/cpu.max", "max 100000");
    put(*state, "sys/fs/cgroup/pods/one/memory.max", "max");
    assert_limits(*state, 64, 256 * GIB);
    put(*state, "sys/fs/cgroup/pods/cpu.max", "200000 100000");
    put(*state, "sys/fs/cgroup/pods/memory.max", "2147483648");
    assert_limits(*state, 2, 2 * GIB);
    put(*state, "sys/fs/cgroup/pods/one/cpu.max", "10000 100000");
    put(*state, "sys/fs/cgroup/pods/one/memory.high", "1073741824");
    assert_limits(*state, 1, GIB);
}

static void v1_finds_a_containers_own_group_at_the_top(void **state)
{
    put(*state, "proc/self/cgroup",
        "5:cpuset:/\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n0::/");
    put(*state, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
    put(*state, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    assert_limits(*state, 64, 256 * GIB);
    put(*state, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912");
    assert_limits(*state, 3, 512 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(v2_takes_the_least_on_the_way_up, make_root, remove_root),
        cmocka_unit_test_setup_teardown(v1_finds_a_containers_own_group_at_the_top, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
