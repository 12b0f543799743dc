pbd_layer(supervisor . pbd_host pbd_proto pbd_simd)

add_library(pbd_confine MODULE preload/confine.c)
target_compile_options(pbd_confine PRIVATE -fno-sanitize=all)
target_link_options(pbd_confine PRIVATE -fno-sanitize=all)
set_target_properties(pbd_confine PROPERTIES PREFIX "" OUTPUT_NAME confine
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pbd)
install(TARGETS pbd_confine LIBRARY DESTINATION lib/pbd)

target_compile_definitions(pbd_supervisor PRIVATE PBD_MPIRUN="${MPIRUN}")
