"""Parquet and Arrow files, and the objects of Arrow, AnnData, PyTorch and pandas as inputs."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from scipy.spatial.distance import pdist

import pbdclient
from harness import PYTHON_CLIENT

pytestmark = pytest.mark.release_only

X = np.random.default_rng(0).integers(99, size=(3000, 100)) / 4
IDS = [f"é{row}" for row in range(len(X))]


def vectors(values, kind=None):
    fixed = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return fixed.cast(kind(fixed.type.value_type)) if kind else fixed


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 700)


WRITERS = {
    "parquet": lambda table, path: pq.write_table(table, path, row_group_size=2800),
    "feather": lambda table, path: pyarrow.feather.write_feather(table, path, chunksize=700),
    "arrow": write_stream,
}


@pytest.fixture
def read(client, tmp_path):
    def written_and_read(table, form="parquet", **options):
        WRITERS[form](pa.table(table), tmp_path / f"t.{form}")
        return client.read(tmp_path / f"t.{form}", **options)

    return written_and_read


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("dtype", "kind", "held"),
    [("f2", None, "f4"), ("f4", pa.list_, "f4"), ("f8", pa.large_list, "f8")],
)
def test_a_column_of_vectors_is_a_matrix_labelled_by_the_ids(read, form, dtype, kind, held):
    found = read({"vector": vectors(X.astype(dtype), kind), "key": IDS}, form)
    np.testing.assert_array_equal(found.get(), X.astype(held), strict=True)
    assert found.labels == (IDS, None)


@pytest.mark.parametrize("form", WRITERS)
def test_rows_and_columns_are_chosen(read, form):
    columns = {"text": IDS, "n": range(3000), "v": vectors(X[:, :2]), "s": X[:, 2], "more": IDS}
    found = read(
        columns, form, columns=["s", 2], label_column="n", rows=slice(650, 2900), dtype="f4"
    )
    expected = pd.DataFrame(X[:, [2, 0, 1]], map(str, range(3000)), ["s", "v[0]", "v[1]"], "f4")
    pd.testing.assert_frame_equal(found.to_pandas(), expected[650:2900])


def test_a_frame_comes_back_as_pandas_wrote_it(client, tmp_path):
    frame = pd.DataFrame(X, pd.Index(range(9000, 0, -3)).to_numpy(), list(map(str, range(100))))
    frame.to_parquet(tmp_path / "t.parquet")
    for found in client.read(tmp_path / "t.parquet"), client.put(pa.table(frame)):
        pd.testing.assert_frame_equal(found.to_pandas(), frame.rename(str))


def test_a_slice_of_a_frame_keeps_the_numbers_of_its_rows(client, tmp_path):
    frame = pd.DataFrame(X[:20, :2], columns=["a", "b"])
    frame[10::2].to_parquet(path := tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(client.read(path).to_pandas(), frame[10::2].rename(str))
    assert client.read(path, rows=range(1, 3)).labels[0] == ["12", "14"]
    assert client.read(path, labels=False).labels[0] is None


def test_the_files_of_a_folder_follow_their_numbers(client, tmp_path):
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").write_text("about")
    for part, rows in enumerate(np.split(np.arange(3000), 12)):
        table = pa.table({"id": rows, "v": vectors(X[rows].astype("f4" if part else "f8"))})
        WRITERS["parquet" if part % 3 else "feather"](table, tmp_path / f"part.{part}")
    pq.write_table(table[:0], tmp_path / "part.5a")
    found = client.read(tmp_path)
    np.testing.assert_array_equal(found.get(), X, strict=True)
    assert found.labels[0] == list(map(str, range(3000)))
    (tmp_path / "part.12.parquet").write_text("cut short")
    with pytest.raises(pbdclient.InvalidError, match=r"part\.12\.parquet: "):
        client.read(tmp_path)
    pq.write_table(table.drop_columns("v"), tmp_path / "part.12.parquet")
    with pytest.raises(pbdclient.InvalidError, match=r'part\.12\.parquet: it lacks the column "v"'):
        client.read(tmp_path)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([2**60 + 1, -1], np.array([2**60 + 1, -1])),
        ([*range(2900), None], np.array([*range(2900), np.nan])),
        ([True, False], np.array([True, False])),
        ([True, None, False], np.array([1, np.nan, 0])),
        ([Decimal("0.07"), None, Decimal("1234567.89")], np.array([0.07, np.nan, 1234567.89])),
        ([[1, None], [3, 4]], np.array([[1, np.nan], [3, 4]])),
    ],
)
def test_numbers_keep_their_values_and_nulls_are_nan(client, read, column, expected):
    np.testing.assert_array_equal(read({"x": column}).get(), expected, strict=True)
    table = pa.table({"x": column})
    for data in table, table.to_batches()[0], table.to_pandas(), pd.DataFrame({"x": column}):
        np.testing.assert_array_equal(client.put(data).get().reshape(expected.shape), expected)


@pytest.mark.parametrize(("odd", "cause"), [(None, "null|not a vector"), ([1.0], "has 1 numbers")])
def test_a_vector_that_does_not_fit_is_refused_with_its_row(client, read, odd, cause):
    cells = [[1.0, 2.0]] * 3000
    cells[2700] = cells[2801] = odd
    before = client.names()
    for attempt in (
        lambda: read({"v": cells}, name="never"),
        lambda: client.put(pa.table({"v": cells})),
        lambda: client.put(pd.DataFrame({"v": cells})),
    ):
        with pytest.raises(pbdclient.InvalidError, match=f'column "v", row 2700 .*({cause})'):
            attempt()
    assert client.names() == before


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [2**60 + 1, None]}, {}, "cannot hold 1152921504606846977"),
        ({"x": [Decimal(2**60 + 1)]}, {}, "cannot hold 1152921504606846977"),
        ({"x": [1, None]}, {"dtype": "i4"}, "missing"),
        ({"x": [1, 2], "id": ["a", None]}, {}, "row 1 .*null"),
        ({"x": [1]}, {"columns": "y"}, "no column 'y'; it has x"),
        ({"x": [1]}, {"sep": ","}, "sep does not apply"),
    ],
)
def test_what_cannot_be_held_is_refused(read, columns, options, message):
    with pytest.raises(ValueError, match=message):
        read(columns, **options)


@pytest.mark.parametrize("other", [["some", "text"], [2019, 2020]])
def test_the_advice_for_other_columns_keeps_vectors_and_labels(read, other):
    columns = {"key": ["a", "b"], "other": other, "v": [[1.0, 2], [3, 4]]}
    with pytest.raises(pbdclient.InvalidError) as refusal:
        read(columns)
    found = read(columns, **eval(f"dict({str(refusal.value).split('as with ')[1]})"))
    assert (found.get().tolist(), found.labels) == (columns["v"], (["a", "b"], None))


def test_the_advice_for_a_wide_table_keeps_every_number(read):
    numbers = {f"x{column}": X[:, column] for column in range(20)}
    columns = {"key": IDS, **numbers, "note": IDS, "last": X[:, 20]}
    with pytest.raises(pbdclient.InvalidError) as refusal:
        read(columns)
    found = read(columns, **eval(f"dict({str(refusal.value).split('as with ')[1]})"))
    np.testing.assert_array_equal(found.get(), X[:, :21])
    assert found.labels[0] == IDS


def test_frames_of_vectors_and_decimals_are_their_numbers(client):
    frame = pd.DataFrame({"v": list(X.astype("f4"))}, IDS)
    arrow = pa.table(frame)
    for data in frame, frame["v"], arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype):
        found = client.put(data)
        np.testing.assert_array_equal(found.get(), X)
        assert found.labels == (IDS, None)
    mixed = pd.DataFrame({"price": [Decimal("0.1"), None], "v": [(1, 2), (3, 4)], "n": [5, 6]})
    expected = pd.DataFrame([[0.1, 1, 2, 5], [None, 3, 4, 6]], None, ["price", "v[0]", "v[1]", "n"])
    pd.testing.assert_frame_equal(client.put(mixed).to_pandas(), expected.astype(float))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_an_anndata_is_its_x_with_its_names(client, tmp_path, form):
    import anndata

    frame = pd.DataFrame(X * (X > 12), IDS, [f"g{column}" for column in range(100)])
    whole = anndata.AnnData(form(frame.to_numpy()), frame[[]], frame.T[[]])
    whole.write_h5ad(tmp_path / "cells.h5ad")
    backed, part = anndata.read_h5ad(tmp_path / "cells.h5ad", "r"), np.s_[5:40:2, 3:9]
    for data, at in (
        (whole, np.s_[:]),
        (backed, np.s_[:]),
        (whole[part], part),
        (backed[part], part),
    ):
        found = client.put(data)
        assert found.is_sparse == (form is not np.asarray)
        pd.testing.assert_frame_equal(found.to_pandas(), frame.iloc[at])
    distances = client.submit(client.dist, whole[part]).result()
    np.testing.assert_allclose(distances.get(), pdist(frame.iloc[part]))
    assert distances.labels == (IDS[part[0]],)
    assert (client.put(2.0) * whole[part]).labels[0] == IDS[part[0]]
    with pytest.raises(pbdclient.InvalidError, match="has no X"):
        client.put(anndata.AnnData(obs=frame[[]]))


def test_no_library_is_imported_unasked_and_pyarrow_is_optional(daemon, tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "t.parquet")
    code = """
