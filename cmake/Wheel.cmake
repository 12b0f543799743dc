# What differs in a wheel. pip puts Open MPI's programs and libraries in the same folders as pbd's.
if(NOT SKBUILD)
  return()
endif()
target_compile_definitions(pbd_supervisor PRIVATE PBD_MPIRUN_IS_BESIDE)
set_target_properties(pbdd PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
# Unlike a RUNPATH, an RPATH comes before the LD_LIBRARY_PATH of a cluster's MPI module.
target_link_options(pbdd PRIVATE -Wl,--disable-new-dtags)
# A wheel holds no links, so each name of the library is a copy.
get_target_property(soversion pbd SOVERSION)
set_target_properties(pbd PROPERTIES VERSION ${soversion})

# The licences of the two libraries that may have been fetched, and are then compiled in.
foreach(name cjson random123)
  if(${name}_SOURCE_DIR)
    install(FILES ${${name}_SOURCE_DIR}/LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name})
  endif()
endforeach()
