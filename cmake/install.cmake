# What `cmake --install` installs, and the .deb that CPack makes of it.
install(TARGETS rasterd DESTINATION bin)
install(FILES docs/rasterd.8 DESTINATION share/man/man8)
install(FILES systemd/rasterd.socket DESTINATION lib/systemd/system)
install(FILES LICENSE DESTINATION share/doc/rasterd RENAME copyright)
install(FILES deploy/haproxy.cfg deploy/alerts.yml DESTINATION share/rasterd)
install(CODE "set(source_dir \"${PROJECT_SOURCE_DIR}\")")
install(SCRIPT cmake/install_service.cmake)

# nvJPEG is no part of the driver, so a private copy goes along. scripts/bundle takes this one too.
if(RASTERD_HAVE_CUDA AND NVJPEG_INCLUDE_DIR)
  string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
  find_file(NVJPEG_RUNTIME libnvjpeg.so.${cuda_major} NO_DEFAULT_PATH
            PATHS ${NVJPEG_INCLUDE_DIR}/../lib ${NVJPEG_INCLUDE_DIR}/../lib64)
  if(NVJPEG_RUNTIME)
    file(REAL_PATH ${NVJPEG_RUNTIME} nvjpeg_file)
    install(FILES ${nvjpeg_file} DESTINATION lib/rasterd RENAME libnvjpeg.so.${cuda_major})
    set_target_properties(rasterd PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/rasterd")
  endif()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rasterd authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Resizes, filters, converts, composites and paints the images that are sent to it
over HTTP, with the same result on a GPU as on the CPU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mypaint-brushes)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/cmake/debian/)
include(CPack)
