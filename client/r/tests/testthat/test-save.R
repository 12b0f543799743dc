test_that("a saved matrix or handle reads back with its labels", {
  path <- tempfile(fileext = ".csv")
  on.exit(unlink(path))
  x <- as.matrix(USArrests)
  for (given in list(x, pbd_put(x), USArrests)) {
    expect_equal(pbd_save(given, path), path)
    expect_equal(as.matrix(utils::read.csv(path, row.names = 1)), x)
    unlink(path)
  }
})

test_that("a sparse matrix is saved by its entries, and a list as an archive", {
  paths <- tempfile(fileext = c(".mtx", ".npz"))
  on.exit(unlink(paths))
  x <- Matrix::sparseMatrix(c(1, 4, 2), c(1, 1, 3), x = c(0.5, 2, -1))
  pbd_save(x, paths[1])
  expect_equal(as.matrix(Matrix::readMM(paths[1])), as.matrix(x))
  pbd_save(list(a = 1:3, b = diag(2)), paths[2])
  expect_equal(utils::unzip(paths[2], list = TRUE)$Name, c("a.npy", "b.npy"))
  expect_error(pbd_save(list(1, 2), paths[2]), "needs a name")
  expect_error(pbd_save(1, file.path(paths[1], "x.csv")), "cannot write it")
})
