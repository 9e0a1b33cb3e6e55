/* Copies of whole buffers between the host and a device. */
#include "compute/executors/gpu/gpu.h"

bool gpu_upload_buffer(struct gpu_lane *lane, struct gpu_buffer *to, size_t offset,
                       struct buffer *from, struct error *err)
{
    size_t size = from->size;
    return lane->device->backend->upload(lane, (struct gpu_rows){to, offset, size},
                                         (struct host_rows){from->data, size, from}, size, 1, err);
}

bool gpu_download_buffer(struct gpu_lane *lane, struct buffer *to, struct gpu_buffer *from,
                         struct error *err)
{
    size_t size = to->size;
    return lane->device->backend->download(lane, (struct host_rows){to->data, size, to},
                                           (struct gpu_rows){from, 0, size}, size, 1, err);
}
