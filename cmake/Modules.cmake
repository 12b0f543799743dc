# Each folder of C code is one layer: a static library that sees its own headers and those of the
# layers that it names, and no others. Those must be declared before it, so no cycle can be built.

# pbd_layer(NAME FOLDER [DEPENDENCY...]): the sources of FOLDER and not of its subfolders, as the
# library pbd_NAME. Its headers are included by their path from the folder PBD_INCLUDE_ROOT.
function(pbd_layer name folder)
  foreach(dependency ${ARGN})
    if(dependency MATCHES "^pbd_" AND NOT TARGET ${dependency})
      message(FATAL_ERROR "pbd_${name} may not use ${dependency}, which is not a layer below it")
    endif()
  endforeach()
  get_filename_component(folder ${folder} ABSOLUTE)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  set(scope PUBLIC)
  if(sources)
    add_library(pbd_${name} STATIC ${sources})
  else()
    add_library(pbd_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  set_target_properties(pbd_${name} PROPERTIES PBD_FOLDER ${folder})
  target_link_libraries(pbd_${name} ${scope} ${ARGN})

  # A tree of links to its headers takes the place of the source tree on the include path.
  set(tree ${CMAKE_CURRENT_BINARY_DIR}/headers/${name})
  file(REMOVE_RECURSE ${tree})
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PBD_INCLUDE_ROOT} ${folder}/*.h ${folder}/kernels/*.h)
  file(MAKE_DIRECTORY ${tree})
  foreach(header ${headers})
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${tree}/${parent})
    file(CREATE_LINK ${PBD_INCLUDE_ROOT}/${header} ${tree}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(pbd_${name} ${scope} ${tree})
endfunction()

set(PBD_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND PBD_ISAS avx2 avx512)
endif()
set(PBD_FLAGS_avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
set(PBD_FLAGS_avx512 ${PBD_FLAGS_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)

# pbd_kernels(NAME TYPE...): compiles the layer's kernels/*.c once for each instruction set and
# element type, into pbd_NAME. See lib/simd/simd.h.
function(pbd_kernels name)
  get_target_property(folder pbd_${name} PBD_FOLDER)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/kernels/*.c)
  foreach(isa ${PBD_ISAS})
    foreach(type ${ARGN})
      set(variant pbd_${name}_${isa}_${type})
      string(TOUPPER ${type} upper)
      add_library(${variant} OBJECT ${sources})
      target_compile_options(${variant} PRIVATE ${PBD_FLAGS_${isa}})
      target_compile_definitions(${variant} PRIVATE PBD_VARIANT=${isa}_${type} PBD_ELEMENT_${upper})
      target_include_directories(${variant} PRIVATE $<TARGET_PROPERTY:pbd_${name},INCLUDE_DIRECTORIES>)
      target_sources(pbd_${name} PRIVATE $<TARGET_OBJECTS:${variant}>)
    endforeach()
  endforeach()
endfunction()

# pbd_schema(NAME [FOLDER...]): the .proto files of this folder as the static library pbd_NAME. They
# may import those of proto/ and of the other folders.
function(pbd_schema name)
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
    COMMAND ${PROTOC_C} ${PROTOC_OPTIONS} -I ${CMAKE_CURRENT_SOURCE_DIR} ${paths} --c_out ${out} ${schemas}
    DEPENDS ${schemas} ${imported}
    VERBATIM)
  add_library(pbd_${name} STATIC ${generated})
  target_include_directories(pbd_${name} SYSTEM PUBLIC ${out})
  target_link_libraries(pbd_${name} PUBLIC System::PROTOBUF_C)
endfunction()
