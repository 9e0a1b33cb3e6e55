# Sets RASTERD_HAVE_CUDA, and enables the language when there is an nvcc.
set(RASTERD_HAVE_CUDA OFF)
if(NOT RASTERD_CUDA)
  message(STATUS "CUDA executor: left out (RASTERD_CUDA is off)")
  return()
endif()

find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc HINTS /usr/local/cuda/bin)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "CUDA executor: left out, because nvcc was not found. To get it, install "
                 "NVIDIA's CUDA toolkit (https://developer.nvidia.com/cuda-downloads), put nvcc on "
                 "PATH and configure again. Until then an NVIDIA card serves through OpenCL.")
  return()
endif()

# Machine code for Hopper; the driver compiles the Turing PTX once for any other card.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real CACHE STRING "GPU generations to compile for")
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)

string(APPEND CMAKE_CUDA_FLAGS " --fmad=false")
if(RASTERD_WERROR)
  string(APPEND CMAKE_CUDA_FLAGS " --Werror all-warnings")
endif()

set(RASTERD_HAVE_CUDA ON)
message(STATUS "CUDA executor: built with ${CMAKE_CUDA_COMPILER}")
