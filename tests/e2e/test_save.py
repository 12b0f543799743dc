"""Files that the workers write: the same bytes as pbdctl's, whole or absent, and only where they
are allowed."""

import gzip
import os
import subprocess
from contextlib import ExitStack
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import pbdclient
from harness.daemon import SANITIZED, Daemon
from harness.hosts import Cluster, can_make_hosts
from harness.slow_disk import SlowDiskDaemon
from pbdclient import errors

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(700, 9)).round(3)
SPARSE = scipy.sparse.random_array((900, 40), density=0.02, rng=RANDOM, format="csr")
CLASSES = [str(n % 3) for n in range(900)]


def allow(daemon, **settings):
    """Its data_dirs are its whole folder, in which its home lies too."""
    (daemon.folder / "data").mkdir()
    return daemon.configure(data_dirs=[str(daemon.folder)], **settings)


@pytest.fixture(scope="module")
def writers():
    with ExitStack() as stack:
        yield cache(lambda workers: allow(stack.enter_context(Daemon())).start(workers))


@pytest.fixture
def three(writers):
    return writers(3)


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def assert_same_file(daemon, name, *words):
    """Returns the file that the workers wrote."""
    own, theirs = daemon.folder / name, daemon.folder / "data" / name
    daemon.ctl(*words, "-o", own)
    done = daemon.run(*words, "-o", theirs, "--mode", "spmd")
    assert (done.returncode, done.stderr) == (0, "")
    assert content(theirs) == content(own), (name, words)
    return theirs


def put(daemon, data, labels=None, **options):
    with pbdclient.connect(daemon.url) as client:
        handle = client.put(data, "x", replace=True, scratch=True, **options)
        if labels:
            handle.labels = labels
    return "@x"


def with_missing(values):
    return pd.DataFrame(values > 0, dtype="boolean").mask(values > 2.5)


FRAME = pd.DataFrame(MATRIX, [f'row "{n}", é' for n in range(700)], list("abcdefghi"))
HUGE = pbdclient.Sparse(RANDOM.choice(2**63 - 1, 3000), np.arange(3000.0), 2**63 - 1)
CASES = {
    "by rows": (MATRIX, "npy npy.gz csv csv.gz npz mtx"),
    "by columns": (np.asfortranarray(MATRIX, np.float32), "npy tsv fvecs fvecs.gz mtx h5"),
    "labelled": (FRAME, "csv npy h5ad"),
    "like a header": (np.arange(1990, 9990).reshape(-1, 2), "csv tsv"),
    "one row": (MATRIX.reshape(1, -1).astype(np.float32).round(), "csv fvecs mtx"),
    "two long rows": (np.asfortranarray(MATRIX.reshape(2, -1)), "csv"),
    "bools": (MATRIX > 0, "npy csv mtx"),
    "missing bools": (with_missing(MATRIX), "npy npz mtx"),
    "three dimensions": (MATRIX.reshape(70, 10, 9), "npy"),
    "one number": (np.float64(2.5), "npy csv"),
    "nothing": (np.zeros((0, 3)), "npy csv mtx"),
    "sparse rows": (SPARSE, "mtx mtx.gz npz npy csv"),
    "sparse columns": (SPARSE.tocsc(), "mtx npz csv h5ad"),
    "sparse vector": (HUGE, "mtx npz"),
    "another fill": (pbdclient.Sparse([5, 4000], [0.0, 2.0], 5000, 1.0), "mtx npz npy"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_workers_write_what_pbdctl_does(three, case):
    data, extensions = CASES[case]
    put(three, data)
    for extension in extensions.split():
        assert_same_file(three, f"x.{extension}", "get", "@x")


@pytest.mark.parametrize("workers", [3] if SANITIZED else [1, 2])
def test_other_programs_read_what_any_number_of_workers_write(writers, workers):
    daemon = writers(workers)

    def saved(data, extension):
        return assert_same_file(daemon, f"x.{extension}", "get", put(daemon, data))

    # Larger than a batch on each worker.
    large = np.asfortranarray(RANDOM.integers(0, 9, (1200, 1000)))
    assert np.array_equal(np.load(saved(large, "npy")), large)
    assert np.array_equal(pd.read_csv(saved(large, "csv.gz"), header=None), large)
    assert pd.read_csv(saved(FRAME, "csv"), index_col=0).equals(FRAME)
    assert (scipy.io.mmread(saved(SPARSE, "mtx")) != SPARSE).nnz == 0
    many = scipy.sparse.csr_array(large)
    assert (scipy.sparse.load_npz(saved(many, "npz")) != many).nnz == 0


def test_libsvm_has_a_line_for_each_row_whoever_writes_it(three):
    for data in SPARSE, SPARSE.toarray():
        put(three, data, (CLASSES, None))
        assert len(assert_same_file(three, "x.svm", "get", "@x").read_text().splitlines()) == 900
    put(three, np.eye(3, 2000), (["1", "", "2"], None))
    assert_same_file(three, "x.svm", "get", "@x")
    put(three, np.ones((1, 5000)), (["1"], None))
    assert_same_file(three, "x.svm", "get", "@x")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("d.npy", "dist @x"),
        ("d.csv", "dist @x"),
        ("d.tsv", "dist @x --form lower --diag"),
        ("d.csv", "dist @x --form triples"),
        ("k.csv", "knn @x -k 7"),
        ("k.npz", "knn @x -k 7"),
        ("k.h5", "knn @x -k 7"),
        ("t.nwk", "hclust @x"),
        ("c.csv", "kmeans @x -k 3 --seed 1"),
        ("a.csv", "apply @x --margin 1 --fun rev"),
        ("e.npy", "eval @x[@x>0]"),
    ],
)
def test_every_verb_leaves_its_file_to_the_workers(three, name, words):
    put(three, FRAME[:200])
    assert_same_file(three, name, *words.split())


