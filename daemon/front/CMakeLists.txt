pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pbd_module(front pbd_jobs pbd_host pbd_store PkgConfig::UV PkgConfig::SODIUM)
file(GLOB sources CONFIGURE_DEPENDS */*.c)
target_sources(pbd_front PRIVATE ${sources})
