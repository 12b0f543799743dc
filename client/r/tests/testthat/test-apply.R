expect_as_apply <- function(x, margin, f, ...) {
  ours <- pbd_apply(x, margin, f, ...)
  theirs <- apply(x, margin, f, ...)
  label <- paste(deparse(f), collapse = " ")
  testthat::expect_equal(ours, theirs, tolerance = 1e-12, label = label)
  testthat::expect_identical(typeof(ours), typeof(theirs), label = label)
}

labelled <- as.matrix(USArrests[1:6, ])
counts <- matrix(c(3L, 1L, 4L, 1L, 5L, 9L, 2L, 6L, 5L, 3L, 5L, 8L), 3)
cube <- array(1:24, 2:4, list(a = c("p", "q"), b = NULL, c = letters[1:4]))

test_that("R's own functions give apply's values, types, shapes and names", {
  functions <- list(
    sum, prod, mean, var, sd, min, max, median, mad, IQR, which.min, which.max, length, range,
    quantile, cumsum, cummax, diff, rev, rank, order, sqrt, abs, is.na, anyNA, identity, "-",
    atan, asinh
  )
  for (f in functions) {
    for (margin in 1:2) {
      expect_as_apply(counts, margin, f)
      expect_as_apply(labelled, margin, f)
    }
  }
  expect_as_apply(counts, 1, sort)
  expect_as_apply(labelled, 2, sort)
})

test_that("any margin of an array works, by number, by exclusion and by name", {
  for (margin in list(1, 2, 3, c(1, 3), c(3, 1), c(2, 1), c(3, 2), c(2, 3, 1), c("c", "a"))) {
    for (x in list(cube, if (is.numeric(margin)) unname(cube) else cube)) {
      expect_as_apply(x, margin, sum)
      expect_as_apply(x, margin, function(v) v / sum(v))
      expect_as_apply(x, margin, function(v) c(low = min(v), high = max(v)))
    }
  }
  expect_as_apply(labelled, -2, sum)
  expect_identical(c(pbd_apply(cube, c(1, 3), sum)), c(9L, 12L, 27L, 30L, 45L, 48L, 63L, 66L))
})

test_that("a function sees its arguments, its defaults and the variables it closes over", {
  weights <- c(0.1, 0.2, 0.3, 1 / 3)
  settings <- list(power = -2, trim = FALSE)
  x <- 100
  make <- function(offset) function(v) max(v) - offset + x
  expect_as_apply(cube, c(1, 3), function(v, s) mad(v) / s, s = 2)
  expect_as_apply(labelled, 1, make(pi))
  expect_as_apply(labelled, 1, function(v, centre = mean(v)) sum(weights * (v - centre)^2))
  expect_as_apply(labelled, 1, function(v) if (settings$trim) stop() else settings$power^sum(v > 9))
  expect_as_apply(labelled, 1, function(v, w = NULL) if (!is.null(w) && w > 0) w else v[length(v)])
  expect_as_apply(labelled, 2, function(v, ...) stats::quantile(v, ...), probs = seq(0.1, 0.9, 0.4))
  expect_as_apply(labelled, 1, weighted.mean, w = weights)
  expect_as_apply(labelled, 1, function(v) sum(v * seq_along(v)) / qnorm(0.975))
})

test_that("long vectors and handles that a function uses are sent with it", {
  x <- random_matrix(5, 3000)
  weights <- stats::runif(3000)
  group <- factor(rep(c("a", "b", "b"), 1000))
  expect_as_apply(x, 1, function(v) cor(v, weights))
  expect_as_apply(x, 1, function(v) mean(v[group == "a"]) - mean(v[group == "b"]))
  held <- pbd_put(weights)
  expect_equal(pbd_apply(pbd_put(x), 1, function(v) sum(v * held)), c(x %*% weights))
})

test_that("a user's own functions are followed, even under the name of one of R's", {
  centre <- function(v, by = mean) v - by(v)
  mean <- function(v) 42
  average <- base::mean
  expect_as_apply(labelled, 1, function(v) centre(v, median) + centre(v) + average(v))
  expect_as_apply(labelled, 2, function(v) (function(u) -u)(v - 1)^2)
})

