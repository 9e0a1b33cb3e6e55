# rasterd-worker, and the codecs whose libraries the daemon must not link.
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

# All but main(), so that tests can link it.
add_library(rasterd_worker STATIC codec_list.c confine.c requests.c)
target_link_libraries(rasterd_worker PUBLIC rasterd_compute PRIVATE PkgConfig::SECCOMP m)

# Adds compute/codecs/NAME*.c and NAME/*.c, if the option is on and pkg-config finds the libraries.
function(add_worker_codec name)
  string(TOUPPER ${name} upper)
  option(RASTERD_${upper} "Read ${upper} if its libraries are found" ON)
  set(prefix ${PROJECT_SOURCE_DIR}/compute/codecs/${name})
  file(GLOB sources CONFIGURE_DEPENDS ${prefix}*.c ${prefix}/*.c)
  if(RASTERD_${upper} AND sources)
    pkg_check_modules(${upper} IMPORTED_TARGET ${ARGN})
  endif()
  if(RASTERD_${upper} AND ${upper}_FOUND)
    target_sources(rasterd_worker PRIVATE ${sources})
    target_compile_definitions(rasterd_worker PUBLIC HAVE_${upper})
    target_link_libraries(rasterd_worker PRIVATE PkgConfig::${upper})
  else()
    message(STATUS "${upper} is left out")
  endif()
endfunction()

add_worker_codec(heif libde265)
add_worker_codec(avif libavif)
add_worker_codec(jxl libjxl libjxl_threads)
add_worker_codec(svg librsvg-2.0 pangocairo fontconfig freetype2 harfbuzz)
add_worker_codec(ora libzip expat)

add_executable(rasterd-worker main.c)
target_link_libraries(rasterd-worker PRIVATE rasterd_worker)
# The libraries must find the functions of compute/codecs/svg/fonts.c.
set_target_properties(rasterd-worker PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(rasterd rasterd-worker)
