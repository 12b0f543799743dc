# Datasets from files, which the workers read: by their own path, as a file that R lends them, or
# from bytes that R sends.

pbd_read <- function(path, name = NULL, replace = FALSE, scratch = FALSE, mode = "mw",
                     method = NULL, member = NULL, type = NULL, integers = NULL, header = NULL,
                     labels = NULL, label_column = NULL, columns = NULL, rows = NULL, na = NULL,
                     empty_rows = NULL, sep = NULL, decimal = NULL, quote = NULL, comment = NULL,
                     skip = NULL, encoding = NULL) {
  target <- pbd_keep(name, replace, scratch)
  options <- load_options(mget(read_option_names()))
  read <- if (place_among(mode, "mode", c("mw", "spmd")) == 1) read_file else load_path
  if (is.null(method)) {
    return(advising_in_r(read(path, options, target)))
  }
  place_among(method, "method", "precomputed")
  given <- advising_in_r(read(path, c(options, distances = TRUE), pbd_keep()))@fields
  on.exit(release_all(list(given$pointer)))
  condensing <- list(metric.method = method)
  naming_file(name_of_file(path), run_job("dist", condensing, list(given), target))
}

read_option_names <- function() {
  setdiff(names(formals(pbd_read)), c("path", "name", "replace", "scratch", "mode"))
}

# The fields of the message Load.
load_options <- function(given) {
  as_answer <- function(words) \(value, argument) place_among(value, argument, words)
  as_yes_or_no <- function(value, argument) 2 - as_flag(value, argument)
  converters <- list(
    member = as_string, type = as_string, na = as_string, comment = as_string, encoding = as_string,
    header = as_yes_or_no, labels = as_yes_or_no, sep = as_character_code,
    decimal = as_character_code, skip = as_line_count, label_column = as_range, rows = as_range,
    columns = as_column_list, empty_rows = as_answer(c("missing", "skip")),
    quote = as_answer(c("double", "none")),
    integers = \(value, argument) place_among(value, argument, c("exact", "round")) == 2
  )
  set <- Filter(Negate(is.null), given[names(converters)])
  options <- Map(\(value, argument) converters[[argument]](value, argument), set, names(set))
  renamed <- c(quote = "quotes", integers = "rounds")[names(options)]
  names(options)[!is.na(renamed)] <- renamed[!is.na(renamed)]
  options
}

place_among <- function(value, argument, words) {
  place <- match(as_string(value, argument), words)
  if (is.na(place)) {
    fail("usage", "`", argument, "` must be ", paste0('"', words, '"', collapse = " or "))
  }
  place
}

as_character_code <- function(value, argument) {
  text <- as_string(value, argument)
  code <- utf8ToInt(switch(text, tab = , "\\t" = "\t", space = " ", text))
  if (length(code) != 1 || !isTRUE(code < 128)) {
    fail("usage", "`", argument, "` must be one ASCII character")
  }
  code
}

are_whole_from <- function(values, least) {
  is.numeric(values) && length(values) && all(is.finite(values) & values >= least) &&
    all(values == round(values))
}

as_line_count <- function(value, argument) {
  if (length(value) != 1 || !are_whole_from(value, 0)) {
    fail("usage", "`", argument, "` must be a count of lines")
  }
  value
}

# A number becomes a range, since a bare one could be taken for a column's name.
as_range <- function(value, argument) {
  if (is.character(value)) {
    return(as_string(value, argument))
  }
  if (!are_whole_from(value, 1) || any(diff(value) != 1)) {
    fail("usage", "`", argument, "` must be a string, or positions from 1 without a gap")
  }
  sprintf("%.0f-%.0f", value[1], value[length(value)])
}

as_column_list <- function(value, argument) {
  if (is.character(value) && length(value) == 1) {
    return(as_string(value, argument))
  }
  items <- vapply(value, as_range, "", argument)
  if (!length(items)) fail("usage", "`", argument, "` is empty")
  paste(ifelse(grepl(",", items, fixed = TRUE), paste0('"', items, '"'), items), collapse = ",")
}

name_of_file <- function(path) {
  if (inherits(path, "connection")) "the connection" else as_string(path, "path")
}

naming_file <- function(name, work) {
  tryCatch(work, pbd_invalid = \(error) fail("invalid", name, ": ", conditionMessage(error)))
}

load_path <- function(path, options, target) {
  path <- path.expand(as_string(path, "path"))
  options$path <- if (startsWith(path, "/")) path else file.path(getwd(), path)
  run_job("load", options, keep = target)
}

read_file <- function(path, options, target) {
  options$name <- name_of_file(path)
  if (is.character(path) && !file.exists(path)) fail("not_found", path, ": there is no such file")
  if (!is.character(path) || is.null(.Call(c_identify_file, path.expand(path)))) {
    copy <- tempfile("pbd")
    on.exit(unlink(copy))
    copy_to_file(if (is.character(path)) file(path, raw = TRUE) else path, copy)
    path <- copy
  }
  path <- normalizePath(path)
  send <- function(...) send_file(path, options, target)
  identity <- .Call(c_identify_file, path)
  if (is.null(identity)) {
    return(send())
  }
  lent <- c(options, path = path, device = identity[1], inode = identity[2])
  tryCatch(run_job("load", lent, keep = target), pbd_denied = send)
}

# A connection that is not open is closed afterwards, as read.table does.
copy_to_file <- function(from, path) {
  if (!isOpen(from)) {
    on.exit(close(from))
    open(from, "rb")
  }
  to <- file(path, "wb")
  on.exit(close(to), add = TRUE)
  if (summary(from)$text == "text") {
    while (length(lines <- readLines(from, 2^14, warn = FALSE))) {
      writeLines(lines, to, useBytes = TRUE)
    }
  } else {
    while (length(bytes <- readBin(from, "raw", 2^20))) writeBin(bytes, to)
  }
}

send_file <- function(path, options, target) {
  members <- if (dir.exists(path)) list.files(path, "\\.(mtx|tsv)(\\.gz)?$")
  if (identical(members, character())) {
    fail("invalid", options$name, ": this folder has no matrix.mtx")
  }
  paths <- if (is.null(members)) path else file.path(path, members)
  spec <- list(sizes = file.size(paths), names = members)
  spec[paste0("load.", names(options))] <- options
  connection <- current_connection()
  retrying(function() {
    pointers <- list()
    on.exit(release_all(pointers))
    for (f in seq_along(paths)) {
      put <- function() .Call(c_put_file, connection, paths[f], spec$sizes[f])
      pointers[[f]] <- naming_file(options$name, collecting_if_full(put))
    }
    operands <- lapply(pointers, \(pointer) list(pointer = pointer, connection = connection))
    run_job("parse", spec, operands, target)
  })
}
