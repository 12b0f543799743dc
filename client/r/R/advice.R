# Rewrites the options of pbdctl that a reader's message names as the arguments of pbd_read().

advising_in_r <- function(work) {
  tryCatch(work, pbd_error = function(error) {
    lines <- strsplit(iconv(conditionMessage(error), "UTF-8", "UTF-8", "byte"), "\n")[[1]]
    error$message <- paste(vapply(lines, line_in_r, ""), collapse = "\n")
    stop(error)
  })
}

# A line of options has a value after each. In a sentence, only some forms are taken for one.
line_in_r <- function(line) {
  is_options <- startsWith(line, "  --")
  value <- if (is_options) {
    "(?:'[^']*'|\\\\.|[^ '])+"
  } else {
    words <- "yes|no|none|double|missing|skip|round|exact|precomputed|tab|space"
    word <- sprintf("(?:%s|[fi]\\d\\d|bool|[a-z]+-\\d+)\\b", words)
    paste("'[^']*'", "[,.;](?= |$)", word, "\\d+(?:[,-]\\d+|-)*", sep = "|")
  }
  options <- paste(chartr("_", "-", read_option_names()), collapse = "|")
  found <- gregexpr(sprintf("(?<!\\S)--(?:%s)\\b(?: (?:%s))?", options, value), line, perl = TRUE)
  arguments <- vapply(regmatches(line, found)[[1]], argument_in_r, "")
  if (is_options) {
    return(paste0("  ", toString(arguments)))
  }
  regmatches(line, found) <- list(arguments)
  line
}

argument_in_r <- function(option) {
  name <- chartr("-", "_", sub("^--([^ ]+).*", "\\1", option))
  if (!grepl(" ", option, fixed = TRUE)) {
    return(paste0("`", name, "`"))
  }
  word <- gsub("'([^']*)'|\\\\(.)", "\\1\\2", sub("^[^ ]+ ", "", option), perl = TRUE)
  text <- encodeString(word, quote = '"')
  paste(name, "=", switch(name, header = , labels = word == "yes", skip = word, text))
}
