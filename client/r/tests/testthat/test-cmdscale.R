with_largest_positive <- function(points) {
  sweep(points, 2, apply(points, 2, function(axis) sign(axis[which.max(abs(axis))])), "*")
}

test_that("pbd_cmdscale gives cmdscale's axes of distances, squares, handles and points", {
  d <- stats::dist(USArrests, "manhattan")
  theirs <- with_largest_positive(stats::cmdscale(d, 3))
  for (given in list(d, as.matrix(d), pbd_put(d), pbd_put(as.matrix(d)))) {
    expect_equal(pbd_cmdscale(given, 3), theirs)
  }
  expect_equal(pbd_cmdscale(USArrests, 3, metric = "manhattan"), theirs)
  expect_equal(pbd_cmdscale(t(USArrests), 3, metric = "manhattan", by = "columns"), theirs)
  named <- `colnames<-`(theirs, paste0("PCo", 1:3))
  expect_equal(pbd_get(pbd_cmdscale(d, 3, keep = TRUE)$points), named)
  expect_equal(pbd_wait(pbd_cmdscale(d, 3, keep = pbd_keep(detach = TRUE))), theirs)
})

test_that("the list is cmdscale's, with negative eigenvalues too", {
  for (options in list(list(eig = TRUE), list(list. = TRUE), list(k = 1, eig = TRUE))) {
    theirs <- do.call(stats::cmdscale, c(list(eurodist), options))
    theirs$points <- with_largest_positive(theirs$points)
    theirs$total <- sum(stats::cmdscale(eurodist, eig = TRUE)$eig)
    expect_equal(do.call(pbd_cmdscale, c(list(eurodist), options)), theirs)
  }
  expect_warning(axes <- pbd_cmdscale(eurodist, 15), "only 11 of the first 15")
  expect_identical(dim(axes), c(21L, 11L))
})

test_that("eigenvalues that were not found are NA", {
  x <- random_matrix(1001, 3)
  expect_warning(found <- pbd_cmdscale(x, eig = TRUE, metric = "euclidean"), "spectrum = TRUE")
  variances <- stats::prcomp(x)$sdev^2
  expect_equal(found$eig / found$total, c(variances[1:2] / sum(variances), rep(NA, 999)))
  expect_identical(found$GOF, c(NA_real_, NA_real_))
  expect_no_warning(pbd_cmdscale(x, eig = TRUE, metric = "euclidean", spectrum = FALSE))
})

test_that("pbd_cmdscale refuses what it cannot do", {
  expect_error(pbd_cmdscale(eurodist, add = TRUE), "additive constant", class = "pbd_usage")
  expect_error(pbd_cmdscale(eurodist, x.ret = TRUE), "never formed", class = "pbd_usage")
  expect_error(pbd_cmdscale(eurodist, 21), "less than the 21 points")
  expect_error(pbd_cmdscale(USArrests), 'metric = "euclidean"')
  expect_error(pbd_cmdscale(replace(eurodist, 3, NA)), class = "pbd_invalid")
})
