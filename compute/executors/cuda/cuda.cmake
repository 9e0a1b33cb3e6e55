# The CUDA back end's host code, which is C.
set(here ${CMAKE_CURRENT_LIST_DIR})
if(NOT RASTERD_HAVE_CUDA)
  target_sources(rasterd_compute PRIVATE ${here}/absent.c)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
target_sources(rasterd_compute PRIVATE ${here}/device.c ${here}/lane.c ${here}/launch.c
                                       ${here}/status.c)
target_link_libraries(rasterd_compute PRIVATE CUDA::cudart_static)
