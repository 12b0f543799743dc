# The sparse matrices of the Matrix package. As an operand, one has its stored values as its only
# piece, and `rows` and `starts` in the compressed form by columns.

is_sparse_matrix <- function(x) {
  isS4(x) && methods::is(x, "sparseMatrix")
}

sparse_operand <- function(x) {
  mode <- if (methods::is(x, "dMatrix")) "double" else "logical"
  x <- Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), x)
  list(
    shape = dim(x), labels = as_dimnames(dimnames(x)), mode = mode,
    pieces = list(x@x), rows = x@i, starts = x@p
  )
}

lend_sparse <- function(operand, connection, layout) {
  layout$integer <- FALSE
  .Call(c_borrow_sparse, connection, layout, operand$pieces[[1]], operand$rows, operand$starts)
}

# NULL if Matrix cannot hold the dataset. Keys pass through doubles, which are exact up to 2^53.
fetch_sparse <- function(handle) {
  shape <- handle$shape
  if (length(shape) != 2 || any(shape >= 2^31) || prod(shape) > 2^53) {
    return(NULL)
  }
  entries <- .Call(c_list_entries, handle$pointer)
  on.exit(for (pointer in entries$pointers) .Call(c_release, pointer))
  if (!isTRUE(entries$fill == 0)) {
    return(NULL)
  }
  keys <- fetch_vector(entries$pointers[[1]])
  run <- shape[1 + handle$row_major]
  places <- list(keys %% run, keys %/% run)
  Matrix::sparseMatrix(
    places[[1 + handle$row_major]], places[[2 - handle$row_major]],
    x = fetch_vector(entries$pointers[[2]], if (handle$mode == "logical") "logical" else "double"),
    dims = shape, dimnames = handle$labels, index1 = FALSE
  )
}
