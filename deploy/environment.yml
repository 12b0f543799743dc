# Everything that building and running pbd needs, from conda-forge. CMake fetches cJSON and Random123.
name: pbd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cairo
  - cmake >=3.22
  - cxx-compiler
  - expat
  - fonts-conda-forge
  - git
  - hdf5
  - isa-l
  - libboost-headers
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
  - xorg-xorgproto
  - xxhash
  - zlib
