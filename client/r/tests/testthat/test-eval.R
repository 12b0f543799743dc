test_that("a function of arrays and handles gives what it gives in R", {
  x <- as.matrix(USArrests)
  scale <- 2
  f <- function(a, b) a * b / scale + 1
  expect_equal(pbd_eval(f, x, b = pbd_put(x)), f(x, x))
  named <- c(p = 1, q = NA, r = 3)
  expect_identical(pbd_eval(function(a) a > 1, named), named > 1)
  expect_equal(pbd_eval(quantile, x, c(0.1, 0.5)), quantile(x, c(0.1, 0.5)))
  expect_identical(pbd_eval(sum, 1:1000), 500500L)
})

test_that("a program in text takes named arguments, and updates datasets", {
  expect_equal(pbd_eval("p * b + 1", p = c(1, 2), b = 3), c(4, 7))
  pbd_put(c(1, 2, 3), "w")
  expect_equal(pbd_eval("@w <- @w - 0.5 * g; sum(@w)", g = c(2, 2, 2)), 3)
  expect_null(pbd_eval("@w <- @w + 1"))
  expect_equal(pbd_get(pbd_eval("@w * 2", .keep = TRUE)), c(2, 4, 6))
  pbd_remove("w")
})

test_that("a fault in a program is pointed at", {
  expect_error(pbd_eval("medain(a)", a = 1:2), "column 1.*median", class = "pbd_error")
  expect_error(pbd_eval("a", 1:2), "name", class = "pbd_usage")
})

test_that("a single number is a constant in a program in text", {
  x <- c(5, 3, 9, 1, 7, 2)
  expect_identical(pbd_eval("diff(x, lag = n)", x = x, n = 2), diff(x, lag = 2))
  expect_identical(pbd_eval("seq_len(n)", n = 20L), seq_len(20))
  for (value in list(TRUE, -3L, -3, 1 / 3, 1e300, 5e-324, -Inf, NA_real_)) {
    expect_identical(pbd_eval("a", a = value), value)
  }
})

test_that("a negated operand leaves elements out", {
  x <- c(5, 3, 9, 1, 7, 2)
  for (i in list(2, c(1, 3), c(0, 4, 9), c(0, 0))) {
    expect_identical(pbd_eval("x[-i]", x = x, i = pbd_put(i)), x[-i])
  }
  expect_error(pbd_eval("x[-i]", x = x, i = c(1, -2)), "negative", class = "pbd_error")
})
