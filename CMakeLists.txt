cmake_minimum_required(VERSION 3.22)
project(rasterd VERSION 0.1.0 LANGUAGES C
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

foreach(part kernels compute api server)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

if(RASTERD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/install.cmake OPTIONAL)
