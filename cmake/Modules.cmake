# pbd_module(NAME [DEPENDENCY...]): the sources of this folder as the static library pbd_NAME.
# Its headers are included as "folder/file.h".
function(pbd_module name)
  file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
  add_library(pbd_${name} STATIC ${sources})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  target_include_directories(pbd_${name} PUBLIC ${parent})
  target_link_libraries(pbd_${name} PUBLIC ${ARGN})
endfunction()

# pbd_folders(NAME FOLDER...): the sources of these folders below this one belong to pbd_NAME too.
function(pbd_folders name)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
    target_sources(pbd_${name} PRIVATE ${sources})
  endforeach()
endfunction()

# pbd_add_modules(): every folder below this one that has a CMakeLists.txt.
function(pbd_add_modules)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

set(PBD_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND PBD_ISAS avx2 avx512)
endif()
set(PBD_FLAGS_avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
set(PBD_FLAGS_avx512 ${PBD_FLAGS_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)

# pbd_kernels(NAME TYPE...): compiles kernels/*.c once for each instruction set and element type,
# into pbd_NAME. See lib/simd/simd.h.
function(pbd_kernels name)
  file(GLOB sources CONFIGURE_DEPENDS kernels/*.c)
  foreach(isa ${PBD_ISAS})
    foreach(type ${ARGN})
      set(variant pbd_${name}_${isa}_${type})
      string(TOUPPER ${type} upper)
      add_library(${variant} OBJECT ${sources})
      target_compile_options(${variant} PRIVATE ${PBD_FLAGS_${isa}})
      target_compile_definitions(${variant} PRIVATE PBD_VARIANT=${isa}_${type} PBD_ELEMENT_${upper})
      target_include_directories(${variant} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
      target_sources(pbd_${name} PRIVATE $<TARGET_OBJECTS:${variant}>)
    endforeach()
  endforeach()
endfunction()

# pbd_schema(NAME [FOLDER...]): the .proto files of this folder as the static library pbd_NAME. They
# may import those of proto/ and of the other folders.
function(pbd_schema name)
  find_program(PROTOC_C protoc-c REQUIRED)
  file(GLOB schemas CONFIGURE_DEPENDS *.proto)
  foreach(folder proto ${ARGN})
    file(GLOB found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.proto)
    list(APPEND imported ${found})
    list(APPEND paths -I ${PROJECT_SOURCE_DIR}/${folder})
  endforeach()
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  foreach(schema ${schemas})
    cmake_path(GET schema STEM stem)
    list(APPEND generated ${out}/${stem}.pb-c.c ${out}/${stem}.pb-c.h)
  endforeach()
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${generated}
    COMMAND ${PROTOC_C} -I ${CMAKE_CURRENT_SOURCE_DIR} ${paths} --c_out ${out} ${schemas}
    DEPENDS ${schemas} ${imported}
    VERBATIM)
  add_library(pbd_${name} STATIC ${generated})
  target_include_directories(pbd_${name} SYSTEM PUBLIC ${out})
  target_link_libraries(pbd_${name} PUBLIC PkgConfig::PROTOBUF_C)
endfunction()
