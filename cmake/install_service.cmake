# Installs the settings file and the service that names it. This runs at install time, because
# `cmake --install --prefix` and CPack choose the prefix only then.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
if(prefix STREQUAL "/usr")
  set(config_dir /etc/rasterd)
else()
  set(config_dir "${prefix}/etc/rasterd")
endif()
set(program "${prefix}/bin/rasterd")
set(config "${config_dir}/rasterd.conf")

if(EXISTS "$ENV{DESTDIR}${config}")
  message(STATUS "Keeping: $ENV{DESTDIR}${config}")
else()
  file(INSTALL "${source_dir}/config/rasterd.conf" DESTINATION "${config_dir}")
endif()

# Written in place: file(INSTALL) would take a unit made for another prefix a moment ago as current.
set(unit "${prefix}/lib/systemd/system/rasterd.service")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${source_dir}/systemd/rasterd.service.in" "$ENV{DESTDIR}${unit}" @ONLY
               NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
