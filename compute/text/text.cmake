# The `text` operation, which is refused by name in a build without Pango.
option(RASTERD_TEXT "Draw text, if Pango is found" ON)
if(RASTERD_TEXT)
  pkg_check_modules(PANGO IMPORTED_TARGET pangocairo>=1.50)
endif()
if(RASTERD_TEXT AND PANGO_FOUND)
  target_sources(rasterd_compute PRIVATE ${CMAKE_CURRENT_LIST_DIR}/pango.c
                                         ${CMAKE_CURRENT_LIST_DIR}/emoji.c)
  target_link_libraries(rasterd_compute PRIVATE PkgConfig::PANGO)
else()
  target_sources(rasterd_compute PRIVATE ${CMAKE_CURRENT_LIST_DIR}/absent.c)
endif()
