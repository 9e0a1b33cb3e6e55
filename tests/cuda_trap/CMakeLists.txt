# The daemon, with kernels that can be made to trap, for e2e/test_gpu_trap.py.
if(RASTERD_HAVE_CUDA)
  add_executable(rasterd_trap ${PROJECT_SOURCE_DIR}/server/main.c trap.cu)
  target_link_libraries(rasterd_trap PRIVATE ${libraries_under_test})
  target_link_options(rasterd_trap PRIVATE LINKER:--wrap=gpu_cuda_entry)
endif()
