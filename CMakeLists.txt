cmake_minimum_required(VERSION 3.22)
project(rasterd VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "HTTP image-processing daemon for CUDA, OpenCL and OpenMP")

option(RASTERD_CUDA "Build the CUDA executor if nvcc is found" ON)
option(RASTERD_TESTS "Build the C tests and the benchmarks" OFF)
option(RASTERD_WERROR "Treat compiler warnings as errors" OFF)
set(RASTERD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize= (address,undefined or thread)")

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/embed.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(kernels)
add_subdirectory(compute)
add_subdirectory(api)
add_subdirectory(client)
add_subdirectory(server)
add_subdirectory(worker)

if(RASTERD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/install.cmake)
