"""Subscripts of arrays, replacing parts of them, joining and permuting, dense and sparse."""

import numpy as np
import pytest
from scipy import sparse

import pbdclient
from harness import r
from harness.programs import Client

# Each has the same meaning in R. x and y are n x m, z is x with missing values, a is n x 2 x m, and
# v and w have a value for each row and for each column.
PROGRAMS = [
    "x[2, ]",
    "x[, 3]",
    "x[2, 3]",
    "x[2, , drop = FALSE]",
    "x[2:4, 3:1]",
    "x[-1, -ncol(x)]",
    "x[-(1:2), -2]",
    "x[c(4, 0, 1, 1), c(-1, -1, 0)]",
    "x[0, ]",
    "x[, FALSE]",
    "x[2 * (1:2) + 1, ]",
    "x[c(1.9, 2.2), ]",
    "x[v > 0, w > min(w)]",
    "x[which(v > 0), ]",
    "x[-which(v > 0), ]",
    "x[order(v), rev(order(w))]",
    "x[which.max(v), ]",
    "x[rowSums(x) > 0, ][, -1]",
    "t(x)[, v < 0]",
    "(x > 0)[2:3, ]",
    "x[x > 0]",
    "x[5]",
    "a[, 2, ]",
    "a[v > 0, , 2:3]",
    "a[3, , 1, drop = FALSE]",
    "drop(a[, 1, , drop = FALSE])",
    "aperm(a, c(2, 1, 3))",
    "aperm(a, c(3, 1, 2))",
    "aperm(a, c(1, 3, 2))",
    "rbind(x, y)",
    "cbind(x, y, v)",
    "rbind(w, x, 1, NULL)",
    "cbind(1, v, v > 0)",
    "rbind(v, 2 * v)",
    "cbind(1, 2)",
    "cbind(x > 0, NA)",
    "cbind(z > 0, seq_along(v))",
    "cbind(v[v > 0], 1)",
    "rbind(t(x), t(y), v)",
    "head(x, 2)",
    "head(x, -2)",
    "tail(x)",
    "tail(a, -3)",
    "diff(x)",
    "diff(x, 2, 2)",
    "row(x) * 2 + col(x)",
    "upper.tri(x)",
    "x[lower.tri(x, diag = TRUE)]",
    "complete.cases(z)",
    "na.omit(z)",
    "x[cbind(order(v), 2)]",
    "a[rbind(c(1, 2, 3), c(4, 1, 1))]",
    "diag(x)",
    "diag(w[1:3])",
    "diag(3)",
    "diag(2, 2, 4)",
    "diag(x) <- 0; x",
    *(
        f"{statement}; {statement[0]}"
        for statement in [
            "x[2, ] <- w",
            "x[, 2] <- v",
            "x[, -1] <- v",
            "x[v > 0, ] <- 0",
            "x[v > 0, 2:3] <- y[v > 0, 1:2]",
            "x[order(v), ] <- y",
            "x[c(2, 1, 2), c(3, 3)] <- 1:6",
            "x[x < 0] <- NA",
            "z[z < 0] <- 0",
            "x[x < 0] <- y[x < 0]",
            "x[c(7, 2, 7)] <- 1:3",
            "x[-2] <- 1",
            "x[] <- y",
            "x[] <- 3",
            "x[cbind(1:3, 3:1)] <- w[1:3]",
            "a[, 2, ] <- x",
            "a[-1, , w > 0] <- TRUE",
        ]
    ),
]


@pytest.mark.parametrize("shape", [(6, 3), (701, 13), (7, 1100)], ids=str)
def test_selections_equal_r_in_either_order_on_any_workers(daemons, shape):
    rng = np.random.default_rng(shape)
    n, m = shape
    sizes = {"x": shape, "y": shape, "a": (n, 2, m), "v": n, "w": m}
    arrays = {name: rng.normal(size=size) for name, size in sizes.items()}
    arrays["z"] = np.where(rng.random(shape) < 0.5 / m, np.nan, arrays["x"])
    expected = r.evaluate([f"local({{ {program} }})" for program in PROGRAMS], **arrays)
    for workers, orders in (1, "CFC"), (3, "CCF"), (3, "FCC"):
        laid = {k: np.asarray(arrays[k], order=o) for k, o in zip("xya", orders, strict=True)}
        with Client(daemons(workers)) as client:
            handles = {name: client.put(array) for name, array in (arrays | laid).items()}
            for program, right in zip(PROGRAMS, expected, strict=True):
                found = np.atleast_1d(client.eval(program, **handles))
                assert found.shape == right.shape, (program, orders)
                np.testing.assert_array_equal(found, right, program)


