# Loads the compiled code, if the pbd that it was compiled against is still there.
# useDynLib would do so unchecked, and fail in the dynamic loader's words.

check_installation <- function(prefix, version) {
  stamp <- file.path(prefix, "lib", "pbd", "VERSION")
  if (!file.exists(stamp)) {
    stop(
      "pbd is no longer in ", prefix, ". Install it again if it was removed, and run the ",
      "pbd-install-r that is beside pbdctl",
      call. = FALSE
    )
  }
  found <- readLines(stamp, 1)
  if (package_version(found)[, 1:2] != package_version(version)[, 1:2]) {
    stop(
      "this package is for pbd ", version, ", and pbd ", found, " is installed now. Run ",
      file.path(prefix, "bin", "pbd-install-r"), ", and restart R",
      call. = FALSE
    )
  }
}

.onLoad <- function(libname, pkgname) {
  prefix <- readLines(file.path(libname, pkgname, "prefix"))
  check_installation(prefix, getNamespaceVersion(pkgname)[[1]])
  routines <- getDLLRegisteredRoutines(library.dynam(pkgname, pkgname, libname))$.Call
  for (routine in routines) assign(paste0("c_", routine$name), routine, topenv())
}
