pbd_add_modules()

add_executable(pbdd main.c)
target_link_libraries(pbdd pbd_supervisor pbd_front pbd_worker)
# A path that CMake is to rewrite ends in a colon, which has the loader search the current folder.
set_target_properties(pbdd PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(pbdd pbd_confine)
install(TARGETS pbdd)
