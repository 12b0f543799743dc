pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pbd_module(formats pbd_vector PkgConfig::ZLIB PkgConfig::LIBZIP)
pbd_kernels(formats f64)
# Loading the whole C++ library would take longer than a small job does.
target_link_options(pbd_formats INTERFACE -static-libstdc++ -static-libgcc)
set_target_properties(pbd_formats PROPERTIES CXX_EXTENSIONS OFF)
