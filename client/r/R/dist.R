pbd_dist <- function(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2, y = NULL,
                     keep = FALSE, weights = NULL, variances = NULL, inverse_covariance = NULL,
                     by = "rows") {
  call <- match.call()
  margin <- match(as_string(by, "by"), c("rows", "columns"))
  if (is.na(margin)) fail("usage", '`by` must be "rows" or "columns"')
  metric <- as_metric(method, p, weights, variances, inverse_covariance)
  run <- function(operands, finish) {
    inputs <- c(operands, metric$operands)
    run_job(inputs, keep, finish = finish, start = function(pointers, target) {
      options <- metric_options(metric, pointers)
      .Call(c_run_dist, pointers[["x"]], pointers[["y"]], margin == 2, options, target)
    })
  }
  x <- as_points(x, "x")
  if (!is.null(y)) {
    return(dist_between(x, as_points(y, "y"), margin, keep, run))
  }
  about <- list(Diag = diag, Upper = upper, method = metric$method, p = metric$p, call = call)
  outcome <- run(list(x = x), function(result) {
    fetch_dist(result, length_along(x, margin), labels_along(x, margin), about)
  })
  if (!isFALSE(keep)) outcome$dist <- about
  outcome
}

as_points <- function(x, argument) {
  is_plain <- is.null(x) || is.data.frame(x) || inherits(x, "pbd_handle") || is.factor(x)
  as_operand(if (is_plain || isS4(x) || !is.object(x)) x else as.matrix(x), argument)
}

# A vector is one column.
length_along <- function(operand, margin) c(operand$shape, 1)[margin]
labels_along <- function(operand, margin) c(operand$labels, list(NULL, NULL))[[margin]]

dist_between <- function(x, y, margin, keep, run) {
  features <- vapply(list(x, y), length_along, 0, 3 - margin)
  if (features[1] != features[2]) {
    noun <- c("columns", "rows")[margin]
    fail("invalid", sprintf("`x` has %.0f %s and `y` has %.0f", features[1], noun, features[2]))
  }
  # The daemon lays a square out by rows, so that of y against x is R's matrix of x against y.
  run(if (isFALSE(keep)) list(x = y, y = x) else list(x = x, y = y), function(result) {
    labels <- as_dimnames(lapply(list(x, y), labels_along, margin))
    fetch_array(result, vapply(list(x, y), length_along, 0, margin), labels, row_major = FALSE)
  })
}

# `about` holds the attributes that the daemon does not know, or is NULL.
fetch_dist <- function(result, size, labels, about) {
  if (is.null(about)) about <- list(Diag = FALSE, Upper = FALSE)
  about <- c(list(Size = as.integer(size), Labels = labels), about, class = "dist")
  fetch_vector(result, attributes = about)
}
