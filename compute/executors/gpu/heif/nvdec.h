/* NVIDIA's video engines, through the driver's libnvcuvid, which is loaded at run time. */
#pragma once

#include "compute/base/clock.h"
#include "compute/codecs/heif/layout.h"
#include "compute/executors/gpu/gpu.h"

/* The library, and the decoders that one CUDA device keeps open. Any thread may use it. */
struct nvdec *nvdec_open(struct gpu_device *device, struct buffer_pool *pool, struct error *err);
void nvdec_close(struct nvdec *nvdec);

/*
 * Decodes a byte stream with an IDR picture for each tile of a checked grid, and waits. A failure
 * leaves the image empty.
 */
bool nvdec_decode(struct nvdec *nvdec, struct gpu_lane *lane, const struct heif_grid *grid,
                  struct bytes stream, const struct deadline *deadline, struct gpu_image *image,
                  struct error *err);
