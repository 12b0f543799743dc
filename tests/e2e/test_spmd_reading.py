"""In --mode spmd the workers read files themselves, and each only its share."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import dump_svmlight_file

import pbdclient
from harness.daemon import Daemon

WORKERS = 3
SPMD = "--mode", "spmd"
ROWS = 30_000


@pytest.fixture(scope="module")
def cluster():
    with Daemon() as daemon:
        (daemon.folder / "data").mkdir()
        yield daemon.configure(data_dirs=[str(daemon.folder / "data")]).start(WORKERS)


@pytest.fixture(scope="module")
def data(cluster):
    return cluster.folder / "data"


def loaded(cluster, path, *options):
    """The sparse dataset that put makes of a file."""
    cluster.ctl("put", path, "@x", "--replace", "--scratch", *options)
    with pbdclient.connect(cluster.url) as client:
        assert client["x"].is_sparse
    cluster.ctl("get", "@x", "-o", back := cluster.folder / "back.npz")
    return sparse.load_npz(back)


def outcome(cluster, path, *options):
    """What put says of a file, and the dataset as text."""
    done = cluster.run("put", path, "@x", "--replace", "--scratch", *options)
    out = cluster.folder / ("out.mtx" if path.suffix == ".mtx" else "out.csv")
    return done.stderr, done.returncode or cluster.ctl("get", "@x", "-o", out) or out.read_text()


def bytes_read(cluster, *words):
    """By rank 0, and then by each worker."""
    ranks = cluster.ranks()
    before = [rank.io_counters().read_chars for rank in ranks]
    cluster.ctl(*words)
    return np.subtract([rank.io_counters().read_chars for rank in ranks], before)


def random_sparse(rows, columns, entries, seed=0):
    random = np.random.default_rng(seed)
    places = random.integers(0, (rows, columns), (entries, 2)).T
    return sparse.csr_matrix((random.integers(1, 99, entries) / 4, places), (rows, columns))


def same(ours, expected):
    return ours.shape == expected.shape and (sparse.csr_matrix(ours) != expected).nnz == 0


def table(changes=(), row="r{0},{0},{1}.5", header="id,a,b"):
    lines = [row.format(i, i % 7) for i in range(ROWS)]
    for index, line in dict(changes).items():
        lines[index] = line
    return "\n".join([header, *lines, ""])


def market(changes=(), entries=ROWS, kind="coordinate real general"):
    header = f"%%MatrixMarket matrix {kind}\n300000 300000 {entries}"
    return table(changes, "{0}1 1{1} {1}.25", header)


def libsvm(changes=(), header="# a comment"):
    return table(changes, "{1} 2:{0} 1{1}:0.5", header)


TEXTS = {
    "plain.csv": table(),
    "no_last_newline.csv": table()[:-1],
    "windows.csv": "\ufeff" + table().replace("\n", "\r\n"),
    "no_labels.csv": table(row="{0},{1}.125,1000", header="1,2.5,3"),
    "uneven.csv": table({i: f"r{i},{i}.{'0' * 200},1" for i in range(2000)}),
    "breaks_in_every_label.csv": table(row='"r{0}\nx,1,2\n""y"",3,4\n",{0},{1}.5'),
    "a_cell_longer_than_a_share.csv": table({9000: '"' + "z,1,2\n" * 200_000 + '",1,2'}),
    "comments.csv": table({i: '# "' for i in range(9000, 22_000)}, row="{0},{1}.125,1000.000000"),
    "long_integer.csv": table({-1: f"r,{2**60 + 1},1"}, row="row{0},{0},{1}"),
    "long_integer_and_fraction.csv": table(
        {15_000: "s,0.5,1", -1: f"r,{2**60 + 1},1"}, row="row{0},{0},{1}"
    ),
    "bools.csv": table(row="r{0},TRUE,FALSE"),
    "bools_and_a_number.csv": table({-1: "r,2,3"}, row="r{0},TRUE,FALSE"),
    "two_bad_cells.csv": table({19_000: "r,1.2.3,1", 20_500: "r,x,1"}),
    "bad_cell_after_breaks.csv": table({-2: "r,x,1"}, row='"r\n{0}",{0},{1}.5'),
    "open_quote.csv": table({25_000: '"r,1,2'}),
    "empty_rows.csv": table({i: ",," for i in range(100, 29_990)}, row="{0},{1}.5,1").replace(
        ",,", ",," + " " * 9
    ),
    "total.csv": table({-1: f"Total,{ROWS - 1},1"}, row="row{0},1,{1}.5"),
    "no_total.csv": table({-1: "Total,5,1"}, row="row{0},1,{1}.5"),
    "note.csv": table({-1: "The end,,"}),
    "plain.mtx": market(),
    "symmetric.mtx": market({15_000: "% a comment"}, ROWS - 1, "coordinate real symmetric"),
    "too_many.mtx": market(entries=17_000),
    "too_few.mtx": market(entries=ROWS + 1),
    "bad_index.mtx": market({25_000: "0 1 1"}),
    "long_integer.mtx": market({-1: f"1 1 {2**60 + 1}"}).replace(".25", "00"),
    "array.mtx": table(
        row="{0}.000{1}", header=f"%%MatrixMarket matrix array real general\n{ROWS // 3} 3"
    ),
    "plain.svm": libsvm({-1: "1 0:1 40:2"}),
    "declared.svm": libsvm(header="# Column indices are zero-based"),
    "declared_too_late.svm": libsvm({i: "# Column indices are zero-based" for i in range(9, ROWS)}),
    "blank_row.svm": libsvm({25_000: " "}),
    "blank_row_of_several_classes.svm": libsvm({5: "1,2 3:1", 25_000: " "}),
    "bad_pair.svm": libsvm({25_000: "1 3:1 2:1"}),
}


@pytest.mark.parametrize("name", TEXTS)
def test_divided_text_reads_as_it_does_whole(cluster, data, name):
    (path := data / name).write_text(TEXTS[name], newline="")
    assert path.stat().st_size > 2**18
    assert outcome(cluster, path, *SPMD) == outcome(cluster, path)


def test_an_error_names_its_line_in_the_whole_file(cluster, data):
    (path := data / "bad.csv").write_text(TEXTS["bad_cell_after_breaks.csv"])
    assert f"line {2 * ROWS - 2}," in cluster.fails("put", path, "@bad", *SPMD)


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["x.csv", "x.mtx", "x.svm"])
def test_each_worker_reads_only_its_share_of_text(cluster, data, name):
    rows = 200_000
    header, row = {
        "x.csv": ("id,a,b\n", "r,1.{0},2.{0}\n"),
        "x.mtx": (f"%%MatrixMarket matrix coordinate real general\n9 9 {rows}\n", "1 2 3.{0}{0}\n"),
        "x.svm": ("", "1 1:2.{0} 3:4.{0}\n"),
    }[name]
    (path := data / name).write_text(header + row.format("0" * 40) * rows)
    front, *workers = bytes_read(cluster, "put", path, "@x", "--replace", "--scratch", *SPMD)
    shares = np.divide(workers, path.stat().st_size / WORKERS)
    assert front < 100_000
    assert ((shares > 0.99) & (shares < 1.1)).all(), shares


def test_files_that_are_read_at_once_do_not_mix(cluster, data):
    def total(number):
        (path := data / f"{number}.csv").write_text(table(row=f"r{{0}},{number},0.000000"))
        return float(cluster.ctl("eval", "sum(x)", "--arg", f"x={path}", *SPMD))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(total, range(12))) == [ROWS * number for number in range(12)]


def test_gzip_is_read_once_and_by_one_worker(cluster, data):
    x = np.random.default_rng(0).integers(0, 999, (20_000, 9))
    np.savetxt(path := data / "x.csv.gz", x, "%d", ",")
    _, first, *others = bytes_read(cluster, "put", path, "@x", "--replace", "--scratch", *SPMD)
    assert first < path.stat().st_size + 3 * len(gzip.decompress(path.read_bytes()))
    assert max(others) < 10_000
    assert (cluster.array("get", "@x") == x).all()


@pytest.mark.parametrize("shape", [(3000, 500), (1, 5000), (5000, 1), (300, 2**26)])
def test_sparse_files_load_as_sparse(cluster, data, shape):
    x = random_sparse(*shape, 40_000)
    for kind in ["csr", "coo", "csc"][: 2 if shape[1] > 10_000 else 3]:
        sparse.save_npz(path := data / "x.npz", x.asformat(kind), compressed=kind == "csc")
        assert same(loaded(cluster, path, *SPMD), x)


def test_listed_entries_load_as_scipy_and_scikit_learn_wrote_them(cluster, data):
    x = random_sparse(3000, 500, 60_000)
    scipy.io.mmwrite(data / "x.mtx", x.tocsc())
    dump_svmlight_file(x, np.ones(3000), str(data / "x.svm"))
    assert same(loaded(cluster, data / "x.mtx", *SPMD), x)
    assert same(loaded(cluster, data / "x.svm", *SPMD), x)


@pytest.mark.parametrize("repeats", [False, True])
def test_the_indices_of_a_line_may_be_in_any_order(cluster, data, repeats):
    random = np.random.default_rng(1)
    counts = [*random.integers(0, 3, 2000) * 40, 150_000, 0]
    indices = np.concatenate([random.choice(200_000, n, replace=repeats) for n in counts])
    parts = random.integers(1, 9, len(indices)) / 2, indices, np.cumsum([0, *counts])
    x = sparse.csr_matrix(parts, (len(counts), 200_000))
    sparse.save_npz(path := data / "x.npz", x, compressed=False)
    assert same(loaded(cluster, path, *SPMD), x)
    assert same(loaded(cluster, path), x)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"indices": [0, 1, 2]}, "row 3 has the index 2, and there are 2 columns"),
        ({"indices": [1, -1, 0]}, "row 1 has the index -1"),
        ({"indptr": [0, 2, 1, 3]}, "start 3 is 1"),
        ({"indptr": [1, 2, 2, 3]}, "start 1 is 1"),
    ],
)
def test_damaged_lines_are_refused(cluster, data, damage, message):
    parts = {"shape": [3, 2], "data": [1, 2, 3], "indices": [0, 1, 0], "indptr": [0, 2, 2, 3]}
    np.savez(path := data / "bad.npz", format="csr", **parts | damage)
    assert message in cluster.fails("put", path, "@bad", *SPMD)
    assert message in cluster.fails("put", path, "@bad")


def test_every_array_of_a_verb_is_read_by_the_workers(cluster, data):
    x, y = np.random.default_rng(0).normal(size=(2, 40, 3))
    np.save(inside := data / "x.npy", x)
    np.savetxt(other := data / "y.csv", y, "%.17g", ",")
    np.save(outside := cluster.folder / "y.npy", y)

    def printed(*words):
        return np.loadtxt(cluster.ctl(*words, *SPMD).splitlines(), delimiter=",")

    np.testing.assert_allclose(printed("dist", inside, other), cdist(x, y))
    arguments = "--arg", f"x={inside}", "--arg", f"y={other}"
    assert (printed("eval", "x + y", *arguments) == x + y).all()
    cluster.ctl("dist", inside, "-o", "@d", "--scratch", *SPMD)
    np.testing.assert_allclose(cluster.array("get", "@d"), pdist(x))
    for words in [
        ("knn", inside, outside, "-k", 1),
        ("eval", "y", "--arg", f"y={outside}"),
        ("hclust", outside),
        ("pca", outside),
    ]:
        assert "not a file inside the daemon's data_dirs" in cluster.fails(*words, *SPMD)
    assert "not standard input" in cluster.fails("dist", "-", *SPMD, status=2)


@pytest.mark.parametrize("storage", ["dense", "hash"])
def test_put_keeps_to_the_storage_that_is_asked_for(cluster, data, storage):
    np.save(data / "x.npy", np.arange(5.0))
    sparse.save_npz(data / "x.npz", random_sparse(9, 9, 20))
    for path in data / "x.npy", data / "x.npz":
        words = "put", path, "@x", "--replace", "--scratch", "--storage", storage, "--json"
        ours, expected = (json.loads(cluster.ctl(*words, *mode)) for mode in (SPMD, ()))
        assert [ours.get(key) for key in ("name", "shape", "parts")] == [
            expected.get(key) for key in ("name", "shape", "parts")
        ]


def test_two_files_of_libsvm_need_their_columns(cluster, data):
    (a := data / "a.svm").write_text("1 0:3\n")
    (b := data / "b.svm").write_text("1 1:4\n")
    assert "with --columns" in cluster.fails("dist", a, b, *SPMD, status=2)
    assert cluster.array("dist", a, b, "--columns", "0-1", "--mode", "mw") == 5
    assert cluster.ctl("dist", a, b, "--columns", "0-1", *SPMD) == cluster.ctl("dist", a, b)


def test_each_file_of_a_folder_must_be_inside_data_dirs(cluster, data):
    x = random_sparse(4, 3, 6)
    (folder := data / "tenx").mkdir()
    scipy.io.mmwrite(folder / "matrix.mtx", x)
    (folder / "features.tsv").write_text("".join(f"g{i}\tn{i}\n" for i in range(4)))
    (folder / "barcodes.tsv").write_text("a\nb\nc\n")
    assert outcome(cluster, folder, *SPMD) == outcome(cluster, folder)
    assert same(loaded(cluster, folder, *SPMD), x)
    (folder / "barcodes.tsv").rename(cluster.folder / "barcodes.tsv")
    (folder / "barcodes.tsv").symlink_to(cluster.folder / "barcodes.tsv")
    message = cluster.fails("put", folder, "@bad", *SPMD)
    assert "barcodes.tsv is not a file inside the daemon's data_dirs" in message
