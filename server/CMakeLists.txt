pkg_check_modules(SERVER_LIBS REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75 inih)

# All but main(), so that tests can link it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(rasterd_server STATIC ${sources})
target_link_libraries(rasterd_server PUBLIC rasterd_client PRIVATE PkgConfig::SERVER_LIBS m)

add_executable(rasterd main.c)
target_link_libraries(rasterd PRIVATE rasterd_server)
