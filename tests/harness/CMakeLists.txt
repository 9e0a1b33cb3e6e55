add_executable(harness main.c calls.c pictures.c)
target_link_libraries(harness PRIVATE rasterd_api rasterd_compute)

# Each exits with 77 where there is no such device.
foreach(executor openmp opencl cuda)
  add_test(NAME harness_${executor} COMMAND harness --executor ${executor})
  set_tests_properties(harness_${executor} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
endforeach()
