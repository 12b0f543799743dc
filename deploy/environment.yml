# Everything that building and running pbd needs, from conda-forge. CMake fetches cJSON and Random123.
name: pbd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake >=3.22
  - cxx-compiler
  - git
  - hdf5
  - isa-l
  - libboost-headers
  - libpng
  - libsodium
  - libsqlite
  - libuv
  - libzip
  - ninja
  - nng
  - openblas
  - openmpi
  - openssl
  - pkg-config
  - protobuf-c
  - sleef
  - xxhash
  - zlib
