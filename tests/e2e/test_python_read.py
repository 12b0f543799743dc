"""`read` in Python, of the files that the workers' readers take: lent to them, or sent."""

import gzip
import io
import os
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from scipy.spatial.distance import pdist, squareform

import pbdclient
from harness.daemon import Daemon

TABLE = pd.DataFrame(
    np.random.default_rng(0).integers(99, size=(5, 3)) / 4, list("vwxyz"), ["a", "b,c", "d"]
)


@pytest.fixture(scope="module")
def service():
    """A daemon on TCP, with a temporary folder and a folder of data of its own."""
    with Daemon() as daemon:
        for folder in "data", "tmp":
            (daemon.folder / folder).mkdir()
        daemon.ctl("secure", "127.0.0.1", "--port", 0)
        data_dirs = [str(daemon.folder / "data")]
        daemon.configure(listen="tcp://127.0.0.1:0", token_file="token", data_dirs=data_dirs)
        daemon.env["TMPDIR"] = str(daemon.folder / "tmp")
        yield daemon.start(3)


@pytest.fixture
def remote(service, monkeypatch):
    monkeypatch.setenv("PBD_TOKEN_FILE", str(service.home / "token"))
    with pbdclient.connect(service.json("status")["url"]) as connected:
        yield connected
    assert not list((service.folder / "tmp").glob("pbd-??????"))


@pytest.fixture(params=["client", "remote"])
def c(request, tmp_path, monkeypatch):
    connected = request.getfixturevalue(request.param)
    monkeypatch.chdir(tmp_path)
    return connected


def written(text, name="table.csv"):
    Path(name).write_text(text)
    return name


def test_a_table_keeps_its_labels_and_takes_a_name(c):
    TABLE.to_csv("t.csv.gz")
    c.read("t.csv.gz", "table", replace=True, scratch=True)
    pd.testing.assert_frame_equal(c["table"].to_pandas(), TABLE)


def test_a_file_of_several_pieces_and_parts_arrives_whole(c):
    values = np.random.default_rng(1).random(9_000_001) < 0.5
    np.save("mask.npy", values)
    np.testing.assert_array_equal(c.read(Path("mask.npy")).get(), values)


def test_the_users_name_for_a_file_tells_its_format(c):
    vectors = np.arange(12, dtype="f4").reshape(4, 3)
    np.column_stack([np.full(4, 3, "i4").view("f4"), vectors]).tofile("blob")
    os.symlink("blob", "base.fvecs")
    np.testing.assert_array_equal(c.read("base.fvecs").get(), vectors)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (dict(columns=["d", "b,c"]), TABLE[["d", "b,c"]]),
        (dict(columns=[3, 1]), TABLE[["d", "a"]]),
        (dict(columns=slice(2, None)), TABLE[["b,c", "d"]]),
        (dict(columns="a,4"), TABLE[["a", "d"]]),
        (dict(dtype=np.float32, header=True, sep=",", decimal="."), TABLE.astype("f4")),
    ],
)
def test_options_have_pythons_types(c, options, expected):
    TABLE.to_csv("t.csv")
    pd.testing.assert_frame_equal(c.read("t.csv", **options).to_pandas(), expected)


def test_a_position_is_not_taken_for_a_name(c):
    path = written("0,1,2\n7,8,9\n4,5,6\n")
    assert c.read(path, header=True, columns=[0]).get().tolist() == [7, 4]


@pytest.mark.parametrize(
    "options",
    [
        dict(header="yes"),
        dict(dtype="f2"),
        dict(sep=";;"),
        dict(skip=-1),
        dict(columns=[]),
        dict(columns=[-1]),
        dict(rows=range(0, 9, 2)),
        dict(na=["?"]),
        dict(method="cosine"),
        dict(mode="local"),
    ],
)
def test_a_bad_option_is_refused_by_name(client, options):
    with pytest.raises(pbdclient.UsageError, match=next(iter(options))):
        client.read(io.StringIO("1,2\n"), **options)


def test_errors_name_the_users_path(c):
    with pytest.raises(pbdclient.InvalidError, match=r"^bad\.csv, line 3"):
        c.read(written("a,b\n1,2\n3,4,5\n6,7\n", "bad.csv"))
    with pytest.raises(pbdclient.InvalidError, match=r"^empty\.csv"):
        c.read(written("", "empty.csv"))
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        c.read("absent.csv")


def test_file_objects_and_pipes_are_read_from_where_they_stand(c):
    text = TABLE.to_csv()
    os.mkfifo("pipe")
    threading.Thread(target=written, args=(text, "pipe"), daemon=True).start()
    later = io.BytesIO(b"skipped" + gzip.compress(text.encode()))
    later.seek(7)
    for file in "pipe", io.StringIO(text), later:
        pd.testing.assert_frame_equal(c.read(file).to_pandas(), TABLE)


