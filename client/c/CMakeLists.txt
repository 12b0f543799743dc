set(PBD_INCLUDE_ROOT ${CMAKE_CURRENT_SOURCE_DIR}/include)
pbd_layer(client_api include pbd_public)

# From the lowest layer up.
set(PBD_INCLUDE_ROOT ${CMAKE_CURRENT_SOURCE_DIR})
pbd_layer(client_connection connection pbd_client_api pbd_proto)
pbd_layer(client_admin admin pbd_client_connection)
pbd_layer(client_datasets datasets pbd_client_connection)
pbd_layer(client_jobs jobs pbd_client_datasets)
pbd_layer(client_fetch fetch pbd_client_jobs)
pbd_layer(client_typed typed pbd_client_fetch pbd_predict pbd_formats_bytes)

add_library(pbd SHARED)
foreach(layer connection admin datasets jobs fetch typed)
  # Objects, because --exclude-libs hides every symbol that comes from an archive.
  target_sources(pbd PRIVATE $<TARGET_OBJECTS:pbd_client_${layer}>)
  target_link_libraries(pbd PRIVATE pbd_client_${layer})
  # Every layer sees all of pbd.h, so only linking it alone shows that it calls none above it.
  if(PBD_TESTS AND NOT PBD_SANITIZE)
    add_library(pbd_alone_${layer} MODULE $<TARGET_OBJECTS:pbd_client_${layer}>)
    target_link_libraries(pbd_alone_${layer} pbd_client_${layer} -Wl,--no-undefined)
    set_target_properties(pbd_alone_${layer} PROPERTIES LIBRARY_OUTPUT_DIRECTORY alone)
  endif()
endforeach()
target_link_libraries(pbd PUBLIC pbd_client_api)
target_link_options(pbd PRIVATE -Wl,--exclude-libs,ALL)
# A program must not load the library of a release whose structs differ from those it knows.
set_target_properties(pbd PROPERTIES VERSION ${PROJECT_VERSION} BUILD_WITH_INSTALL_RPATH ON
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

configure_file(pbd.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/pbd.pc @ONLY)
configure_file(include/pbd.h ${PROJECT_BINARY_DIR}/include/pbd.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/lib/pbd/types.h ${PROJECT_BINARY_DIR}/include/pbd/types.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/lib/pbd/plugin.h ${PROJECT_BINARY_DIR}/include/pbd/plugin.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/lib/pbd/model.h ${PROJECT_BINARY_DIR}/include/pbd/model.h COPYONLY)
install(TARGETS pbd)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/pbd.pc DESTINATION lib/pkgconfig)
