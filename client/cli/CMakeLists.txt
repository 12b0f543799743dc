# From the lowest layer up.
set(PBD_INCLUDE_ROOT ${CMAKE_CURRENT_SOURCE_DIR})
pbd_layer(ctl_terminal terminal pbd pbd_base)
pbd_layer(ctl_options options pbd_ctl_terminal pbd_formats)
pbd_layer(ctl_input input pbd_ctl_options)
pbd_layer(ctl_output output pbd_ctl_options pbd_json)
pbd_layer(ctl_figures pictures/api pbd_ctl_terminal pbd_formats_text)
pbd_layer(ctl_pictures pictures pbd_ctl_figures pbd_ctl_input pbd_ctl_output)
pbd_layer(ctl_jobs jobs pbd_ctl_input pbd_ctl_output pbd_ctl_pictures)
# The help lists the methods of dist/methods.h, and calls none of them.
target_include_directories(pbd_ctl_jobs PUBLIC $<TARGET_PROPERTY:pbd_dist,INTERFACE_INCLUDE_DIRECTORIES>)
pbd_layer(ctl_compute verbs/compute pbd_ctl_jobs pbd_ctl_pictures pbd_permanova pbd_predict)
pbd_layer(ctl_datasets verbs/datasets pbd_ctl_input pbd_ctl_output)
pbd_layer(ctl_service verbs/service pbd_ctl_jobs pbd_proto System::SODIUM)
pbd_layer(ctl_verbs verbs pbd_ctl_compute pbd_ctl_datasets pbd_ctl_service)

# Only this module links cairo.
file(GLOB sources CONFIGURE_DEPENDS pictures/cairo/*.c)
add_library(pbd_pictures MODULE ${sources})
target_link_libraries(pbd_pictures pbd_ctl_figures System::CAIRO System::FONTCONFIG)
set_target_properties(pbd_pictures PROPERTIES PREFIX "" OUTPUT_NAME pictures
                      INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pbd)
install(TARGETS pbd_pictures LIBRARY DESTINATION lib/pbd)

add_executable(pbdctl main.c)
target_link_libraries(pbdctl pbd_ctl_verbs)
# A path that CMake is to rewrite ends in a colon, which has the loader search the current folder.
set_target_properties(pbdctl PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(pbdctl pbdd pbd_pictures)
install(TARGETS pbdctl)

add_subdirectory(manual)
