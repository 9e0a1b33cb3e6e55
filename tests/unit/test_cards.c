/* What a newcomer is told at each step of setting a card up, on made-up machines. */
#include <unistd.h>

#include "server/cards.h"
#include "tests/unit/made_up_root.h"

#define CARD "sys/bus/pci/devices/0000:01:00.0/"
#define NOBODY 65534

static struct engine_status no_devices;

static const char *path_of(const char *root, const char *name)
{
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

static void put_card(const char *root, const char *class, const char *vendor)
{
    put(root, CARD "class", class);
    put(root, CARD "vendor", vendor);
}

static void bind_driver(const char *root, const char *link)
{
    unlink(path_of(root, CARD "driver"));
    assert_int_equal(symlink(link, path_of(root, CARD "driver")), 0);
}

static void put_device_file(const char *root, const char *name, mode_t mode)
{
    put(root, name, "");
    assert_int_equal(chmod(path_of(root, name), mode), 0);
}

/* NULL words: it says nothing. It asks as another user than root, who may open anything. */
static void assert_says(const char *root, const struct engine_status *status, const char *words)
{
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    bool was_root = geteuid() == 0;
    if (was_root && seteuid(NOBODY) != 0)
        skip();
    explain_unused_cards(root, status, out);
    if (was_root)
        assert_int_equal(seteuid(0), 0);
    fclose(out);
    if (words ? !strstr(text, words) : *text)
        fail_msg("it says \"%s\"", text);
}

static void test_an_nvidia_card(void **state)
{
    const char *root = *state;
    put_card(root, "0x030200", "0x10de");
    assert_says(root, &no_devices, "NVIDIA card at 0000:01:00.0 is not used: it has no kernel");
    bind_driver(root, "../../drivers/nouveau");
    assert_says(root, &no_devices, "its kernel driver is nouveau; install NVIDIA's own");
    bind_driver(root, "../../drivers/nvidia");
    put_device_file(root, "dev/nvidiactl", 0666);
    assert_says(root, &no_devices, "/dev/nvidia-uvm is missing; run nvidia-smi");
    put(root, ".dockerenv", "");
    assert_says(root, &no_devices, "--gpus all");
    put_device_file(root, "dev/nvidia-uvm", 0666);
    assert_says(root, &no_devices, "NVIDIA_DRIVER_CAPABILITIES");
}

static void test_integrated_graphics(void **state)
{
    const char *root = *state;
    put_card(root, "0x030000", "0x8086");
    bind_driver(root, "../../drivers/xe");
    put(root, CARD "drm/renderD129/dev", "226:129");
    put_device_file(root, "dev/dri/renderD128", 0666);
    assert_says(root, &no_devices, "/dev/dri/renderD129 is missing");
    put_device_file(root, "dev/dri/renderD129", 0400);
    assert_says(root, &no_devices, "this user may not open /dev/dri/renderD129");
    assert_int_equal(chmod(path_of(root, "dev/dri/renderD129"), 0666), 0);
    assert_says(root, &no_devices, "install intel-opencl-icd");

    static struct engine_status found = {{{.info.vendor = VENDOR_INTEL}}, 1};
    assert_says(root, &found, "install intel-opencl-icd");
    found.devices[0].info.is_gpu = true;
    assert_says(root, &found, NULL);
}

static void test_a_machine_without_cards(void **state)
{
    assert_says(*state, &no_devices, NULL);
    put_card(*state, "0x020000", "0x8086");
    assert_says(*state, &no_devices, NULL);
}

int main(void)
{
    unsetenv("KUBERNETES_SERVICE_HOST");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_an_nvidia_card, make_root, remove_root),
        cmocka_unit_test_setup_teardown(test_integrated_graphics, make_root, remove_root),
        cmocka_unit_test_setup_teardown(test_a_machine_without_cards, make_root, remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
