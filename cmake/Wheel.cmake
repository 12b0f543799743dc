# What differs in a wheel. pip puts Open MPI's programs and libraries in the same folders as pbd's.
if(NOT SKBUILD)
  return()
endif()
target_compile_definitions(pbd_supervisor PRIVATE PBD_MPIRUN_IS_BESIDE)
set_target_properties(pbdd PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
# Unlike a RUNPATH, an RPATH comes before the LD_LIBRARY_PATH of a cluster's MPI module.
target_link_options(pbdd PRIVATE -Wl,--disable-new-dtags)
# A wheel holds no links, so each name of the library is a copy.
set_target_properties(pbd PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
