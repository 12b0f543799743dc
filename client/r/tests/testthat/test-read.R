written <- function(..., extension = ".csv") {
  path <- tempfile(fileext = extension)
  writeLines(c(...), path)
  path
}

arrests <- as.matrix(USArrests)
arrests_file <- tempfile(fileext = ".csv.gz")
utils::write.csv(arrests, gzfile(arrests_file))

# As for a daemon that cannot reach the file.
read_by_sending <- function(path, ...) {
  options <- c(pbdclient:::load_options(list(...)), name = path)
  pbdclient:::send_file(path, options, pbd_keep())
}

test_that("a file keeps its labels, whether it is lent or sent", {
  pbd_read(arrests_file, name = "arrests", scratch = TRUE)
  withr::defer(pbd_remove("arrests"))
  expect_identical(pbd_get("arrests"), arrests)
  expect_identical(pbd_get(read_by_sending(arrests_file, columns = 3:2)), arrests[, 2:1])
})

test_that("options have R's types", {
  read <- function(...) pbd_get(pbd_read(arrests_file, ...))
  expect_identical(read(columns = c("Rape", "Murder"), header = TRUE), arrests[, c(4, 1)])
  expect_identical(read(columns = "Rape,2-3", sep = ",", quote = "double"), arrests[, c(4, 1, 2)])
  expect_type(read(columns = 3:4, type = "i32", skip = 0, integers = "exact"), "integer")
  wrong <- list(header = "yes", sep = ";;", skip = -1, rows = c(1, 3), columns = 0, mode = "x")
  for (option in names(wrong)) {
    expect_error(do.call(read, wrong[option]), option, class = "pbd_usage")
  }
})

test_that("connections are read from where they stand", {
  expect_identical(pbd_get(pbd_read(gzfile(arrests_file))), arrests)
  text <- textConnection(c("9,9,9", "a,b", "1,2", "3,4"))
  withr::defer(close(text))
  readLines(text, 1)
  expect_identical(pbd_get(pbd_read(text)), cbind(a = c(1, 3), b = c(2, 4)))
})

test_that("distances stay distances", {
  path <- tempfile()
  utils::write.csv(as.matrix(eurodist), path)
  found <- pbd_get(pbd_read(path, method = "precomputed"))
  expect_s3_class(found, "dist")
  expect_identical(as.matrix(found), as.matrix(eurodist))
})

test_that("errors name the user's path", {
  withr::local_dir(tempdir())
  path <- basename(written("a,b", "1,2", "3,4,5", "6,7"))
  expect_error(pbd_read(path), paste0("^", path, ", line 3"), class = "pbd_invalid")
  expect_error(pbd_read("absent.csv"), "^absent.csv", class = "pbd_not_found")
  expect_error(pbd_read(written(character())), class = "pbd_invalid")
  expect_error(pbd_read(path, mode = "spmd"), "data_dirs", class = "pbd_denied")
})

test_that("a 10x folder is sparse and labelled, whether it is lent or sent", {
  folder <- withr::local_tempdir()
  counts <- Matrix::Matrix(arrests, sparse = TRUE)
  Matrix::writeMM(counts, file.path(folder, "matrix.mtx"))
  writeLines(rownames(counts), file.path(folder, "features.tsv"))
  writeLines(colnames(counts), file.path(folder, "barcodes.tsv"))
  expect_equal(pbd_get(pbd_read(folder)), counts)
  expect_equal(pbd_get(read_by_sending(folder)), counts)
})

test_that("advice is R that reads the file", {
  shapes_by_advice <- function(...) {
    path <- written(...)
    lines <- strsplit(tryCatch(pbd_read(path), pbd_invalid = conditionMessage), "\n")[[1]]
    expect_false(any(grepl("--", lines)))
    calls <- sprintf("pbd_read(path, %s)", lines[startsWith(lines, "  ")])
    vapply(calls, \(call) toString(dim(eval(str2lang(call)))), "", USE.NAMES = FALSE)
  }
  expect_setequal(shapes_by_advice("2019,2020", "1,2", "3,4"), c("2, 2", "3, 2"))
  expect_true("3, 2" %in% shapes_by_advice("id,a,b", "x,1.5,it's", "y,2,3", "z,4,5"))
})
