pbd_layer(formats_hdf5_api api pbd_base)
pbd_layer(formats_hdf5 . pbd_formats_hdf5_api pbd_formats_numpy)

# Only this module links libhdf5. Reading runs it in the inspector, a process of its own.
file(GLOB sources CONFIGURE_DEPENDS library/*.c)
add_library(pbd_hdf5 MODULE ${sources})
target_include_directories(pbd_hdf5 PRIVATE ${PBD_INCLUDE_ROOT})
target_link_libraries(pbd_hdf5 pbd_formats_hdf5_api pbd_formats_text System::HDF5)
add_executable(pbd_hdf5_inspector inspector/main.c)
target_link_libraries(pbd_hdf5_inspector pbd_formats_hdf5_api)

set_target_properties(pbd_hdf5 PROPERTIES PREFIX "" OUTPUT_NAME hdf5 BUILD_WITH_INSTALL_RPATH ON
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pbd)
set_target_properties(pbd_hdf5_inspector PROPERTIES OUTPUT_NAME hdf5-inspector
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pbd)
add_dependencies(pbd_formats_hdf5 pbd_hdf5 pbd_hdf5_inspector)
install(TARGETS pbd_hdf5 pbd_hdf5_inspector LIBRARY DESTINATION lib/pbd RUNTIME DESTINATION lib/pbd)
