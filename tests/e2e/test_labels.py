"""Operands that are matched by place must not have shared labels at different places."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import pbdclient
from harness.python import quick

VALUES = np.array([[1.0, 2, 4], [8, 16, 32], [3, 9, 27], [5, 1, 7]])


def frame(columns="abc", rows=None, values=VALUES):
    return pd.DataFrame(values, rows and list(rows), columns and list(columns))


def series(labels):
    return pd.Series([1.0, 2, 3], list(labels))


def refused(place=r'at \w+ 1, .* has "[ab]" where .* has "[ab]". Put them in the same order'):
    return pytest.raises(pbdclient.InvalidError, match=place)


def csv(daemon, name, data):
    path = daemon.folder / f"{name}.csv"
    data.to_csv(path, index=not isinstance(data.index, pd.RangeIndex))
    return path


@quick
@given(st.lists(st.tuples(*[st.sampled_from(["", "a", "b", "ab", "é", "c", "d"])] * 2), min_size=1))
def test_the_first_place_where_a_shared_label_differs_is_the_error(client, pairs):
    left, right = zip(*pairs, strict=True)
    clashes = [
        f'at element {place}, u has "{a}" where v has "{b}"'
        for place, (a, b) in enumerate(pairs, 1)
        if a != b and ((a and a in right) or (b and b in left))
    ]
    operands = {"u": pd.Series(1.0, left), "v": pd.Series(2.0, right)}
    if clashes:
        with refused(clashes[0]):
            client.eval("u + v", **operands)
    else:
        assert_array_equal(client.eval("u + v", **operands), 3)


def test_many_labels_are_compared(client):
    labels = [f"gene{i}" for i in range(200_000)]
    x = client.put(pd.Series(1.0, labels))
    assert float((x + client.put(pd.Series(1.0, map(str.upper, labels)))).sum()) == 400_000
    with refused('element 199999, .* has "gene199998" where .* has "gene199999"'):
        (x + client.put(pd.Series(1.0, labels[:-2] + labels[:-3:-1]))).get()


@pytest.mark.parametrize(
    "words",
    [
        ["dist", "{abc}", "{bad}"],
        ["dist", "{rows_abc}", "{rows_bac}", "--by", "columns"],
        ["knn", "{abc}", "{bac}", "--k", "1"],
        ["radius", "{abc}", "{bac}", "--within", "1"],
        ["dist", "{abc}", "--weights", "{row_bac}"],
        ["dist", "{abc}", "--weights", "{column_bac}"],
        ["dist", "{plain}", "{abc}", "--weights", "{row_bac}"],
        ["dist", "{abc}", "--method", "seuclidean", "--variances", "{row_bac}"],
        ["eval", "a - b", "--arg", "a={abc}", "--arg", "b={bac}"],
        ["eval", "a * w", "--arg", "a={row_bac}", "--arg", "w=c(a = 1, b = 2, c = 3)"],
        ["apply", "{abc}", "--margin", "1", "--fun", "sum(x * w)", "--arg", "w={column_bac}"],
    ],
    ids=" ".join,
)
def test_pbdctl_refuses_files_whose_labels_are_in_another_order(daemon, words):
    tables = {name: frame(name) for name in ("abc", "bac", "bad")} | {
        "rows_abc": frame().T,
        "rows_bac": frame("bac").T,
        "row_bac": frame("bac")[:1],
        "column_bac": series("bac").to_frame("weight"),
    }
    paths = {name: csv(daemon, name, table) for name, table in tables.items()}
    said = daemon.fails(*(word.format(plain=daemon.file(VALUES), **paths) for word in words))
    assert "in another order" in said
    assert '"a"' in said
    assert '"b"' in said


def test_a_file_that_the_workers_read_has_its_labels_checked(fresh):
    fresh.home.mkdir(mode=0o700)
    (fresh.home / "config.json").write_text(json.dumps({"data_dirs": [str(fresh.folder)]}))
    x, w = csv(fresh, "x", frame()), csv(fresh, "w", frame("bac")[:1])
    words = "apply", x, "--mode", "spmd", "--margin", 1, "--fun", "sum(x * w)", "--arg", f"w={w}"
    assert 'at element 1, the slice has "a" where w has "b"' in fresh.fails(*words)


@pytest.mark.parametrize(
    "program",
    [
        "a - b",
        "plain + a + b",
        "other + a + b",
        "(other + a) * (b + plain)",
        "ifelse(a > 1, b, 0)",
        "pmax(a, 0, b)",
        "a[b > 1]",
        "a[which(b > 1)]",
        "a[plain > 1] - b[plain > 1]",
        "cumsum(a) - rank(b)",
        "cor(a, b)",
        "var(a, b, na.rm = TRUE)",
        "weighted.mean(a, b)",
        "weighted.mean(a, b, na.rm = TRUE)",
        "if (sum(a) > 0) a else b",
        "0 * a + b",
        "c(a = 1, b = 2, c = 3) * b",
        "c(a = 1, b = 2) - c(b = 1, a = 2)",
    ],
)
@pytest.mark.parametrize("storage", ["dense", "sorted"])
def test_every_match_by_position_in_a_program_is_checked(client, program, storage):
    given = {"a": series("abc"), "b": series("bac"), "other": series("xyz"), "plain": VALUES[0]}
    with refused():
        client.eval(program, **{k: client.put(v, storage=storage) for k, v in given.items()})


@pytest.mark.parametrize(
    "program",
    [
        "sum(a) - sum(b)",
        "a - mean(b)",
        "sort(a) - sort(b)",
        "c(a, b)",
        "a - rev(a)",
        "a[b]",
        "quantile(a, c(0.5, 0.75)) - quantile(b, c(0.25, 0.5))",
    ],
)
def test_operands_that_never_meet_by_place_may_have_any_labels(client, program):
    labelled = client.eval(program, a=series("abc"), b=series("bac"))
    assert_array_equal(labelled, client.eval(program, a=[1.0, 2, 3], b=[1.0, 2, 3]))


def test_each_dimension_of_a_matrix_is_checked_in_either_order_in_memory(client):
    by_rows, by_columns = frame(None, "abcd"), frame("abc")
    with refused('row 1, v has "a" where w has "b"'):
        client.eval("u + v + w", u=VALUES, v=by_rows, w=frame("abc", "bacd"))
    with refused('column 2, v has "b" where w has "c"'):
        client.eval("u + v + w", u=by_rows, v=by_columns, w=frame("acb"))


def test_a_refused_assignment_changes_nothing(client):
    kept = client.put(series("abc"), "kept", scratch=True, replace=True)
    with refused('@kept has "a" where new has "b"'):
        client.eval("@kept <- new", new=series("bac") * 2)
    with refused():
        client.eval("@kept <- @kept + 1", at=client.put(series("bac"), storage="sorted"))
    assert_array_equal(kept, [1, 2, 3])


def test_the_points_of_condensed_distances_are_checked(client):
    d, e = (client.dist(frame(rows=rows)) for rows in ("abcd", "bacd"))
    assert float(client.eval("cor(d, e)", d=d, e=client.dist(frame(rows="wxyz")))) > 0.999
    with refused('point 1, d has "a" where e has "b"'):
        client.eval("cor(d, e)", d=d, e=e)
    with refused('point 1, the slice has "a" where e has "b"'):
        client.apply(d, "cor(x, e)", None, e=e)


@pytest.mark.parametrize(("rows", "columns"), [("bac", "abc"), ("abc", "bac"), ("bac", "bac")])
def test_both_dimensions_of_an_inverse_covariance_are_checked(client, rows, columns):
    with refused():
        client.dist(
            frame(), method="mahalanobis", inverse_covariance=frame(columns, rows, np.eye(3))
        )


def test_other_spellings_and_absent_labels_are_matched_by_place(client):
    expected = distance.cdist(VALUES, VALUES, w=[1, 2, 3])
    for y in frame("ABC"), frame("aBc"), VALUES:
        assert_allclose(client.dist(frame(), y, weights=series("xyz")), expected)


OPERANDS = {
    "frame": lambda columns: frame(columns),
    "polars": lambda columns: pl.DataFrame(VALUES, list(columns), orient="row"),
    "pyarrow": lambda columns: pa.table(dict(zip(columns, VALUES.T, strict=True))),
    "xarray": lambda columns: xr.DataArray(VALUES, {"f": list(columns)}, ["sample", "f"]),
}


@pytest.mark.parametrize("made", OPERANDS.values(), ids=OPERANDS)
def test_every_python_call_gets_the_labels_to_the_check(client, made):
    x, y, w = made("abc"), made("bad"), series("bac")
    handle = client.put(x)
    for call in [
        lambda: client.dist(x, y),
        lambda: client.knn(x, y, k=1),
        lambda: client.radius(handle, y, within=1),
        lambda: client.dist(x, weights=w),
        lambda: pbdclient.cdist(x, y),
        lambda: pbdclient.cdist(handle, y),
        lambda: pbdclient.pdist(x, w=w),
        lambda: pbdclient.pdist(x, "seuclidean", V=w),
        lambda: pbdclient.pdist(x, "mahalanobis", VI=frame("abc", "bac", np.eye(3))),
        lambda: (handle - y).get(),
        lambda: (frame("bac") - handle).get(),
        lambda: np.where(handle > 1, y, 0).get(),
        lambda: client.apply(x, lambda r: r @ w, axis=1),
        lambda: client.apply(x, lambda r, v: (r * v).sum(), axis=1, v=w),
        lambda: client.apply(x, lambda r: r[w > 1].sum(), axis=1),
        lambda: np.average(handle, axis=1, weights=w),
        lambda: (client.put(handle) - y).get(),
    ]:
        with refused():
            call()


def test_a_mask_and_assigned_values_are_checked_against_a_handle(client):
    vector, matrix, mask = client.put(series("abc")), client.put(frame()), series("bac") > 1
    for call in [
        lambda: vector[mask],
        lambda: vector[client.put(series("bac")) > 1],
        lambda: matrix[:, mask],
        lambda: matrix[..., mask],
        lambda: matrix[frame("bac") > 1],
        lambda: vector.__setitem__(slice(None), series("bac")),
    ]:
        with refused():
            call()
    assert_array_equal(vector[series("xyz") > 1], [2, 3])
    vector[:] = series("xyz") * 2
    assert_array_equal(vector, [2, 4, 6])


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_each_dimension_has_the_labels_of_whichever_operand_has_some(client, orders):
    values = np.arange(6.0).reshape(3, 2)
    a, b = (np.asarray(values, order=order) for order in orders)
    both = pd.DataFrame(b, list("xyz"), list("pq"), copy=False)
    for left, right in (a, both), (pd.DataFrame(a, list("xyz"), copy=False), both):
        product = client.put(left) * client.put(right)
        assert [list(names) for names in product.labels] == [list("xyz"), list("pq")]
        assert_array_equal(product.get(), values**2)
