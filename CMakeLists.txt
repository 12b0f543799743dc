cmake_minimum_required(VERSION 3.22)
file(STRINGS VERSION version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(pbd VERSION ${version} DESCRIPTION "A resident MPI compute service" LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(PBD_TESTS "Build the unit tests, check assertions, and treat warnings as errors" OFF)
option(PBD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree has the shape of an installation, so programs find each other the same way in both.
set(CMAKE_INSTALL_LIBDIR lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
include(GNUInstallDirs)
# Installed programs find libraries where the build found them, without LD_LIBRARY_PATH.
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Record the folders of libraries in the programs" ON)

add_compile_definitions(_GNU_SOURCE PBD_VERSION="${PROJECT_VERSION}")
# Contraction is off so that a result has the same bits on every instruction set.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-fsigned-char) # as on x86-64, so that text is read in the same way
endif()
if(PBD_TESTS)
  add_compile_options(-Werror -UNDEBUG)
endif()
if(PBD_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)
include(cmake/Native.cmake)

add_subdirectory(lib)
add_subdirectory(proto)
add_subdirectory(daemon)
add_subdirectory(client)
include(cmake/Packages.cmake)
include(cmake/Wheel.cmake)

if(PBD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
