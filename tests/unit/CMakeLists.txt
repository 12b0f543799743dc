pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The programs find pbd's modules at ../lib/pbd, as installed ones do.
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/tests/lib SYMBOLIC)

# Each file MODULE/NAME.c is one program that tests the layer pbd_MODULE.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
list(FILTER sources EXCLUDE REGEX ^digests/)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH module)
  cmake_path(GET source STEM stem)
  set(test test_${module}_${stem})
  add_executable(${test} ${source})
  target_include_directories(${test} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${test} pbd_${module} PkgConfig::CMOCKA)
  set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${module}/${stem} COMMAND ${test})
endforeach()

# It starts ranks through the supervisor's launcher, which looks for ../lib/pbd/confine.so.
target_link_libraries(test_cluster_collectives pbd_supervisor)
add_dependencies(test_cluster_collectives pbd_confine)
set_target_properties(test_cluster_collectives PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Not a test by itself: tests/trials/arm compares what it prints on two processors.
file(GLOB sources CONFIGURE_DEPENDS digests/*.c)
add_executable(digests ${sources})
target_include_directories(digests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(digests pbd_algebra pbd_neighbours pbd_spectral pbd_formats_text PkgConfig::CMOCKA)
set_target_properties(digests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
