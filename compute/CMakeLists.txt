find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(COMPUTE_LIBS REQUIRED IMPORTED_TARGET
                  OpenCL libjpeg libpng libisal libdeflate zlib libwebp libwebpdemux libwebpmux libtiff-4>=4.5
                  lcms2 expat libmypaint sqlite3)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/compute/text/")
list(FILTER sources EXCLUDE REGEX "/executors/(cuda|gpu/heif)/")
# These are built into the worker.
list(FILTER sources EXCLUDE REGEX "/compute/codecs/(heif|avif|jxl|svg|ora)")
add_library(rasterd_compute STATIC ${sources})
target_link_libraries(rasterd_compute
                      PUBLIC rasterd_kernels Threads::Threads
                      PRIVATE OpenMP::OpenMP_C PkgConfig::COMPUTE_LIBS ${CMAKE_DL_LIBS})

include(codecs/codecs.cmake)
include(executors/cuda/cuda.cmake)
include(text/text.cmake)
include(executors/gpu/heif/heif.cmake)
