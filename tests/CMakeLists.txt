pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(libraries_under_test rasterd_server rasterd_api rasterd_worker rasterd_compute)

# Each unit/test_*.c is a cmocka program.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(unit ${units})
  get_filename_component(name ${unit} NAME_WE)
  add_executable(${name} ${unit})
  target_link_libraries(${name} PRIVATE ${libraries_under_test} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Folders with programs of their own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
