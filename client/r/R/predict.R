# Models of a cluster's links, and the times of collectives on them.

pbd_calibrate <- function(model = "linear", patience = 0.05, serial = FALSE) {
  if (!is_one_number(patience)) {
    fail("usage", "`patience` must be one number")
  }
  options <- list(
    model = as_string(model, "model"), patience = patience, serial = as_flag(serial, "serial")
  )
  run_job("calibrate", options, finish = function(counts) NULL)
  invisible(pbd_model())
}

pbd_model <- function() {
  model <- .Call(c_own_model, current_connection())
  fields <- lapply(model[[4]], function(field) {
    if (length(field[[2]]) > 1) aperm(array(field[[3]], rev(field[[2]]))) else field[[3]]
  })
  names(fields) <- vapply(model[[4]], `[[`, "", 1)
  c(list(model = model[[1]], ranks = model[[3]], sends = model[[2]]), fields)
}

pbd_predict <- function(operation, bytes = NULL, counts = NULL, model = NULL, tree = NULL,
                        parents = NULL, root = NULL, order = "l2r", sends = NULL, measure = FALSE,
                        explain = FALSE) {
  all_roots <- identical(root, "all")
  options <- list(
    operation = as_string(operation, "operation"), bytes = as_whole(bytes, "bytes"),
    counts = as_whole(counts, "counts"), roots = as_whole(if (!all_roots) root, "root"),
    all_roots = all_roots, trees = null_if_empty(vapply(tree, as_string, "", argument = "tree")),
    parents = as_whole(parents, "parents"), order = as_string(order, "order"),
    sends = if (!is.null(sends)) as_string(sends, "sends"),
    measure = as_flag(measure, "measure"), explain = as_flag(explain, "explain")
  )
  if (!is.null(model)) options <- c(options, model_options(model))
  run_job("predict", options, finish = function(cases, branches = NULL) {
    cases <- fetch_frame(cases)[if (measure) 1:7 else 1:4]
    cases$tree <- tree_names[cases$tree + 1]
    if (explain) {
      branches <- fetch_frame(branches)
      branches$critical <- branches$critical == 1
      attr(cases, "branches") <- branches
    }
    cases
  })
}

# In the order of Predict.Tree in the protocol.
tree_names <- c(
  "binomial", "flat", "chain", "sorted", "traff", "bfs", "dfs", "sites", "given", "best"
)

# A matrix whose columns have labels, as a data frame.
fetch_frame <- function(pointer) {
  as.data.frame(fetch_value(new_handle(pointer, NULL, NULL)@fields))
}

as_whole <- function(values, argument) {
  is_whole <- is_numbers(values) && isTRUE(all(abs(values) < 2^63 & values == round(values)))
  if (!is.null(values) && !is_whole) fail("usage", "`", argument, "` takes whole numbers")
  null_if_empty(as.double(values))
}

model_options <- function(model) {
  if (is.character(model)) {
    if (!requireNamespace("jsonlite", quietly = TRUE)) {
      fail("usage", "reading a model from a file needs the package jsonlite")
    }
    model <- jsonlite::read_json(as_string(model, "model"), simplifyVector = TRUE)
  }
  if (!is.list(model) || is.null(names(model)) || length(model[["ranks"]]) != 1) {
    fail("invalid", "a model is a list with names, and its field \"ranks\" is one number")
  }
  fields <- model[!names(model) %in% c("model", "sends", "ranks")]
  options <- list(
    model.kind = as_string(model[["model"]], "model$model"),
    model.sends = if (!is.null(model[["sends"]])) as_string(model[["sends"]], "model$sends"),
    model.ranks = as_whole(model[["ranks"]], "model$ranks")
  )
  do.call(c, c(list(options), unname(Map(field_options, names(fields), fields))))
}

# R has no scalars, so a single value is one number, except in a list of sizes.
field_options <- function(name, values) {
  if (!is_numbers(values)) fail("invalid", "the field \"", name, "\" must hold numbers")
  is_number <- length(values) == 1 && !endsWith(name, "sizes")
  shape <- if (is.array(values)) dim(values) else if (!is_number) length(values)
  list(
    `model.fields[].name` = name, model.fields.shape = shape,
    model.fields.values = null_if_empty(if (is.array(values)) aperm(values) else values)
  )
}
