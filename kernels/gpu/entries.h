/* Every GPU entry point. The includer defines GPU_ENTRY(name). */
GPU_ENTRY(point)
