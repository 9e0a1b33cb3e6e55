# The calls to NVDEC, against a mock of the driver's library. The test links it, so dlopen() finds it.
pkg_check_modules(MOCK IMPORTED_TARGET libde265 ffnvcodec)
if(RASTERD_HEIF AND MOCK_FOUND)
  add_library(nvcuvid SHARED mock.c)
  set_target_properties(nvcuvid PROPERTIES SOVERSION 1)
  target_link_libraries(nvcuvid PRIVATE PkgConfig::MOCK)

  add_executable(test_nvdec test_nvdec.c)
  target_compile_definitions(test_nvdec PRIVATE SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds/heif")
  target_link_libraries(test_nvdec PRIVATE nvcuvid rasterd_worker PkgConfig::CMOCKA)
  add_test(NAME test_nvdec COMMAND test_nvdec)
  set_tests_properties(test_nvdec PROPERTIES SKIP_RETURN_CODE 77)
endif()