def test_a_detached_job_s_result_is_written_by_the_workers(three):
    job = three.ctl("dist", put(three, FRAME), "--form", "square", "--detach").strip()
    assert_same_file(three, "w.npy", "wait", job)


def test_nothing_is_written_outside_data_dirs_or_into_the_home(three, tmp_path):
    put(three, MATRIX)
    data = three.folder / "links"
    data.mkdir()
    (tmp_path / "old.csv").write_text("old")
    (data / "out").symlink_to(tmp_path)
    (data / "home").symlink_to(three.home)
    (data / "old.csv").symlink_to(tmp_path / "old.csv")
    (data / "new.csv").symlink_to(tmp_path / "new.csv")
    os.mkfifo(data / "pipe.csv")

    def refusal(path):
        return three.fails("get", "@x", "--mode", "spmd", "-o", path)

    for folder in tmp_path, tmp_path / "absent", tmp_path / "old.csv", data / "out":
        assert f"{folder}/ is not a directory inside the daemon's" in refusal(folder / "old.csv")
    assert "not a directory inside" in refusal(data / "out" / ".." / "x.csv")
    for path in three.home / "x.csv", data / "home" / "data" / "head":
        assert "the daemon's own files" in refusal(path)
    for name in "old.csv", "new.csv", "pipe.csv":
        assert "only a regular file can be replaced" in refusal(data / name)
    assert os.listdir(tmp_path) == ["old.csv"]
    assert (tmp_path / "old.csv").read_text() == "old"


def test_pbdctl_writes_the_result_of_a_file_where_the_workers_may_not(three, tmp_path):
    words = "--margin", 1, "--fun", "max", "--mode", "spmd", "-o", tmp_path / "x.npy"
    assert "without the workers" in three.run("apply", three.file(MATRIX), *words).stderr
    assert np.array_equal(np.load(tmp_path / "x.npy"), MATRIX.max(axis=1))


def test_a_file_survives_a_failure_and_keeps_its_permissions(three):
    folder = three.folder / "kept"
    folder.mkdir()
    (folder / "x.fvecs").write_text("old")
    (folder / "x.fvecs").chmod(0o640)
    words = "--mode", "spmd", "-o", folder / "x.fvecs"
    assert "holds a matrix of f32" in three.fails("get", put(three, MATRIX), *words, status=2)
    assert [path.read_text() for path in folder.iterdir()] == ["old"]
    three.ctl("get", put(three, MATRIX.astype(np.float32)), *words)
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o640]


def test_a_full_disk_leaves_the_old_file_alone(three):
    disk = three.folder / "small"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32k", "tmpfs", disk]).returncode:
        pytest.skip("needs to mount a file system")
    try:
        for name in "x.npy", "x.csv":
            (disk / name).write_text("old")
            words = "get", put(three, MATRIX), "--mode", "spmd", "-o", disk / name
            assert "No space left" in three.fails(*words)
        assert [path.read_text() for path in disk.iterdir()] == ["old", "old"]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.release_only
