# `cpack` in the build folder makes a .deb of everything that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pbd authors <maintainers@users.noreply.pbd.example>")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The daemon pbdd, the command pbdctl, and the C library libpbd with its headers.")
# dpkg-shlibdeps finds the libraries. It cannot know that pbd runs mpirun and openssl.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, openssl")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS pkg-config)
include(CPack)

# By this file a running daemon, and the R package, know that another release has been installed.
configure_file(${PROJECT_SOURCE_DIR}/VERSION ${PROJECT_BINARY_DIR}/lib/pbd/VERSION COPYONLY)
install(FILES ${PROJECT_SOURCE_DIR}/VERSION DESTINATION lib/pbd)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(FILES ${PROJECT_SOURCE_DIR}/deploy/systemd/pbd.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/deploy/systemd/pbd.conf DESTINATION lib/sysusers.d)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/deploy/slurm/pbd.sbatch DESTINATION share/pbd)
