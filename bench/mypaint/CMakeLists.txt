pkg_check_modules(MYPAINT REQUIRED IMPORTED_TARGET libmypaint)
add_executable(bench_mypaint surface.c)
target_link_libraries(bench_mypaint PRIVATE PkgConfig::MYPAINT)
