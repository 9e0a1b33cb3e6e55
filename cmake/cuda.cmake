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

set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING
    "GPUs to compile for: `native` for this machine's, or nothing for all from Turing on")
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES OFF)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)

# Assembles one PTX into the machine code of several generations, as far as nvcc knows them.
# CMAKE_CUDA_ARCHITECTURES would compile the source anew for each, which takes three times as long.
function(add_machine_code ptx)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known
                  COMMAND_ERROR_IS_FATAL ANY)
  foreach(generation IN LISTS ARGN)
    if(known MATCHES "sm_${generation}\n")
      string(APPEND CMAKE_CUDA_FLAGS " --generate-code=arch=compute_${ptx},code=sm_${generation}")
    endif()
  endforeach()
  set(CMAKE_CUDA_FLAGS ${CMAKE_CUDA_FLAGS} PARENT_SCOPE)
endfunction()

# A driver refuses the PTX of a newer toolkit, so PTX serves only cards that are newer than nvcc.
# Machine code also runs on later cards of its major version: 86 on Ada, and 100 on 103.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  string(APPEND CMAKE_CUDA_FLAGS " --generate-code=arch=compute_75,code=compute_75")
  add_machine_code(75 75 80 86)
  add_machine_code(90 90 100 120)
  # Each Jetson needs code of its own.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    add_machine_code(75 87)
    add_machine_code(90 101 110)
  endif()
endif()

string(APPEND CMAKE_CUDA_FLAGS " --fmad=false")
if(RASTERD_WERROR)
  string(APPEND CMAKE_CUDA_FLAGS " --Werror all-warnings")
endif()

set(RASTERD_HAVE_CUDA ON)
message(STATUS "CUDA executor: built with ${CMAKE_CUDA_COMPILER}")
