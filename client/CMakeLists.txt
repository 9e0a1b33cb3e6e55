pkg_check_modules(CLIENT_LIBS REQUIRED IMPORTED_TARGET libcurl jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rasterd_client STATIC ${sources})
target_link_libraries(rasterd_client PUBLIC rasterd_api PRIVATE PkgConfig::CLIENT_LIBS m)
