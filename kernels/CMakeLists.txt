file(GLOB host_sources CONFIGURE_DEPENDS *.c host/*.c gpu/*.c)
add_library(rasterd_kernels STATIC ${host_sources})
target_link_libraries(rasterd_kernels PUBLIC m)

# The CPU loops, once for each instruction-set tier.
file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.c)
function(add_cpu_tier tier)
  add_library(rasterd_cpu_${tier} OBJECT ${cpu_sources})
  target_compile_definitions(rasterd_cpu_${tier} PRIVATE CPU_TIER=${tier})
  # -fopenmp-simd: `omp simd` tells the compiler that rows do not overlap.
  target_compile_options(rasterd_cpu_${tier} PRIVATE -fopenmp-simd ${ARGN})
  target_sources(rasterd_kernels PRIVATE $<TARGET_OBJECTS:rasterd_cpu_${tier}>)
endfunction()

add_cpu_tier(base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_tier(avx2 -mavx2 -mfma)
  add_cpu_tier(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mfma -mprefer-vector-width=512)
endif()

# The GPU loops, as OpenCL source text and as CUDA. program.h includes each header that has an
# entry point.
file(GLOB gpu_headers CONFIGURE_DEPENDS *.h maths/*.h gpu/*.h)
set(includes "")
foreach(header IN LISTS gpu_headers)
  file(STRINGS ${header} entry_points REGEX "^K_(LEAN_)?ENTRY ")
  if(entry_points)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${header})
    string(APPEND includes "#include \"${name}\"\n")
  endif()
endforeach()
set(program ${CMAKE_CURRENT_BINARY_DIR}/program.h)
file(CONFIGURE OUTPUT ${program} CONTENT "${includes}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gpu_headers})

set(opencl_source ${CMAKE_CURRENT_BINARY_DIR}/program.cl)
add_custom_command(
  OUTPUT ${opencl_source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DINPUT=${program}
          -DOUTPUT=${opencl_source} -P ${PROJECT_SOURCE_DIR}/cmake/expand_includes.cmake
  DEPENDS ${program} ${gpu_headers} ${PROJECT_SOURCE_DIR}/cmake/expand_includes.cmake
  VERBATIM)
embed_file(rasterd_kernels gpu_opencl_source ${opencl_source})

if(RASTERD_HAVE_CUDA)
  target_sources(rasterd_kernels PRIVATE gpu/program.cu gpu/merged.cu)
  set_source_files_properties(gpu/program.cu PROPERTIES
                              INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
endif()
