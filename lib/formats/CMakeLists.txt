pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET GLOBAL libisal)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pbd_module(formats pbd_vector PkgConfig::ISAL PkgConfig::LIBZIP)
pbd_kernels(formats f64)
# Loading the whole C++ library would take longer than a small job does.
target_link_options(pbd_formats INTERFACE -static-libstdc++ -static-libgcc)
set_target_properties(pbd_formats PROPERTIES CXX_EXTENSIONS OFF)
