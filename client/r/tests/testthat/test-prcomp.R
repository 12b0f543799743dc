# prcomp's object, with the largest loading of each component positive.
turned_prcomp <- function(...) {
  fit <- stats::prcomp(...)
  signs <- apply(fit$rotation, 2, function(loadings) sign(loadings[which.max(abs(loadings))]))
  fit$rotation <- sweep(fit$rotation, 2, signs, "*")
  if (!is.null(fit[["x"]])) fit$x <- sweep(fit$x, 2, signs, "*")
  fit
}

expect_as_prcomp <- function(...) {
  theirs <- unclass(turned_prcomp(...))
  testthat::expect_equal(unclass(pbd_prcomp(...)), theirs, tolerance = 1e-9)
}

test_that("pbd_prcomp gives the object of prcomp", {
  expect_as_prcomp(USArrests)
  expect_as_prcomp(USArrests, scale. = TRUE, retx = FALSE)
  expect_as_prcomp(USArrests, center = FALSE, scale. = TRUE, rank. = 2)
  expect_as_prcomp(USArrests, tol = 0.1)
  expect_as_prcomp(USArrests, center = 1:4, scale. = TRUE)
  expect_as_prcomp(USArrests, scale. = c(2, 50, 3, 4))
  expect_as_prcomp(random_matrix(20, 300), rank. = 5)
  expect_as_prcomp(precip)
})

test_that("a formula takes data, a subset and a rule for missing values", {
  ours <- pbd_prcomp(~ . - Day, airquality, subset = Month > 5, na.action = na.exclude)
  theirs <- stats::prcomp(~ . - Day, data = airquality, subset = Month > 5, na.action = na.exclude)
  expect_equal(abs(ours$x), abs(theirs$x))
  expect_identical(names(ours), names(theirs))
  expect_error(pbd_prcomp(~., data = iris), "Species")
})

test_that("handles, sparse matrices, columns and detached jobs give the same", {
  x <- as.matrix(USArrests)
  fit <- pbd_prcomp(x, scale. = TRUE)
  expect_identical(pbd_prcomp(pbd_put(x), scale. = TRUE), fit)
  expect_identical(pbd_prcomp(t(x), scale. = TRUE, by = "columns"), fit)
  expect_equal(pbd_prcomp(Matrix::Matrix(x, sparse = TRUE), scale. = TRUE), fit)
  expect_identical(pbd_wait(pbd_prcomp(x, scale. = TRUE, keep = pbd_keep(detach = TRUE))), fit)
  expect_equal(pbd_get(pbd_prcomp(x, scale. = TRUE, keep = TRUE)$x), fit$x)
})

test_that("predict, summary and biplot work", {
  x <- as.matrix(USArrests)
  fit <- pbd_prcomp(x, scale. = TRUE, rank. = 3)
  expect_identical(predict(fit), fit$x)
  for (rows in list(USArrests, pbd_put(x[, 4:1]), Matrix::Matrix(x, sparse = TRUE))) {
    expect_equal(predict(fit, rows), fit$x)
  }
  expect_equal(unname(pbd_get(predict(fit, x, keep = TRUE))), unname(fit$x))
  theirs <- summary(stats::prcomp(x, scale. = TRUE, rank. = 3))
  expect_identical(capture.output(summary(fit)), capture.output(theirs))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_silent(stats::biplot(fit))
})

test_that("the shares of a large matrix are of all its variance", {
  x <- Matrix::sparseMatrix(1:1100, 1:1100, x = 0.9^(1:1100))
  fit <- pbd_prcomp(x, center = FALSE, rank. = 2)
  expect_identical(which(!is.na(fit$sdev)), 1:2)
  expect_equal(summary(fit)$importance[2, 1:2], c(PC1 = 0.19, PC2 = 0.1539))
  expect_output(print(summary(fit)), "first k=2 \\(out of 1100\\)")
})

test_that("pbd_prcomp says what is wrong", {
  expect_error(pbd_prcomp(airquality), "missing value .* in row 5, column 1")
  expect_error(pbd_prcomp(cbind(cars, one = 1), scale. = TRUE), "constant.*variable one")
  expect_error(pbd_prcomp(cars, rank. = 0), "`rank.` must be one number")
  expect_error(pbd_prcomp(cars, center = 1:3), "a number for each variable")
  expect_error(predict(pbd_prcomp(cars), pbd_put(USArrests)), 'no column "speed"')
})
