add_subdirectory(decoding)
add_subdirectory(kernels)
add_subdirectory(mypaint)
add_subdirectory(sandbox)
