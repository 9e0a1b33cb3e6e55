add_executable(harness main.c calls.c pictures.c)
target_link_libraries(harness PRIVATE rasterd_api rasterd_compute)

# Under a sanitizer, all the usual sizes would take many minutes.
if(RASTERD_SANITIZE)
  set(sizes --size 5x3 --size 33x17 --size 260x40)
endif()

# Each exits with 77 where there is no such device. Their cost has them started first.
foreach(executor openmp opencl cuda)
  add_test(NAME harness_${executor} COMMAND harness --executor ${executor} ${sizes})
  set_tests_properties(harness_${executor} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200 COST 100)
endforeach()