def test_a_file_that_the_workers_cannot_reach_is_sent(client, tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "t.csv")
    actual = os.fstat
    elsewhere = lambda fd: os.stat_result((actual(fd)[0], 1, *actual(fd)[2:]))  # noqa: E731
    monkeypatch.setattr(os, "fstat", elsewhere)
    pd.testing.assert_frame_equal(client.read(tmp_path / "t.csv").to_pandas(), TABLE)


def test_a_detached_read_needs_the_file_no_longer(client, tmp_path):
    TABLE.to_csv(path := tmp_path / "t.csv")
    future = client.detach(client.read, path)
    path.unlink()
    pd.testing.assert_frame_equal(future.result().to_pandas(), TABLE)


def test_spmd_names_a_path_inside_data_dirs(service, remote, tmp_path):
    for folder in service.folder / "data", tmp_path:
        TABLE.to_csv(folder / "t.csv")
    found = remote.read(service.folder / "data/t.csv", mode="spmd", columns=["d", "a"])
    pd.testing.assert_frame_equal(found.to_pandas(), TABLE[["d", "a"]])
    with pytest.raises(pbdclient.DeniedError, match="data_dirs"):
        remote.read(tmp_path / "t.csv", mode="spmd")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (dict(sizes=[9]), "its file's size"),
        (dict(sizes=[4]), "its file's size"),
        (dict(sizes=[8, 8]), "a size for each file"),
        (dict(sizes=[8], names=["../matrix.mtx"]), "not the name of a file"),
    ],
)
def test_bytes_that_do_not_fit_their_description_are_refused(client, fields, message):
    job = pbdclient._schema.Job(parse=dict(load={}, **fields))
    with pytest.raises(pbdclient.UsageError, match=message):
        client._run(job, [np.zeros(2, "i4")], {})


@pytest.mark.parametrize("form", ["square", "triangle", "condensed"])
def test_distances_stay_distances(c, form):
    distances, path = pdist(TABLE), "d.csv"
    square = pd.DataFrame(squareform(distances), TABLE.index, TABLE.index)
    if form == "condensed":
        np.save(path := "d.npy", distances)
    else:
        square.where(np.tri(5, dtype=bool) | (form == "square")).to_csv(path)
    found = c.read(path, method="precomputed")
    np.testing.assert_array_equal(found.get(), distances)
    assert found.labels == (None if form == "condensed" else list(TABLE.index),)
    assert c.hclust(found, "single").get()[0, 2] == distances.min()


def test_distances_that_are_not_symmetric_are_refused(c):
    with pytest.raises(pbdclient.InvalidError, match=r"^table\.csv.*symmetric"):
        c.read(written(",a,b\na,0,1\nb,2,0\n"), method="precomputed")


def test_a_sparse_file_stays_sparse(c):
    matrix = scipy.sparse.random_array((300, 70_000), density=1e-4, format="csr", rng=0)
    scipy.sparse.save_npz("m.npz", matrix)
    scipy.io.mmwrite("m.mtx", matrix)
    for path in "m.npz", "m.mtx":
        assert (found := c.read(path)).is_sparse
        assert (found.entries().to_scipy() != matrix).nnz == 0


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("2019,2020\n1,2\n3,4\n", [(2, 2), (3, 2)]),
        ("a,b,c\n4.5,?,6\n1,2,3\n7,8,9\n", [(3, 3)]),
        ("id,a,b\nx,1.5,it's\ny,2,3\nz,4,5\n", [(3, 2)]),
    ],
)
def test_advice_is_python_that_reads_the_file(client, text, shapes):
    with pytest.raises(pbdclient.InvalidError) as refusal:
        client.read(io.StringIO(text))
    message = str(refusal.value)
    assert "--" not in message
    ways = [eval(f"dict({line})") for line in re.findall("(?m)^  (.*)", message)]
    assert set(shapes) <= {client.read(io.StringIO(text), **way).shape for way in ways}


def test_single_cell_files_and_folders_keep_their_labels(c):
    import anndata

    counts = scipy.sparse.csr_array(TABLE.to_numpy())
    cells = anndata.AnnData(counts, TABLE[[]], TABLE.T[[]], layers={"twice": 2 * counts})
    cells.write_h5ad("cells.h5ad")
    os.mkdir("10x")
    with gzip.open("10x/matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, counts.T)
    written("".join(f"{cell}\n" for cell in TABLE.index), "10x/barcodes.tsv")
    written("".join(f"{gene}\t{gene}\n" for gene in TABLE.columns), "10x/features.tsv")
    twice, folder = c.read("cells.h5ad", member="layers/twice"), c.read("10x")
    assert twice.is_sparse
    assert folder.is_sparse
    pd.testing.assert_frame_equal(twice.to_pandas(), 2 * TABLE)
    pd.testing.assert_frame_equal(folder.to_pandas(), TABLE.T)
