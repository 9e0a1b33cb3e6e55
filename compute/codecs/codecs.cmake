# stb_image is one header. As a system header, it is spared the project's warnings.
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
target_include_directories(rasterd_compute SYSTEM PRIVATE ${STB_INCLUDE_DIR})

# Debian 12's giflib has no file for pkg-config.
find_package(GIF 5.2 REQUIRED)
target_link_libraries(rasterd_compute PRIVATE GIF::GIF)
