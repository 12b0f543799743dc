# Labels as libpbd holds them: UTF-8, end to end, each closed by a NUL.

missing_label <- "<NA>"

encode_labels <- function(labels) {
  text <- enc2utf8(as.character(labels))
  text[is.na(text)] <- missing_label
  # Bytes that mean nothing in their encoding are spelled out, as R prints them.
  broken <- !validUTF8(text)
  text[broken] <- iconv(text[broken], "UTF-8", "UTF-8", sub = "byte")
  writeBin(text, raw(), useBytes = TRUE)
}

decode_labels <- function(bytes, count) {
  if (length(bytes) == 0) {
    return(NULL)
  }
  labels <- readBin(bytes, "character", count)
  Encoding(labels) <- "UTF-8"
  labels[labels == missing_label] <- NA
  labels
}

# R says "no labels" with NULL, and not with a list of them.
as_dimnames <- function(labels) {
  if (any(lengths(labels) > 0) || !is.null(names(labels))) labels
}
