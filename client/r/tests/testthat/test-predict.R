even <- list(model = "hockney", ranks = 8, latency = 1e-5, per_byte = 1e-8)

test_that("binomial times are those worked out by hand", {
  expect_equal(pbd_predict("bcast", c(1000, 0), model = even)$seconds, c(60e-6, 30e-6))
  scatterv <- pbd_predict("scatterv", counts = 1000 * 1:8, model = even, order = "r2l")
  expect_equal(scatterv, data.frame(bytes = 36000, root = 0, tree = "binomial", seconds = 700e-6))
})

test_that("a matrix has a row for each sender, in a list as in a file", {
  model <- list(model = "hockney", ranks = 2, latency = rbind(c(0, 1), c(5, 0)), per_byte = 0)
  path <- withr::local_tempfile()
  jsonlite::write_json(model, path, auto_unbox = TRUE)
  expect_equal(pbd_predict("bcast", 1, model = model, root = "all")$seconds, c(1, 5))
  expect_equal(pbd_predict("reduce", 1, model = path, root = 0:1)$seconds, c(5, 1))
})

test_that("a given tree comes back with its critical path", {
  parents <- c(-1, 0, 1, 0, 0, 0, 0, 0)
  result <- pbd_predict("bcast", 1000, model = even, parents = parents, explain = TRUE)
  branches <- attr(result, "branches")
  expect_equal(branches$parent, parents)
  expect_equal(branches$rank[branches$critical], 0:2)
})

test_that("a calibrated model is the one that pbdctl shows, and predicts as the daemon's own", {
  model <- pbd_calibrate(patience = 0.002)
  expect_equal(model, jsonlite::fromJSON(pbdctl("calibrate", "--show", "--json")))
  own <- pbd_predict("gather", 5000, tree = c("flat", "chain"), measure = TRUE)
  expect_equal(own[1:4], pbd_predict("gather", 5000, tree = c("flat", "chain"), model = model))
  expect_true(all(own$measured > 0))
})

test_that("mistakes name the argument or the field", {
  expect_error(pbd_predict("bcast", 1.5, model = even), "`bytes`", class = "pbd_usage")
  even$latency <- NA_real_
  expect_error(pbd_predict("bcast", 1, model = even), "\"latency\"", class = "pbd_invalid")
})

test_that("every tree has the name that pbdctl gives it", {
  path <- withr::local_tempfile()
  jsonlite::write_json(even, path, auto_unbox = TRUE)
  trees_of <- function(...) {
    read.csv(text = pbdctl("predict", "bcast", "--bytes", "1", "--model", path, ...))$tree
  }
  all <- pbd_predict("bcast", 1, model = even, tree = "all")$tree
  given <- pbd_predict("bcast", 1, model = even, parents = -1:6)$tree
  expect_equal(all, trees_of("--tree", "all"))
  expect_equal(given, trees_of("--parents=-1,0,1,2,3,4,5,6"))
  expect_setequal(c(all, given, "best"), pbdclient:::tree_names)
})