def test_the_daemon_answers_while_the_disk_is_slow_and_a_cancel_leaves_no_part():
    with SlowDiskDaemon() as daemon:
        words = ["pbdctl", "get", daemon.put("@x", MATRIX), "--mode", "spmd"]
        with daemon.slow("sync", "/files/"):
            saving = subprocess.Popen([*words, "-o", daemon.files / "x.csv"], env=daemon.env)
            daemon.await_slow_call()
            assert daemon.array("eval", "sum(@x > 9)") == 0
            daemon.ctl("cancel", daemon.json("jobs")[0]["id"])
        saving.wait()
        # The step under way may finish the file before the cancel reaches it.
        left = {path.name: path.read_text().count("\n") for path in daemon.files.iterdir()}
        assert left in ({}, {"x.csv": len(MATRIX)})


@pytest.mark.release_only
@pytest.mark.parametrize("writable", [False, True])
def test_other_clients_write_only_if_the_settings_say_so(fresh, writable, monkeypatch):
    token = fresh.folder / "token"
    token.write_text("a token that only this test knows\n")
    token.chmod(0o600)
    settings = {"listen": "tcp://127.0.0.1:0", "token_file": str(token)}
    allow(fresh, data_dirs_writable=writable, **settings).start(1)
    monkeypatch.setenv("PBD_TOKEN_FILE", str(token))
    with pbdclient.connect(fresh.json("status")["url"]) as client:
        with pytest.raises(errors.DeniedError, match="own files" if writable else "_writable"):
            client.save(MATRIX, token)
        if writable:
            client.save(MATRIX, fresh.folder / "x.npy")
            assert np.array_equal(np.load(fresh.folder / "x.npy"), MATRIX)


def test_python_saves_anywhere_on_its_own_daemon(three, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pbdclient.connect(three.url) as client:
        x = client.put(FRAME)
        client.save(x, "x.csv")
        assert pd.read_csv("x.csv", index_col=0).equals(FRAME)
        os.chmod("x.csv", 0o640)
        client.save(x * 2, tmp_path / "x.csv")
        assert pd.read_csv("x.csv", index_col=0).equals(FRAME * 2)
        assert os.stat("x.csv").st_mode & 0o777 == 0o640
        client.save({"x": x, "n": np.arange(3)}, "x.npz")
        assert np.array_equal(np.load("x.npz")["x"], MATRIX)
        assert np.array_equal(np.load("x.npz")["n"], np.arange(3))
        client.save(SPARSE, "s.npz")
        assert (scipy.sparse.load_npz("s.npz") != SPARSE).nnz == 0
        with pytest.raises(errors.UsageError, match="one array without a name"):
            client.save({"x": x}, "y.npy")
        with pytest.raises(errors.UsageError, match="cannot name an array"):
            client.save({"../x": x}, "y.npz")
        with pytest.raises(errors.DeniedError, match="No such file or directory"):
            client.save(x, "absent/y.npy")
    assert sorted(os.listdir()) == ["s.npz", "x.csv", "x.npz"]


def test_pbdctl_lends_a_large_output_to_the_workers(three, tmp_path):
    large = RANDOM.random(2**21)
    put(three, large)
    before = three.json("status")["jobs_done"]
    three.ctl("get", "@x", "-o", tmp_path / "x.npy")
    assert three.json("status")["jobs_done"] == before + 1
    assert np.array_equal(np.load(tmp_path / "x.npy"), large)


@pytest.mark.release_only
@pytest.mark.skipif(not can_make_hosts(), reason="needs root, for network namespaces")
def test_hosts_share_the_file_by_name_or_are_told_that_they_do_not():
    with Cluster([1, 2]) as cluster:
        put(allow(cluster).start(), FRAME)
        (cluster.folder / "own").mkdir()
        # The second host cannot see the first one's processes, and has another directory "own".
        _, first, second = cluster.ranks()
        for hidden in f"/proc/{first.pid}", cluster.folder / "own":
            there = ["nsenter", "--mount", "--target", str(second.pid)]
            subprocess.run([*there, "mount", "-t", "tmpfs", "tmpfs", hidden], check=True)
        for name in "x.npy", "x.csv", "x.npz":
            assert_same_file(cluster, name, "get", "@x")
        assert len(os.listdir(cluster.folder / "data")) == 3
        said = cluster.fails("get", "@x", "--mode", "spmd", "-o", cluster.folder / "own/x.npy")
        assert "worker 2 on h2 does not share that directory" in said
