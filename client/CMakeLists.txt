add_subdirectory(c)
add_subdirectory(cli)
include(${PROJECT_SOURCE_DIR}/cmake/RPackage.cmake)
