# The CUDA back end's host code, which is C, and nvJPEG's header if there is one.
set(here ${CMAKE_CURRENT_LIST_DIR})
if(NOT RASTERD_HAVE_CUDA)
  target_sources(rasterd_compute PRIVATE ${here}/absent.c)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
target_sources(rasterd_compute PRIVATE ${here}/device.c ${here}/lane.c ${here}/status.c)
target_link_libraries(rasterd_compute PRIVATE CUDA::cudart_static)

find_path(NVJPEG_INCLUDE_DIR nvjpeg.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT NVJPEG_INCLUDE_DIR)
  message(STATUS "JPEG on the GPU: left out, because nvjpeg.h was not found. To get it, install "
                 "nvJPEG (libnvjpeg-dev), or name its prefix in CMAKE_PREFIX_PATH.")
  target_sources(rasterd_compute PRIVATE ${here}/jpeg_absent.c)
  return()
endif()

# The library is loaded at run time: from the loader's path, or else from beside this header.
message(STATUS "JPEG on the GPU: built with ${NVJPEG_INCLUDE_DIR}/nvjpeg.h")
cmake_path(SET nvjpeg_folder NORMALIZE ${NVJPEG_INCLUDE_DIR}/../lib)
set(nvjpeg_sources nvjpeg_library.c jpeg.c jpeg_encoder.c jpeg_engines.c)
list(TRANSFORM nvjpeg_sources PREPEND ${here}/)
target_sources(rasterd_compute PRIVATE ${nvjpeg_sources})
set_source_files_properties(${nvjpeg_sources} PROPERTIES
                            COMPILE_OPTIONS "-idirafter;${NVJPEG_INCLUDE_DIR}"
                            COMPILE_DEFINITIONS NVJPEG_FOLDER="${nvjpeg_folder}")
