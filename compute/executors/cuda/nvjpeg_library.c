#include "compute/executors/cuda/nvjpeg_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Without it, chroma is repeated and not interpolated as libjpeg does: up to 85 levels apart. */
#define HANDLE_FLAGS (NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION)
/* Growing a buffer stalls the whole device, so pictures of similar size should fit the same. */
#define ALLOCATION_STEP (4 * MIB)

/* It is never unloaded: it holds a CUDA runtime of its own, with exit handlers. */
static void *load_library(struct error *err)
{
    static const char *const folders[] = {"", NVJPEG_FOLDER "/", "/usr/local/cuda/lib64/"};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        char path[sizeof NVJPEG_FOLDER + 64];
        snprintf(path, sizeof path, "%slibnvjpeg.so.%d", folders[i], NVJPEG_VER_MAJOR);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
    }
    set_error(err, ERR_EXECUTOR_UNAVAILABLE,
              "libnvjpeg.so.%d was not found: install it, or name its folder in LD_LIBRARY_PATH",
              NVJPEG_VER_MAJOR);
    return NULL;
}

static bool find_calls(struct nvjpeg *nv, void *library, struct error *err)
{
    const struct {
        const char *name;
        void *slot;
    } calls[] = {
#define NVJPEG_CALL(name) {"nvjpeg" #name, &nv->name},
#include "compute/executors/cuda/nvjpeg_calls.h"
#undef NVJPEG_CALL
    };
    for (int i = 0; i < COUNT_OF(calls); i++) {
        void *function = dlsym(library, calls[i].name);
        if (!function)
            return fail(err, ERR_EXECUTOR_UNAVAILABLE, "this nvJPEG lacks %s", calls[i].name);
        memcpy(calls[i].slot, &function, sizeof function);
    }
    return true;
}

static int allocate_on_device(void **memory, size_t size)
{
    return cudaMalloc(memory, size);
}

static int allocate_on_host(void **memory, size_t size, unsigned flags)
{
    return cudaHostAlloc(memory, size, flags);
}

/* These two report no failure, on which nvJPEG would abort. */
static int free_on_device(void *memory)
{
    (void)cudaFree(memory);
    return 0;
}

static int free_on_host(void *memory)
{
    (void)cudaFreeHost(memory);
    return 0;
}

static nvjpegStatus_t create_handle(struct nvjpeg *nv, nvjpegBackend_t backend,
                                    nvjpegHandle_t *handle)
{
    nvjpegHandle_t created = NULL;
    nvjpegStatus_t status =
        nv->CreateEx(backend, &nv->device_allocator, &nv->host_allocator, HANDLE_FLAGS, &created);
    if (status)
        return status;
    nv->SetDeviceMemoryPadding(ALLOCATION_STEP, created);
    nv->SetPinnedMemoryPadding(ALLOCATION_STEP, created);
    *handle = created;
    return status;
}

bool nvjpeg_open(struct nvjpeg *nv, struct gpu_device *device, struct error *err)
{
    nv->device = device;
    nv->device_allocator = (nvjpegDevAllocator_t){allocate_on_device, free_on_device};
    nv->host_allocator = (nvjpegPinnedAllocator_t){allocate_on_host, free_on_host};
    void *library = load_library(err);
    if (!library || !find_calls(nv, library, err) ||
        !nvjpeg_check(nv, create_handle(nv, NVJPEG_BACKEND_DEFAULT, &nv->handle), "starting nvJPEG",
                      err))
        return false;
    unsigned engines = 0;
    unsigned cores_per_engine = 0;
    if (!create_handle(nv, NVJPEG_BACKEND_HARDWARE, &nv->hardware) &&
        !nv->GetHardwareDecoderInfo(nv->hardware, &engines, &cores_per_engine))
        nv->engine_count = (int)(engines * cores_per_engine);
    return true;
}

void nvjpeg_close(struct nvjpeg *nv)
{
    if (cuda_is_lost(nv->device))
        return;
    if (nv->hardware)
        nv->Destroy(nv->hardware);
    if (nv->handle)
        nv->Destroy(nv->handle);
}

bool nvjpeg_check(const struct nvjpeg *nv, nvjpegStatus_t status, const char *doing,
                  struct error *err)
{
    static const struct {
        enum error_code code;
        const char *text;
    } meanings[] = {
        [NVJPEG_STATUS_NOT_INITIALIZED] = {ERR_DEVICE, "not initialized"},
        [NVJPEG_STATUS_INVALID_PARAMETER] = {ERR_UNSUPPORTED_FORMAT, "invalid parameter"},
        [NVJPEG_STATUS_BAD_JPEG] = {ERR_DAMAGED_IMAGE, "bad JPEG"},
        [NVJPEG_STATUS_JPEG_NOT_SUPPORTED] = {ERR_UNSUPPORTED_FORMAT, "JPEG not supported"},
        [NVJPEG_STATUS_ALLOCATOR_FAILURE] = {ERR_DEVICE_MEMORY, "out of memory"},
        [NVJPEG_STATUS_EXECUTION_FAILED] = {ERR_DEVICE, "execution failed"},
        [NVJPEG_STATUS_ARCH_MISMATCH] = {ERR_DEVICE, "architecture mismatch"},
        [NVJPEG_STATUS_INTERNAL_ERROR] = {ERR_DEVICE, "internal error"},
        [NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED] = {ERR_UNSUPPORTED_FORMAT, "not implemented"},
        [NVJPEG_STATUS_INCOMPLETE_BITSTREAM] = {ERR_DAMAGED_IMAGE, "incomplete bitstream"},
    };
    if (status == NVJPEG_STATUS_SUCCESS)
        return true;
    bool known = (int)status < COUNT_OF(meanings);
    return fail(err, known ? meanings[status].code : ERR_DEVICE, "%s: %s failed: %s (nvJPEG %d)",
                nv->device->info.id, doing, known ? meanings[status].text : "unknown error",
                (int)status);
}

bool nvjpeg_finish(const struct nvjpeg *nv, nvjpegStatus_t status, cudaStream_t stream,
                   const char *doing, struct error *err)
{
    /* CUDA's error comes first, since only it can tell that the device is lost. */
    return cuda_finish(nv->device, stream, err) && nvjpeg_check(nv, status, doing, err);
}