def draw_array(rng, shape):
    """Its elements are mostly 0, so that it can be sparse too."""
    values = rng.integers(1, 99, shape) * (rng.random(shape) < rng.choice([0.01, 0.2, 0.7]))
    return np.asarray(values, rng.choice(["f8", "f4", "i8", "i4", "?"]), rng.choice(["C", "F"]))


def draw_shape(rng):
    while True:
        shape = rng.choice([0, 1, 2, 5, 40, 1300], rng.integers(1, 5), p=[0.03] + [0.194] * 5)
        if np.prod(np.maximum(shape, 1)) < 70_000:
            return tuple(map(int, shape))


def draw_subscript(rng, length, name, operands):
    """Its text, and its positions from 0."""
    everything = np.arange(length)
    form = rng.integers(8) if length else rng.choice([0, 3])
    drawn = rng.integers(length or 1, size=rng.choice([1, 3, length + 2]))
    if form == 0:
        return "", everything
    if form == 1:
        first, step = rng.integers(length), rng.choice([-2, -1, 1, 1, 3])
        positions = everything[first::step][: rng.choice([1, 4, length])]
        return f"{first + 1} + {step} * (0:{len(positions) - 1})", positions
    if form == 2:
        return f"c({', '.join(map(str, drawn[:5] + 1))})", drawn[:5]
    if form == 3:
        operands[name] = rng.random(length) < rng.choice([0.02, 0.5, 0.9])
        return rng.choice([name, f"as.sparse({name})"]), everything[operands[name]]
    if form == 4:
        return f"-{drawn[0] + 1}", np.delete(everything, drawn[0])
    if form == 5:
        drawn = rng.permutation(length)[: len(drawn)]
    operands[name] = (drawn + 1).astype(rng.choice(["f8", "i8", "i4"]))
    return (f"-{name}", np.delete(everything, drawn)) if form == 6 else (name, drawn)


def stored(rng, name):
    return rng.choice([name, f"as.sparse({name})"])


def check(client, program, right, operands):
    found = client.eval(f"as.dense({{ {program} }})", **operands)
    assert (found.shape, found.dtype) == (right.shape, right.dtype), program
    np.testing.assert_array_equal(found, right, program)


def test_drawn_selections_and_replacements_equal_numpy(any_workers):
    rng = np.random.default_rng(11)
    with Client(any_workers) as client:
        for _ in range(80):
            x = draw_array(rng, draw_shape(rng))
            operands = {"x": x}
            drawn = [draw_subscript(rng, n, f"i{d}", operands) for d, n in enumerate(x.shape)]
            if x.ndim == 1 and not drawn[0][0]:
                continue
            text, grid = ", ".join(t for t, _ in drawn), np.ix_(*(p for _, p in drawn))
            selected = f"`[.matrix`({stored(rng, 'x')}, {text}, drop = FALSE)"
            if x.ndim > 1:
                selected = f"{stored(rng, 'x')}[{text}, drop = FALSE]"
            check(client, selected, x[grid], operands)
            if x.ndim > 1:
                shape = x[grid].shape if rng.random() < 0.6 else (1,)
                value, right = draw_array(rng, shape).astype(x.dtype, order="K"), x.copy()
                right[grid] = np.ascontiguousarray(value)
                program = f"y <- {stored(rng, 'x')}; y[{text}] <- {stored(rng, 'v')}; y"
                check(client, program, right, operands | {"v": value})


