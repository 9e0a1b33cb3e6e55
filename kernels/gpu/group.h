/* The one size of a GPU group, and how thread_x() and thread_y() lay it out. */
#pragma once

#define GPU_GROUP_SIZE 256
#define GPU_GROUP_WIDTH 32
#define GPU_GROUP_HEIGHT (GPU_GROUP_SIZE / GPU_GROUP_WIDTH)
