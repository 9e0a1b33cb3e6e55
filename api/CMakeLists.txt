pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)
pkg_check_modules(MYPAINT REQUIRED IMPORTED_TARGET libmypaint)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto>=3)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(rasterd_api STATIC ${sources})
target_link_libraries(rasterd_api
                      PUBLIC rasterd_compute PkgConfig::MYPAINT
                      PRIVATE PkgConfig::JANSSON PkgConfig::ISAL PkgConfig::CURL PkgConfig::CRYPTO m)
embed_file(rasterd_api openapi_frame openapi.json)
include(web.cmake)
target_compile_definitions(rasterd_api PUBLIC RASTERD_VERSION="${PROJECT_VERSION}")
