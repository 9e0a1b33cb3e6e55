# Preloaded by the fault tests, which look for it beside the binary.
add_library(opencl_shim MODULE opencl_shim.c)
target_link_libraries(opencl_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(opencl_shim PROPERTIES PREFIX ""
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
