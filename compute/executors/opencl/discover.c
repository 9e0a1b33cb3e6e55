/* Lists the devices of all OpenCL platforms. */
#include <stdio.h>
#include <stdlib.h>

#include "compute/executors/opencl/backend.h"

#include <CL/cl_ext.h>

#define MAX_PLATFORMS 16
#define MAX_PLATFORM_DEVICES 32
#define TEXT_SIZE 1024 /* A query fails, and does not truncate, if its answer is too long. */

/* From cl_nv_device_attribute_query, which the standard headers have only in part. */
enum { NVIDIA_PCI_BUS = 0x4008, NVIDIA_PCI_SLOT = 0x4009, NVIDIA_PCI_DOMAIN = 0x400A };

static bool query(cl_device_id id, cl_device_info what, void *value, size_t size)
{
    return clGetDeviceInfo(id, what, size, value, NULL) == CL_SUCCESS;
}

static void find_bus_id(cl_device_id id, struct device_info *info)
{
    cl_device_pci_bus_info_khr pci = {0};
    if (!query(id, CL_DEVICE_PCI_BUS_INFO_KHR, &pci, sizeof pci)) {
        if (!query(id, NVIDIA_PCI_BUS, &pci.pci_bus, sizeof pci.pci_bus) ||
            !query(id, NVIDIA_PCI_SLOT, &pci.pci_device, sizeof pci.pci_device))
            return;
        query(id, NVIDIA_PCI_DOMAIN, &pci.pci_domain, sizeof pci.pci_domain);
        pci.pci_device >>= 3; /* The slot's low bits are the function. */
    }
    snprintf(info->bus_id, sizeof info->bus_id, GPU_BUS_ID_FORMAT, pci.pci_domain, pci.pci_bus,
             pci.pci_device);
}

static void describe(cl_platform_id platform, cl_device_id id, struct device_info *info)
{
    char name[TEXT_SIZE] = "";
    char driver[TEXT_SIZE] = "";
    char platform_name[TEXT_SIZE] = "";
    cl_device_type type = 0;
    cl_uint units = 0, vendor = 0;
    cl_bool is_unified = CL_FALSE;
    cl_device_fp_config floats = 0;
    cl_ulong memory = 0;
    query(id, CL_DEVICE_NAME, name, sizeof name);
    query(id, CL_DRIVER_VERSION, driver, sizeof driver);
    query(id, CL_DEVICE_TYPE, &type, sizeof type);
    query(id, CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units);
    query(id, CL_DEVICE_GLOBAL_MEM_SIZE, &memory, sizeof memory);
    query(id, CL_DEVICE_VENDOR_ID, &vendor, sizeof vendor);
    query(id, CL_DEVICE_HOST_UNIFIED_MEMORY, &is_unified, sizeof is_unified);
    query(id, CL_DEVICE_SINGLE_FP_CONFIG, &floats, sizeof floats);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
    *info = (struct device_info){
        .vendor = vendor,
        .is_gpu = !(type & CL_DEVICE_TYPE_CPU),
        .shares_memory = is_unified || (type & CL_DEVICE_TYPE_CPU),
        .integers_only =
            !(floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) || !(floats & CL_FP_DENORM),
        .compute_units = (int)units,
        .memory_bytes = memory,
    };
    snprintf(info->name, sizeof info->name, "%.127s", name);
    snprintf(info->platform, sizeof info->platform, "%.127s", platform_name);
    snprintf(info->driver, sizeof info->driver, "%.63s", driver);
    if (info->is_gpu)
        find_bus_id(id, info);
}

static int list_platform(cl_platform_id platform, struct gpu_device **devices, int capacity)
{
    cl_device_id ids[MAX_PLATFORM_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &count) != CL_SUCCESS)
        return 0;
    int found = 0;
    for (; found < min_int(min_int((int)count, COUNT_OF(ids)), capacity); found++) {
        struct opencl_device *device = calloc(1, sizeof *device);
        if (!device)
            break;
        device->id = ids[found];
        describe(platform, device->id, &device->base.info);
        devices[found] = &device->base;
    }
    return found;
}

/* So that opencl:0 is a GPU wherever there is one. Otherwise the order is kept. */
static void put_gpus_first(struct gpu_device **devices, int count)
{
    for (int i = 0, gpus = 0; i < count; i++) {
        struct gpu_device *device = devices[i];
        if (!device->info.is_gpu)
            continue;
        for (int j = i; j > gpus; j--)
            devices[j] = devices[j - 1];
        devices[gpus++] = device;
    }
}

int opencl_discover(struct gpu_device **devices, int capacity, struct error *why_none)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_int status = clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    if (status != CL_SUCCESS && status != CL_PLATFORM_NOT_FOUND_KHR) {
        set_error(why_none, ERR_EXECUTOR_UNAVAILABLE, "listing OpenCL platforms failed: %s (%d)",
                  opencl_status_name(status), status);
        return 0;
    }
    int found = 0;
    for (int i = 0; i < min_int((int)count, COUNT_OF(platforms)); i++)
        found += list_platform(platforms[i], devices + found, capacity - found);
    put_gpus_first(devices, found);
    for (int i = 0; i < found; i++)
        snprintf(devices[i]->info.id, sizeof devices[i]->info.id, "opencl:%u", (uint8_t)i);
    if (!found)
        set_error(why_none, ERR_EXECUTOR_UNAVAILABLE, "%s",
                  count ? "no OpenCL platform has a device (PoCL needs a writable cache folder: "
                          "set POCL_CACHE_DIR)"
                        : "no OpenCL platform is installed: install the GPU's OpenCL driver, or "
                          "pocl-opencl-icd for the CPU");
    return found;
}
