# What deploy/build-wheel adds to deploy/environment.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - binutils
  - python
  - pip
  - sysroot_linux-64=2.28
  # Other builds of these three bring ICU or AWS's libraries, which would add half to the wheel.
  - hdf5=1.14.*=nompi_*
  - libcurl=8.14
  - libsqlite=3.51.1=h0c1763c_1