def test_drawn_joins_and_permutations_equal_numpy(any_workers):
    rng = np.random.default_rng(12)
    with Client(any_workers) as client:
        for _ in range(30):
            x = draw_array(rng, draw_shape(rng))
            margin, perm = rng.integers(x.ndim), rng.permutation(x.ndim)
            shape = list(x.shape)
            shape[margin] = rng.choice([0, 1, 3, shape[margin]])
            y = draw_array(rng, shape).astype(x.dtype, order="K")
            names = ", ".join(stored(rng, name) if rng.random() < 0.5 else name for name in "xyx")
            program = f"bind({names}, margin = {margin + 1})"
            check(client, program, np.concatenate([x, y, x], margin), {"x": x, "y": y})
            if x.size > 1:
                program = f"aperm({stored(rng, 'x')}, c({', '.join(map(str, perm + 1))}))"
                check(client, program, x.transpose(perm), {"x": x})


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_compressed_lines_equal_scipy(any_workers, layout):
    rng = np.random.default_rng(14)
    x = sparse.random_array((90, 5000), density=0.3, format="csr", rng=rng)
    x = x if layout == "csr" else x.T
    dense = x.toarray()
    with pbdclient.connect(any_workers.url) as client:
        held = client.put(x)

        def check(program, right, **operands):
            found = client.eval(f"as.dense({program})", x=held, **operands).get()
            assert found.shape == right.shape and (found == right).all(), program

        for _ in range(20):
            operands = {}
            (i, rows), (j, columns) = (
                draw_subscript(rng, n, name, operands)
                for n, name in zip(x.shape, "ij", strict=True)
            )
            check(f"x[{i}, {j}, drop = FALSE]", dense[np.ix_(rows, columns)], **operands)
        column, row = dense[:, :1], dense[:1]
        check("rbind(x, y, x[1:50, ])", np.vstack([dense, row, dense[:50]]), y=row)
        check("cbind(x[, 1:50], y, x)", np.hstack([dense[:, :50], column, dense]), y=column)


def test_arrays_of_several_batches_equal_numpy(daemons):
    rng = np.random.default_rng(13)
    x, i = rng.random((9000, 300)), rng.permutation(9000)
    scattered = np.empty_like(x)
    scattered[i] = x
    with Client(daemons(3)) as client:
        operands = {"x": client.put(x), "y": client.put(np.asfortranarray(x)), "i": i + 1}
        for program, right in {
            "x[i, -7]": np.delete(x[i], 6, 1),
            "rbind(x, y)": np.vstack([x, x]),
            "cbind(y, x)": np.hstack([x, x]),
            "x[i, ] <- y; x": scattered,
        }.items():
            assert (client.eval(program, **operands) == right).all(), program


