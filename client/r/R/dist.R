pbd_dist <- function(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2, y = NULL,
                     keep = FALSE, weights = NULL, variances = NULL, inverse_covariance = NULL) {
  call <- match.call()
  metric <- as_metric(method, p, weights, variances, inverse_covariance)
  run <- function(operands, finish) {
    inputs <- c(operands, metric$operands)
    run_job(inputs, keep, finish = finish, start = function(pointers, target) {
      .Call(c_run_dist, pointers[["x"]], pointers[["y"]], metric_options(metric, pointers), target)
    })
  }
  x <- as_points(x, "x")
  if (!is.null(y)) {
    return(dist_between(x, as_points(y, "y"), keep, run))
  }
  about <- list(Diag = diag, Upper = upper, method = metric$method, p = metric$p, call = call)
  outcome <- run(list(x = x), function(result) fetch_dist(result, x$shape[1], x$labels[[1]], about))
  if (!isFALSE(keep)) outcome$dist <- about
  outcome
}

as_points <- function(x, argument) {
  is_plain <- is.null(x) || is.data.frame(x) || inherits(x, "pbd_handle") || is.factor(x)
  as_operand(if (is_plain || isS4(x) || !is.object(x)) x else as.matrix(x), argument)
}

dist_between <- function(x, y, keep, run) {
  columns <- c(c(x$shape, 1)[2], c(y$shape, 1)[2])
  if (columns[1] != columns[2]) {
    fail("invalid", sprintf("`x` has %.0f columns and `y` has %.0f", columns[1], columns[2]))
  }
  # The daemon lays a square out by rows, so that of y against x is R's matrix of x against y.
  run(if (isFALSE(keep)) list(x = y, y = x) else list(x = x, y = y), function(result) {
    labels <- as_dimnames(list(x$labels[[1]], y$labels[[1]]))
    fetch_array(result, c(x$shape[1], y$shape[1]), labels, row_major = FALSE)
  })
}

# `about` holds the attributes that the daemon does not know, or is NULL.
fetch_dist <- function(result, size, labels, about) {
  if (is.null(about)) about <- list(Diag = FALSE, Upper = FALSE)
  about <- c(list(Size = as.integer(size), Labels = labels), about, class = "dist")
  fetch_vector(result, attributes = about)
}
