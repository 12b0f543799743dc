"""Archives from NumPy and SciPy, and LIBSVM text."""

import gzip
import zipfile

import numpy as np
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file


@pytest.fixture
def matrix():
    random = np.random.default_rng(0)
    return random.integers(1, 99, (12, 18)) * (random.random((12, 18)) < 0.3) / 8


def put_and_get(daemon, path, *options):
    daemon.ctl("put", path, "@packed", "--replace", "--scratch", *options)
    return daemon.array("get", "@packed")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_its_only_array_or_the_named_one(daemon, tmp_path, matrix, save):
    path = tmp_path / "in.npz"
    save(path, matrix)
    np.testing.assert_array_equal(put_and_get(daemon, path), matrix)
    save(path, x=matrix, y=matrix.T, kinds=np.array([{}]))
    assert '--member one of "x", "y", "kinds"' in daemon.fails("dist", path)
    np.testing.assert_array_equal(put_and_get(daemon, path, "--member", "y"), matrix.T)
    assert "pickled" in daemon.fails("dist", path, "--member", "kinds")
    path.write_bytes(path.read_bytes()[:-30])
    assert "cut short" in daemon.fails("dist", path)


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1", "?"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_every_layout_of_scipy_reads_and_is_written_back(daemon, tmp_path, matrix, layout, dtype):
    matrix = matrix.astype(dtype)
    packed = sparse.csr_array(matrix)
    packed = packed.tobsr((2, 3)) if layout == "bsr" else packed.asformat(layout)
    sparse.save_npz(tmp_path / "in.npz", packed)
    np.testing.assert_array_equal(put_and_get(daemon, tmp_path / "in.npz"), matrix)
    daemon.ctl("get", "@packed", "-o", tmp_path / "out.npz")
    np.testing.assert_array_equal(sparse.load_npz(tmp_path / "out.npz").toarray(), matrix)


@pytest.mark.parametrize(
    ("shape", "layout", "written"),
    [((40_000, 90), "csr", "csr"), ((90, 40_000), "csc", "csc"), ((400_000, 9), "csr", "coo")],
)
def test_an_archive_keeps_lines_compressed_unless_they_outnumber_the_entries(
    daemon, tmp_path, shape, layout, written
):
    matrix = sparse.random_array(shape, density=0.1, format="coo", rng=0)
    inside = (matrix.row % (shape[0] - 1) > 0) & (matrix.col % (shape[1] - 1) > 0)
    matrix = sparse.coo_array((matrix.data[inside], np.array(matrix.coords)[:, inside]), shape)
    sparse.save_npz(tmp_path / "in.npz", matrix.asformat(layout), compressed=False)
    daemon.ctl("put", tmp_path / "in.npz", "@packed", "--replace", "--scratch")
    daemon.ctl("get", "@packed", "-o", tmp_path / "out.npz")
    back = sparse.load_npz(tmp_path / "out.npz")
    assert back.format == written and (back != matrix).nnz == 0


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_changed_byte_in_an_archive_is_noticed(daemon, tmp_path, save):
    save(path := tmp_path / "in.npz", np.random.default_rng(0).random(1000))
    damaged = bytearray(path.read_bytes())
    damaged[4000] ^= 1
    path.write_bytes(damaged)
    assert "damaged" in daemon.fails("dist", path)


