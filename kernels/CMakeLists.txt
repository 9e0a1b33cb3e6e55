add_library(rasterd_kernels STATIC isa.c)
target_link_libraries(rasterd_kernels PUBLIC m)
