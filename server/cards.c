#include "server/cards.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DISPLAY_CLASS 0x03

struct maker {
    unsigned vendor;
    const char *name;
    const char *modules[3]; /* The kernel's drivers under which its cards compute. */
    const char *files[3];   /* The device files that they need. None: the card's render node. */
    /* What to do without the module, the files, the files in a container, and a library. */
    const char *get_module, *get_files, *pass_files, *get_library;
};

static const struct maker makers[] = {
    {VENDOR_NVIDIA,
     "NVIDIA",
     {"nvidia"},
     {"/dev/nvidiactl", "/dev/nvidia-uvm"},
     "install NVIDIA's own driver and restart the machine",
     "run nvidia-smi and nvidia-modprobe -c 0 -u as root",
     "install NVIDIA's Container Toolkit and start it with --gpus all",
     "install the driver's CUDA and OpenCL libraries (in a container, put compute in "
     "NVIDIA_DRIVER_CAPABILITIES), and check that CUDA_VISIBLE_DEVICES does not hide the card"},
    {VENDOR_AMD,
     "AMD",
     {"amdgpu"},
     {NULL},
     "install the card's firmware and load amdgpu",
     "check that udev runs",
     "start it with --device /dev/dri, and for ROCm also --device /dev/kfd",
     "install ROCm's OpenCL runtime, or install mesa-opencl-icd and set RUSTICL_ENABLE=radeonsi"},
    {VENDOR_INTEL,
     "Intel",
     {"i915", "xe"},
     {NULL},
     "install the card's firmware and load i915 or xe",
     "check that udev runs",
     "start it with --device /dev/dri",
     "install intel-opencl-icd"},
};

/* 0 if the card's folder has no such file. */
static unsigned long read_number(const char *card, const char *name)
{
    char path[PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s/%s", card, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    unsigned long number = fgets(text, sizeof text, file) ? strtoul(text, NULL, 16) : 0;
    fclose(file);
    return number;
}

static bool exists(const char *root, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    return access(path, F_OK) == 0;
}

static bool is_container(const char *root)
{
    return exists(root, "/.dockerenv") || exists(root, "/run/.containerenv") ||
           getenv("KUBERNETES_SERVICE_HOST");
}

/* Each explain_ function prints the cause and the remedy, or is false if it finds no fault. */
static bool explain_module(const struct maker *maker, const char *card, FILE *out)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    snprintf(path, sizeof path, "%s/driver", card);
    if (readlink(path, target, sizeof target - 1) < 0) {
        fprintf(out, "it has no kernel driver; %s\n", maker->get_module);
        return true;
    }
    for (const char *const *module = maker->modules; *module; module++)
        if (strcmp(basename(target), *module) == 0)
            return false;
    fprintf(out, "its kernel driver is %s; %s\n", basename(target), maker->get_module);
    return true;
}

static bool explain_file(const struct maker *maker, const char *root, const char *name, FILE *out)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    struct stat status;
    if (stat(path, &status) != 0) {
        if (is_container(root))
            fprintf(out, "this container was not given %s; %s\n", name, maker->pass_files);
        else
            fprintf(out, "%s is missing; %s\n", name, maker->get_files);
        return true;
    }
    if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) == 0)
        return false;
    const struct group *group = getgrgid(status.st_gid);
    fprintf(out, "this user may not open %s; ", name);
    if (status.st_gid == 0 || !(status.st_mode & S_IWGRP))
        fputs("let a group of this user read and write it\n", out);
    else if (group && !is_container(root))
        fprintf(out, "add the user to the group %s, and log in again\n", group->gr_name);
    else
        fprintf(out, "add the user to group %u (Docker: --group-add)\n", status.st_gid);
    return true;
}

static bool explain_files(const struct maker *maker, const char *root, const char *card, FILE *out)
{
    for (const char *const *name = maker->files; *name; name++)
        if (explain_file(maker, root, *name, out))
            return true;
    if (*maker->files)
        return false;
    char path[PATH_MAX];
    glob_t nodes = {0};
    snprintf(path, sizeof path, "%s/drm/renderD*", card);
    bool has_node = glob(path, 0, NULL, &nodes) == 0;
    snprintf(path, sizeof path, "/dev/dri/%s", has_node ? basename(nodes.gl_pathv[0]) : "renderD*");
    globfree(&nodes);
    return explain_file(maker, root, path, out);
}

static void explain_card(const struct maker *maker, const char *root, const char *card, FILE *out)
{
    fprintf(out, "the %s card at %s is not used: ", maker->name, basename(card));
    if (!explain_module(maker, card, out) && !explain_files(maker, root, card, out))
        fprintf(out, "no executor has a driver for it; %s\n", maker->get_library);
}

static bool has_device(const struct engine_status *status, unsigned vendor)
{
    for (int i = 0; i < status->device_count; i++)
        if (status->devices[i].info.is_gpu && status->devices[i].info.vendor == vendor)
            return true;
    return false;
}

/* NULL if the maker has none. */
static const char *find_card(const glob_t *cards, unsigned vendor)
{
    for (size_t i = 0; i < cards->gl_pathc; i++) {
        const char *card = cards->gl_pathv[i];
        if (read_number(card, "class") >> 16 == DISPLAY_CLASS &&
            read_number(card, "vendor") == vendor)
            return card;
    }
    return NULL;
}

void explain_unused_cards(const char *root, const struct engine_status *status, FILE *out)
{
    char pattern[PATH_MAX];
    glob_t cards = {0};
    snprintf(pattern, sizeof pattern, "%s/sys/bus/pci/devices/*", root);
    glob(pattern, 0, NULL, &cards);
    for (const struct maker *maker = makers; maker < makers + COUNT_OF(makers); maker++) {
        const char *card = find_card(&cards, maker->vendor);
        if (card && !has_device(status, maker->vendor))
            explain_card(maker, root, card, out);
    }
    globfree(&cards);
}
