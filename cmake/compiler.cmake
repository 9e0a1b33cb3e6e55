# Language level, warnings and sanitizers, for every target.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)

# A contracted a*b+c rounds once instead of twice, and the executors would no longer agree.
string(APPEND CMAKE_C_FLAGS " -ffp-contract=off -fno-math-errno -fno-trapping-math")
string(APPEND CMAKE_C_FLAGS " -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
                            " -Wvla -Wno-missing-field-initializers -Wno-unused-parameter")
if(RASTERD_WERROR)
  string(APPEND CMAKE_C_FLAGS " -Werror")
endif()

if(RASTERD_SANITIZE)
  add_compile_definitions(RASTERD_SANITIZED)
  string(APPEND CMAKE_C_FLAGS " -fsanitize=${RASTERD_SANITIZE} -fno-sanitize-recover=all"
                              " -fno-omit-frame-pointer -g1")
endif()
