add_executable(bench_kernels rasterd.c)
target_link_libraries(bench_kernels PRIVATE rasterd_api rasterd_compute)

# The peer on the GPU, where NPP is installed.
if(RASTERD_HAVE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  find_path(NPP_INCLUDE_DIR nppi.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  set(npp_libraries "")
  foreach(part c ial if ig im)
    find_library(NPP_${part} NAMES npp${part} libnpp${part}.so.${CUDAToolkit_VERSION_MAJOR}
                 HINTS ${CUDAToolkit_LIBRARY_DIR})
    list(APPEND npp_libraries ${NPP_${part}})
  endforeach()
  if(NPP_INCLUDE_DIR AND NOT npp_libraries MATCHES NOTFOUND)
    add_executable(bench_npp npp.c)
    target_compile_options(bench_npp PRIVATE -idirafter ${NPP_INCLUDE_DIR})
    target_link_libraries(bench_npp PRIVATE ${npp_libraries} CUDA::cudart_static m)
  endif()
endif()
