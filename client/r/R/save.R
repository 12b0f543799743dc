# Datasets to files, which the workers write.

pbd_save <- function(x, path) {
  path <- path.expand(as_string(path, "path"))
  is_archive <- is.list(x) && !is.object(x)
  if (is_archive && (!length(x) || is.null(names(x)) || anyNA(names(x)))) {
    fail("usage", "a list goes into an archive, and needs a name for each array")
  }
  members <- if (is_archive) enc2utf8(names(x))
  # A handle goes as it is, so that clusters stay clusters.
  operands <- lapply(if (is_archive) x else list(x), function(each) {
    if (inherits(each, "pbd_handle")) live_handle(each) else as_operand(each, "x")
  })
  retrying(function() save_once(operands, members, path))
  invisible(path)
}

save_once <- function(operands, members, path) {
  pointers <- lapply(operands, `[[`, "pointer")
  local <- vapply(pointers, is.null, NA)
  connection <- connection_of(operands)
  on.exit(release_all(pointers[local]))
  collecting_if_full(function() {
    pointers[local] <<- lapply(operands[local], borrow, connection, TRUE)
    .Call(c_save_arrays, connection, pointers, members, path)
  })
}
