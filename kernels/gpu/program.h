/* All the GPU loops: what nvcc compiles, and what the build expands into the OpenCL source. */
#pragma once

#include "kernels/gpu/box.h"
#include "kernels/gpu/composite.h"
#include "kernels/gpu/convolve.h"
#include "kernels/gpu/dabs.h"
#include "kernels/gpu/gather.h"
#include "kernels/gpu/harris.h"
#include "kernels/gpu/jpeg_decode.h"
#include "kernels/gpu/jpeg_join.h"
#include "kernels/gpu/peaks.h"
#include "kernels/gpu/point.h"
#include "kernels/gpu/pool.h"
#include "kernels/gpu/resample.h"
#include "kernels/gpu/unsharp.h"
#include "kernels/gpu/warp.h"