@pytest.mark.parametrize("dtype", ["f8", "f4", "?"])
def test_selections_too_large_for_the_caches_equal_numpy(daemons, dtype):
    """Their rows do not fill whole cache lines."""
    rng = np.random.default_rng(14)
    x = rng.integers(0, 2 if dtype == "?" else 99, (60_000 // np.dtype(dtype).itemsize, 701), "i1")
    x, mask, j = x.astype(dtype), rng.random(len(x)) < 0.9, rng.permutation(701)[:603]
    with Client(daemons(1)) as client:
        operands = {"x": client.put(x), "mask": mask, "j": j + 1}
        for program, right in {
            "x[mask, ]": x[mask],
            "x[, j]": x[:, j],
            "cbind(x[, 1:3], x)": np.hstack([x[:, :3], x]),
        }.items():
            assert (client.eval(program, **operands) == right).all(), program


@pytest.mark.parametrize("parts", [None, 5])
def test_a_sparse_array_costs_its_entries_and_not_its_shape(client, parts):
    n, m = 3_000_000_000, 1_000_000_000
    rows, columns = np.array([[0, 4, 4, n - 1], [7, 0, m - 1, 7]])
    values = np.array([1.0, 2, 3, 4])
    x = client.put(sparse.coo_array((values, (rows, columns)), (n, m)), parts=parts)
    for program, shape, right in [
        ("x[-3, -2]", (n - 1, m - 1), {(0, 6): 1, (3, 0): 2, (3, m - 2): 3, (n - 2, 6): 4}),
        ("x[nrow(x):1, c(8, 8)]", (n, 2), {(0, 0): 4, (0, 1): 4, (n - 1, 0): 1, (n - 1, 1): 1}),
        ("rbind(x[5, ], x[1, ])", (2, m), {(0, 0): 2, (0, m - 1): 3, (1, 7): 1}),
        ("cbind(x, x[, 1])[-1, -8]", (n - 1, m), {(3, 0): 2, (3, m - 2): 3, (3, m - 1): 2}),
        ("x[, -8] <- 0; x[1, 1] <- 9; x", (n, m), {(0, 0): 9, (0, 7): 1, (n - 1, 7): 4}),
        ("x[, 8] <- x[, 1]; x", (n, m), {(4, 0): 2, (4, 7): 2, (4, m - 1): 3}),
    ]:
        kept = client.eval(program, x=x)
        assert kept.shape == shape, program
        places = ", ".join(f"c({i + 1}, {j + 1})" for i, j in right)
        found = client.eval(f"c(y[rbind({places})], sum(y != 0))", y=kept).get()
        assert list(found) == [*right.values(), len(right)], program


@pytest.mark.parametrize("width", [700, 10**7, 10**11])  # keys of 4 bytes, of both sizes, and of 8
def test_stacked_sparse_matrices_equal_scipy(daemons, width):
    rng = np.random.default_rng(5)
    parts = [
        sparse.random_array((rows, width), density=5 / width, format="csr", rng=rng)
        for rows in (900, 2, 1100)
    ]
    right = sparse.vstack([*parts, parts[0]])
    with pbdclient.connect(daemons(3).url) as client:
        x, y, z = map(client.put, parts)
        for stacked in np.vstack([x, y, z, x]), np.hstack([x.T, y.T, z.T, x.T]).T:
            found = stacked.entries().to_scipy("csr")
            for part in "indptr", "indices", "data":
                np.testing.assert_array_equal(getattr(found, part), getattr(right, part))


def test_a_sparse_array_keeps_its_fill(client):
    x = sparse.random_array((60, 50), density=0.1, format="csr", rng=2)
    dense, held = x.toarray() + 1, client.eval("x + 1", x=x)
    replaced = dense.copy()
    replaced[:, 10:] = 0
    for program, right in {
        "x[60:11, -1]": dense[:9:-1, 1:],
        "cbind(x, 0, 1)": np.column_stack([dense, np.zeros(60), np.ones(60)]),
        "rbind(x, x * 2)": np.vstack([dense, dense * 2]),
        "x[, 11:50] <- 0; x": replaced,
    }.items():
        np.testing.assert_array_equal(client.eval(f"as.dense({{ {program} }})", x=held), right)


@pytest.mark.parametrize(
    ("program", "dtype"),
    [
        ("cbind(f4, 1, 0.5)", "f4"),
        ("cbind(f4, i4)", "f8"),
        ("cbind(i4, TRUE, i4 > 0)", "i4"),
        ("rbind(i4, i8)", "i8"),
        ("i4[1, 1] <- 0.5; i4", "f8"),
        ("i4[1, ] <- 7L; i4", "i4"),
        ("f4[f4 > 0] <- 0; f4", "f4"),
        ("b[1, 1] <- NA; b", "?"),
    ],
)
def test_operands_meet_in_the_type_that_holds_them_all(client, program, dtype):
    types = {"f4": "f4", "i4": "i4", "i8": "i8", "b": "?"}
    given = {name: np.ones((2, 2), types[name]) for name in types}
    assert client.eval(program, **given).dtype == dtype


def test_labels_select_and_follow_the_selection(client):
    import pandas as pd

    rows, columns = list("abca"), list("pq")
    frame = pd.DataFrame(np.arange(8.0).reshape(4, 2), rows, columns)
    x, values = client.put(frame), frame.to_numpy()
    for program, labels, right in [
        ("x[c('c', 'a'), ]", (list("ca"), columns), values[[2, 0]]),
        ("x[x[, 'q'] > 1, 'p']", (list("bca"),), values[1:, 0]),
        ("x[order(-x[, 1]), c('q', 'q')]", (rows[::-1], list("qq")), values[::-1, [1, 1]]),
        ("x[-which.max(x[, 1]), 2:1]", (list("abc"), list("qp")), values[:3, ::-1]),
        ("x[rownames(x[2:3, ]), ]", (list("bc"), columns), values[1:3]),
        ("x['b', ] <- 0; x", (rows, columns), values * [[1], [0], [1], [1]]),
        ("cbind(x, r = 1, 2)[1, ]", (["p", "q", "r", ""],), [0, 1, 1, 2]),
        ("rbind(c(9, 9), x)", (["", *rows], columns), [[9, 9], *values]),
        ("diff(x)", (rows[1:], columns), np.diff(values, axis=0)),
        ("diag(x[2:3, 1:2] %*% diag(x[2, 1:2]))", (None,), values[[1, 2], [0, 1]] * values[1, :2]),
        ("x[1:2, ] <- x[2:1, ]; x", (rows, columns), values[[1, 0, 2, 3]]),
        ("as.dense(as.sparse(x)[2:3, ])", (list("bc"), columns), values[1:3]),
    ]:
        result = client.eval(program, x=x)
        assert result.labels == labels, program
        np.testing.assert_array_equal(result.get(), right, program)
    mask = pd.Series([True, False], list("qp"))
    for program in "x[, m]", "x[, which(m)]", "x[, !m] <- 0; x", "rbind(x, m)", "x[1, ] <- m; x":
        with pytest.raises(pbdclient.InvalidError, match=r'another order.*"p"'):
            client.eval(program, x=x, m=mask)


def test_a_selection_of_pairs_is_plain_values(daemon):
    daemon.put("@points", np.arange(8.0).reshape(4, 2))
    for form, program in ("triples", "@d[, 3:1]"), ("condensed", "as.matrix(@d)[6:1, 1]"):
        daemon.ctl("dist", "@points", "--form", form, "-o", "@d")
        pairs = daemon.array("eval", "as.dense(@d) + 0")
        daemon.ctl("eval", f"@part <- {program}")
        assert form in daemon.ctl("info", "@d") and form not in daemon.ctl("info", "@part")
        np.testing.assert_array_equal(daemon.array("get", "@part"), pairs[..., ::-1])
        daemon.ctl("rm", "@d", "@part")
    daemon.ctl("rm", "@points")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("x[4, ]", "row 4 is out of range: there are 3"),
        ("x[, 2:5]", "column 5 is out of range: there are 2"),
        ("x[-7, ]", "row -7 is out of range"),
        ("x[x[, 1] * 9, ]", "row 9 is out of range"),
        ("x[c(1, -1), ]", "cannot mix positive and negative"),
        ("x[c(1, NA), ]", "a subscript is NA"),
        ("x[c(TRUE, FALSE), ]", "a mask of length 2 does not fit 3 rows"),
        ("x[c(TRUE, NA, TRUE), ]", "the mask is NA at row 2"),
        ("x[, 'gene']", 'no column has the label "gene"'),
        ("x[1, 1, 1]", "takes 2 subscripts, not 3"),
        ("x[cbind(1, 3)]", "column 3 is out of range"),
        ("x[7] <- 0; x", "element 7 is out of range"),
        ("x[, 1] <- 1:2; x", "shape 2 does not fit a selection of 3 x 1"),
        ("x[x[, 1] > 0, ] <- 1:4; x", "shape 4 does not fit a selection of 3 x 2"),
        ("x[x > 0] <- 1:4; x", "4 values do not fit 6 elements"),
        ("rbind(x, 1:3)", "3 x 2 and 1 x 3 cannot be joined"),
        ("x[x > 0] <- 'a'; x", "needs a number"),
        ("rbind(x, 'a')", "needs a number"),
        ("cbind(x, 9007199254740993L)", "2\\^53"),
    ],
)
def test_an_error_names_its_cause_and_its_place(client, program, message):
    for x in np.ones((3, 2)), sparse.csr_array(np.ones((3, 2))):
        with pytest.raises(pbdclient.InvalidError, match=f"line 1, column .*{message}"):
            client.eval(program, x=x)
