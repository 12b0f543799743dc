set(PBD_INCLUDE_ROOT ${CMAKE_CURRENT_SOURCE_DIR})
pbd_layer(public pbd)
# From the lowest layer up.
foreach(folder base simd json array predict statistics vector formats expr apply algebra dist neighbours
               clustering spectral pca permanova)
  add_subdirectory(${folder})
endforeach()
