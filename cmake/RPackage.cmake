# pbd carries the source of its R package, and the command that installs it. Packing it needs no R.
set(source ${PROJECT_SOURCE_DIR}/client/r)
set(archive ${PROJECT_BINARY_DIR}/share/pbd/pbdclient.tar.gz)
file(GLOB files CONFIGURE_DEPENDS ${source}/R/*.R ${source}/man/*.Rd ${source}/src/*.[ch])
foreach(name DESCRIPTION LICENSE NAMESPACE cleanup configure)
  list(APPEND files ${source}/${name})
endforeach()
string(REPLACE "${source}/" "pbdclient/" members "${files}")
file(CREATE_LINK ${source} ${CMAKE_CURRENT_BINARY_DIR}/pbdclient SYMBOLIC)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/pbd)
add_custom_command(
  OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E tar czf ${archive} --format=gnutar ${members}
  DEPENDS ${files}
  VERBATIM)
add_custom_target(r_package ALL DEPENDS ${archive})
configure_file(${PROJECT_SOURCE_DIR}/deploy/pbd-install-r ${PROJECT_BINARY_DIR}/bin/pbd-install-r COPYONLY)
install(FILES ${archive} DESTINATION share/pbd)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/deploy/pbd-install-r TYPE BIN)