import io, sys, pbdclient
c = pbdclient.connect()
c.put([1.0]), c.read(io.StringIO("1.5,2"))
assert not {"anndata", "h5py", "pandas", "pyarrow", "scipy", "torch"} & set(sys.modules)
sys.modules["pyarrow"] = None
c.read("t.parquet")
"""
    env = daemon.env | {"PYTHONPATH": str(PYTHON_CLIENT)}
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert "t.parquet: reading Parquet and Arrow needs pyarrow" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("group", [70_001, 40_000, 9000])
def test_long_columns_are_read_as_they_lie(client, tmp_path, group):
    x = np.random.default_rng(0).integers(99, size=(70_001, 33)).astype("i4")
    columns = {f"c{j}": pa.array(column) for j, column in enumerate(x.T)}
    columns["c31"] = pa.array(x[:, 31], mask=x[:, 31] == 7)
    pq.write_table(pa.table(columns), path := tmp_path / "long.parquet", row_group_size=group)
    right = np.where((np.arange(33) == 31) & (x == 7), np.nan, x)
    for rows in slice(0, 70_001), slice(1500, 69_000):
        found = client.read(path, rows=rows).get()
        np.testing.assert_array_equal(found, right[rows], strict=True)
        assert found.flags.f_contiguous == (group > 9000)
