#include "compute/engine/availability.h"

static const char *why_missing(const struct engine *engine, const char *name)
{
    for (int i = 0; i < engine->device_count; i++) {
        const struct device_status *status = &engine->devices[i].status;
        if (device_is_named(&status->info, name) && status->state != DEVICE_READY)
            return status->why;
    }
    for (int i = 0; i < COUNT_OF(engine->discoveries); i++) {
        const struct discovery *discovery = &engine->discoveries[i];
        if (name_is_of_executor(name, discovery->backend->executor))
            return discovery->pending         ? "it is still starting"
                   : discovery->why_none.code ? discovery->why_none.detail
                                              : "there is no such device";
    }
    return name_is_of_executor(name, "openmp") ? "there is no such device" : NULL;
}

void explain_unavailable(const struct engine *engine, const char *name, struct error *err)
{
    const char *why = name ? why_missing(engine, name) : NULL;
    if (why)
        set_error(err, ERR_EXECUTOR_UNAVAILABLE, "%s is not available: %s", name, why);
    else if (name)
        set_error(err, ERR_BAD_PARAMETER,
                  "executor must be auto, cuda, opencl, openmp or a device id such as cuda:0, "
                  "not '%s'",
                  name);
    else
        set_error(err, ERR_EXECUTOR_UNAVAILABLE, "no executor is ready; see /v1/devices");
}
