# Preloaded by the tests of store-dir, which look for it beside the binary.
add_library(disk_shim MODULE disk_shim.c)
target_link_libraries(disk_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(disk_shim PROPERTIES PREFIX ""
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
