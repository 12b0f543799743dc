# -DPBD_NATIVE=ON compiles the kernels for this machine's instruction set alone, and not for each of
# PBD_ISAS. It holds for one run of CMake, so that a later installation or package is never limited
# by accident. The tests need every instruction set.
set(native ${PBD_NATIVE})
unset(PBD_NATIVE CACHE)
if(NOT native OR PBD_TESTS OR CMAKE_CROSSCOMPILING OR NOT avx2 IN_LIST PBD_ISAS)
  return()
endif()

file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
if(features MATCHES " avx512_vnni" AND features MATCHES " avx512bw")
  set(PBD_ISAS avx512)
elseif(features MATCHES " avx512bw")
  # Without VNNI, such a processor runs some of the kernels for AVX2.
  return()
elseif(features MATCHES " avx2" AND features MATCHES " fma" AND features MATCHES " bmi2")
  set(PBD_ISAS avx2)
else()
  set(PBD_ISAS baseline)
endif()
string(TOUPPER ${PBD_ISAS} upper)
add_compile_definitions(PBD_ONLY_VARIANT=${PBD_ISAS} PBD_ONLY_ISA=PBD_${upper})