def test_keys_in_an_archive_count_from_0(daemon, tmp_path):
    np.savez(tmp_path / "keys.npz", [0, 2])
    vector = daemon.put("@packed", np.array([5.0, 6, 7]))
    assert daemon.ctl("get", vector, "--keys", tmp_path / "keys.npz") == "5\n7\n"


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
def test_a_long_matrix_market_file_reads_and_is_written_back(daemon, tmp_path, symmetry, form):
    random, path = np.random.default_rng(0), tmp_path / "in.mtx"
    values = random.normal(size=(250, 250)) * (random.random((250, 250)) < 0.3)
    values = values + {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * values.T
    io.mmwrite(path, form(values), symmetry=symmetry, comment='an "open quote')
    lines = path.read_text().splitlines()
    lines.insert(9000, "% a note")
    path.write_text("\r\n".join(lines), "utf-8-sig")
    np.testing.assert_array_equal(put_and_get(daemon, path), values)
    daemon.ctl("get", "@packed", "-o", tmp_path / "out.mtx")
    np.testing.assert_array_equal(io.mmread(tmp_path / "out.mtx").toarray(), values)
    path.write_text("\n".join([*lines[:-2], lines[-2] + "x", lines[-1]]))
    assert f"line {len(lines) - 1}: " in daemon.fails("dist", path)


def test_a_sparse_vector_keeps_its_64_bit_keys_and_sums_repeats(daemon, tmp_path):
    vector = sparse.coo_array(([1.0, 2, 4], ([2**60, 5, 2**60],)), shape=(2**62,))
    sparse.save_npz(tmp_path / "in.npz", vector)
    daemon.ctl("put", tmp_path / "in.npz", "@packed", "--replace", "--scratch")
    daemon.ctl("get", "@packed", "-o", tmp_path / "out.npz")
    back = sparse.load_npz(tmp_path / "out.npz")
    assert (back.shape, list(back.coords[0]), list(back.data)) == ((2**62,), [5, 2**60], [2, 5])


@pytest.mark.parametrize("damage", [{"indices": [0, 2]}, {"indptr": [0, 3, 2]}, {"data": [1]}])
def test_a_sparse_matrix_whose_parts_disagree_is_refused(daemon, tmp_path, damage):
    parts = {"shape": [2, 2], "data": [1, 2], "indices": [0, 1], "indptr": [0, 1, 2]}
    np.savez(tmp_path / "in.npz", format="csr", **parts | damage)
    assert "the sparse matrix is damaged" in daemon.fails("dist", tmp_path / "in.npz")


@pytest.mark.parametrize(
    "options", [{}, {"zero_based": False, "comment": "a note", "query_id": range(12)}], ids=str
)
def test_libsvm_reads_and_is_written_back_with_its_classes(daemon, tmp_path, matrix, options):
    matrix[[0, -1]] = 0
    classes = np.arange(12) % 3 - 1
    dump_svmlight_file(matrix, classes, str(tmp_path / "in"), **options)
    np.testing.assert_array_equal(put_and_get(daemon, tmp_path / "in"), matrix)
    daemon.ctl("get", "@packed", "-o", tmp_path / "out.svm")
    values, labels = load_svmlight_file(tmp_path / "out.svm", zero_based=False)
    np.testing.assert_array_equal(values.toarray(), matrix)
    np.testing.assert_array_equal(labels, classes)


def test_libsvm_takes_its_width_from_columns_and_names_a_bad_line(daemon, tmp_path):
    path = tmp_path / "in"
    path.write_bytes(b"+1 2:5 # why\r\n\r\n-1 1:1e1 \r\n")
    assert put_and_get(daemon, path, "--columns", "1-3").tolist() == [[0, 5, 0], [10, 0, 0]]
    assert "line 2: the index 1 follows 2" in daemon.fails("dist", "-", input="1 1:1\n1 2:1 1:1\n")
    assert 'line 2: "x" is not a number' in daemon.fails("dist", "-", input="1 1:1\n1 2:x\n")


def test_workers_read_the_same_formats_and_keep_to_the_same_budget(fresh, tmp_path, matrix):
    (tmp_path / "pbd.json").write_text(f'{{"data_dirs": ["{tmp_path}"]}}')
    fresh.start(2, "--memory", "32M", "--config", tmp_path / "pbd.json")
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_array(matrix))
    np.savez(tmp_path / "two.npz", x=matrix, y=matrix.T)
    dump_svmlight_file(matrix, np.ones(12), str(tmp_path / "svm"))
    (tmp_path / "gaps.csv").write_text("1,2\n,\n3,4\n")
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0\n" * 20_000_000, 1))
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("x.npy", bytes(40_000_000))
    for mode in ("mw", "spmd"):
        words = ["apply", "--margin", "1", "--fun", "sum", "--mode", mode]
        for name, *options in [["sparse.npz"], ["two.npz", "--member", "x"], ["svm"]]:
            sums = fresh.array(*words, tmp_path / name, *options)
            np.testing.assert_array_equal(sums, matrix.sum(1))
        assert fresh.ctl(*words, tmp_path / "gaps.csv", "--empty-rows", "missing") == "3\nNaN\n7\n"
        for name in ("bomb.gz", "bomb.npz"):
            assert "past the memory budget of 32" in fresh.fails(*words, tmp_path / name)


def test_a_libsvm_file_that_starts_with_many_empty_rows_is_known_by_its_name(daemon, tmp_path):
    (tmp_path / "e.svm").write_text("1\n" * 9000 + "1 2:3\n")
    assert daemon.array("apply", tmp_path / "e.svm", "--margin", 2, "--fun", "sum").tolist() == [
        0,
        3,
    ]
