# apply() on the daemon. The function is translated, and the result gets its shape and names in R.

pbd_apply <- function(X, MARGIN, FUN, ..., simplify = TRUE, .keep = FALSE) { # nolint
  apply_on_daemon(X, MARGIN, match.fun(FUN), list(...), simplify, .keep)
}

# Without a `keep`, a summary of each slice is fetched, and what may be as large as X is kept.
apply_on_daemon <- function(X, MARGIN, f, arguments, simplify, keep = NULL) { # nolint
  x <- as_operand(X, "X")
  if (is.null(dim(X))) {
    fail("invalid", "`X` must be a matrix, an array or a data frame, and is a vector")
  }
  margin <- x$unmatched <- match_margin(MARGIN, x)
  slice <- slice_term("x", x, margin)
  translated <- translate(f, c(list(slice), arguments), new_program(of_slice = TRUE))
  is_summary <- isTRUE(translated$size < max(size_of(slice), 2)) || !is.null(translated$levels)
  chooses <- is.null(keep)
  keep <- keep %||% (isTRUE(simplify) && !is_summary)
  if (!is.null(translated$levels) && !isFALSE(keep)) {
    fail("invalid", "the function gives strings, which the daemon cannot keep")
  }
  if (any(x$shape[margin] == 0) && isFALSE(keep)) {
    empty <- array(vector(x$mode), x$shape, x$labels)
    return(do.call(base::apply, c(list(empty, margin, f), arguments, simplify = simplify)))
  }
  parameters <- toString(c("x", names(translated$inputs)))
  translated$text <- sprintf("function(%s) {\n%s\n}", parameters, translated$text)
  options <- c(
    list(`function` = translated$text, margin = null_if_empty(margin - 1), r_layout = TRUE),
    if (length(translated$inputs)) argument_options(translated$inputs, first = 1)
  )
  operands <- c(list(x), translated$inputs)
  mode <- typeof(translated$sample)
  finish <- function(result, ...) {
    values <- fetch_slices(result, x, margin, translated$sample)
    if (!is.null(translated$levels)) values[] <- translated$levels[values]
    if (isTRUE(simplify)) values else as_slice_list(values, x, margin, translated$sample)
  }
  outcome <- in_users_words(translated, run_job("apply", options, operands, keep, finish))
  if (!isFALSE(keep) && mode != "logical") outcome <- knowing(outcome, "mode", mode)
  if (!isTRUE(keep)) {
    outcome
  } else if (chooses && is.null(dim(outcome))) {
    pbd_get(outcome)
  } else {
    with_names_of_sample(outcome, translated)
  }
}

# The daemon keeps a slice's labels only where its elements stay in place, and R knows the others.
with_names_of_sample <- function(kept, translated) {
  labels <- names(translated$sample)
  is_known <- isTRUE(translated$size == length(translated$sample)) && translated$size > 1
  if (is_known && !identical(rownames(kept), labels)) rownames(kept) <- labels
  kept
}

handles_of_apply <- function(...) handles_of_eval(...)

match_margin <- function(margin, x) {
  rank <- length(x$shape)
  found <- if (is.character(margin)) match(margin, names(x$labels)) else margin
  usable <- is.numeric(found) && (all(found %in% 0:rank) || all(found %in% -rank:0))
  found <- if (usable) seq_len(rank)[found]
  if (length(found) == 0 || anyDuplicated(found)) {
    fail(
      "usage", "`MARGIN` must give some of the ", rank, " dimensions of `X`, each once, and is ",
      deparse(margin)[1]
    )
  }
  found
}

# With the shape and the names that apply() gives.
fetch_slices <- function(result, x, margin, sample) {
  about <- .Call(c_describe, result)
  shape <- x$shape[margin]
  labels <- x$labels[margin]
  each <- prod(about$dims$shape) / prod(shape)
  if (each == 0) {
    return(vector(typeof(sample)))
  }
  if (each > 1) {
    first <- list(if (length(sample) == each) names(sample))
    reduced <- x$labels[-margin][1]
    if (length(first[[1]]) == length(reduced[[1]]) && isTRUE(names(reduced) != "")) {
      names(first) <- names(reduced)
    }
    labels <- c(first, if (is.null(labels)) vector("list", length(margin)) else labels)
    shape <- c(each, shape)
  }
  fetch_array(result, shape, as_dimnames(labels), about$row_major, typeof(sample))
}

as_slice_list <- function(values, x, margin, sample) {
  shape <- x$shape[margin]
  dim(values) <- c(length(values) / prod(shape), prod(shape))
  kept <- if (length(sample) == nrow(values)) attributes(sample)
  slices <- lapply(seq_len(ncol(values)), function(i) `attributes<-`(values[, i], kept))
  if (length(margin) > 1) {
    return(array(slices, shape, x$labels[margin]))
  }
  `names<-`(slices, x$labels[[margin]])
}