test_that("branches, assignments and early returns mean what they do in R", {
  clip <- function(v) {
    if (max(v) < 5) {
      return(0)
    }
    top <- 6
    if (sum(v) > 17) top <- top + 1 else v <- v * 2
    max(pmin(v, top))
  }
  expect_as_apply(counts, 1, clip)
  expect_as_apply(counts, 2, function(v) clip(v) + clip(v + 1))
  expect_as_apply(rbind(0L, 1:2), 1, function(v) if (sum(v) == 0) 0 else mean(v))
  expect_as_apply(counts, 1, function(v) ifelse(v > 3, v, 0.5))
})

test_that("missing values, logicals, data frames and tables are taken", {
  holes <- replace(counts, 5, NA)
  for (f in list(sum, mean, max, var, range)) {
    expect_as_apply(holes, 1, f)
    expect_as_apply(holes, 1, f, na.rm = TRUE)
  }
  for (f in list(any, all, sum, `!`, function(v) sum((1:4)[v]))) expect_as_apply(holes > 3, 1, f)
  expect_as_apply(mtcars, 1, sd)
  expect_as_apply(table(cyl = mtcars$cyl, gear = mtcars$gear), 1, function(v) v / sum(v))
})

test_that("integers do not overflow where R's arithmetic is in doubles", {
  expect_as_apply(counts * 100000000L, 1, function(v) sum(v * 1000000 * 1000000))
  expect_equal(pbd_apply(counts * 200000000L, 1, sum), rowSums(counts) * 2e8)
})

test_that("no slices and empty slices give what apply gives", {
  for (margin in 1:2) expect_as_apply(matrix(0, 0, 3), margin, sum)
  expect_as_apply(counts, 1, function(v) v[v > 100])
})

test_that("simplify = FALSE gives apply's list", {
  expect_as_apply(labelled, 1, quantile, simplify = FALSE)
  expect_as_apply(cube, c(3, 1), sum, simplify = FALSE)
})

test_that("a dataset in row order is sliced as R would, and a result can be kept", {
  file <- withr::local_tempfile(fileext = ".csv")
  utils::write.csv(labelled, file)
  pbdctl("put", file, "@rows")
  for (margin in 1:2) {
    expect_equal(pbd_apply(pbd_open("rows"), margin, cumsum), apply(labelled, margin, cumsum))
  }
  pbd_remove("rows")
  expect_equal(pbd_get(pbd_apply(labelled, 1, sum, .keep = TRUE)), rowSums(labelled))
  expect_identical(pbd_get(pbd_apply(labelled, 1, anyNA, .keep = TRUE)), apply(labelled, 1, anyNA))
})

test_that("what cannot be translated is an error that names it", {
  refused <- function(f, words, x = counts) {
    expect_error(pbd_apply(x, 1, f), words, fixed = TRUE, class = "pbd_error")
  }
  endless <- function(v) endless(v)
  refused(function(v) fft(v), "'fft(v)'")
  refused(fft, "no function fft()")
  refused(cospi, "in 'cospi': unknown function")
  refused(function(v) v + rnorm(1), "'rnorm(1)'")
  refused(function(v) while (v[1] > 0) v <- v - 1, "no loops")
  refused(function(v) total <<- sum(v), "total <<- sum(v)")
  refused(function(v) paste(v), "paste()")
  refused(function(v) if (sum(v) > 0) 1, "only one arm")
  refused(function(v) v[, which.max(v)], "v[, which.max(v)]", cube)
  refused(var, "var() of a matrix", cube)
  refused(endless, "recursion")
  refused(function(v) v[v > 3], "slice")
  expect_error(pbd_apply(counts, 3, sum), "MARGIN", class = "pbd_usage")
  expect_error(pbd_apply(1:3, 1, sum), "is a vector", class = "pbd_invalid")
})
