# Each fuzz_*.c is a libFuzzer target; scripts/fuzz builds and runs them. Any other build only
# compiles them, so that the compiler's warnings and clang-tidy reach them too.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz_*.c)
if(NOT (RASTERD_ORA AND ORA_FOUND))
  list(FILTER fuzzers EXCLUDE REGEX "/fuzz_ora.c$") # It calls libzip itself.
endif()
foreach(fuzzer ${fuzzers})
  get_filename_component(name ${fuzzer} NAME_WE)
  if(RASTERD_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(${name} ${fuzzer})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${fuzzer})
  endif()
  # libFuzzer has no C header that declares its entry points.
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  target_link_libraries(${name} PRIVATE ${libraries_under_test})
endforeach()

# The fuzzers aim at parsers, and clang takes many minutes to instrument the unrolled pixel loops.
if(RASTERD_SANITIZE MATCHES "fuzzer-no-link")
  get_directory_property(kernel_targets DIRECTORY ${PROJECT_SOURCE_DIR}/kernels BUILDSYSTEM_TARGETS)
  list(FILTER kernel_targets INCLUDE REGEX "^rasterd_cpu_")
  foreach(target ${kernel_targets})
    target_compile_options(${target} PRIVATE -fno-sanitize=all -Wno-pass-failed)
  endforeach()
endif()
