"""Files that NumPy, pandas and R write, and what they make of pbd's."""

import csv
import gzip
import itertools
import json
import resource
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from harness.daemon import BUILD, SANITIZED

LEND = """
import ctypes, os, sys
pbd, error = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(1028)
pbd.pbd_connect.restype = pbd.pbd_load_open_file.restype = ctypes.c_void_p
client = ctypes.c_void_p(pbd.pbd_connect(None, error))
lent = pbd.pbd_load_open_file(client, os.open(sys.argv[2], os.O_RDONLY), None, None, error)
print("lent" if lent else error.raw[4:])
"""

WIDENED = {
    "?": "?",
    "i1": "i4",
    "u1": "i4",
    ">i2": "i4",
    "u2": "i4",
    ">i4": "i4",
    "u4": "i8",
    ">i8": "i8",
    "u8": "i8",
    "f2": "f4",
    ">f2": "f4",
    ">f4": "f4",
    ">f8": "f8",
}


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(40, 4)) * [1, 1e3, 1e-9, 1e200]
    values[3, 0] = values[5, 3] = np.nan
    values[7, 1] = -np.inf
    rows = ["a, b", 'say "hi"', "two\nlines", "细胞", "#1", "it's", "x;y", "same", "same"]
    rows += [f"row {i}" for i in range(len(rows), 40)]
    return pd.DataFrame(values, rows, ["höhe", "b c", "d,e", "f"])


def read_frame(path):
    return pd.read_csv(path, index_col=0, float_precision="round_trip")


def through_pbd(daemon, path, *options, extension="csv"):
    out = path.with_name(f"out.{extension}")
    daemon.ctl("put", path, "@file", "--replace", "--scratch", *options)
    daemon.ctl("get", "@file", "-o", out)
    return out


def rscript(code, folder):
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("dtype", WIDENED)
def test_every_numpy_type_widens_without_loss(daemon, dtype):
    bits = np.random.default_rng(0).bytes(30 * 50 * 44 * np.dtype(dtype).itemsize)
    array = np.frombuffer(bits, dtype).reshape((30, 50, 44), order="F")
    if dtype == "?":
        array = array.view("u1") > 127
    if dtype == "u8":
        array = array >> np.uint64(1)
    back = daemon.array("get", daemon.put("@file", array))
    assert back.dtype == WIDENED[dtype]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(back, array.astype(back.dtype))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([2**63], "u8"), "element 0 (from 0) does not fit i64"),
        (np.array([1j]), "complex"),
        (np.array([{}]), "pickled"),
        (np.array(["a"]), "text"),
        (np.zeros(1, "f8,f8"), "records"),
        (np.ones(1, np.longdouble), "--type f64"),
    ],
)
def test_an_array_that_pbd_cannot_hold_is_refused_with_the_cause(daemon, array, cause):
    assert cause in daemon.fails("put", daemon.file(array), "@refused")
    assert "refused" not in daemon.ctl("ls")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": "\t", "na_rep": "NA"},
        {"sep": " ", "na_rep": "NaN", "index_label": "name"},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"quoting": 1},
        {"quoting": 2, "index_label": "sample"},
        {"index_label": False},
        {"compression": "gzip"},
    ],
    ids=str,
)
def test_a_frame_from_pandas_comes_back_the_same(daemon, frame, tmp_path, options):
    frame.to_csv(tmp_path / "in", **options)
    back = read_frame(through_pbd(daemon, tmp_path / "in"))
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_the_numbers_that_pandas_gives_rows_and_columns_are_labels(daemon, frame, tmp_path):
    pd.DataFrame(frame.to_numpy()).to_csv(tmp_path / "in.csv")
    back = np.load(through_pbd(daemon, tmp_path / "in.csv", extension="npy"))
    np.testing.assert_array_equal(back, frame)


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"header": "a b c d"}], ids=str)
def test_text_from_numpy_is_read_exactly(daemon, frame, tmp_path, options):
    np.savetxt(tmp_path / "in.txt.gz", frame.to_numpy(), **options)
    back = np.load(through_pbd(daemon, tmp_path / "in.txt.gz", extension="npy"))
    np.testing.assert_array_equal(back, frame)


def test_r_reads_back_what_it_wrote_in_each_of_its_ways(daemon, tmp_path):
    data = """
        x <- as.matrix(mtcars); x[2, 3] <- NA; x[4, 5] <- Inf; rownames(x)[1] <- 'a "b" c'
        y <- as.matrix(iris[1:4], rownames.force = TRUE)
    """
    rscript(
        data
        + """
        write.csv(x, "x1"); write.csv2(x, "x2", na = ""); write.table(x, "x3")
        write.table(x, "x4", sep = "\\t", quote = FALSE, col.names = NA)
        write.csv(y, "y1"); write.table(y, "y2", quote = FALSE)
        """,
        tmp_path,
    )
    for path in list(tmp_path.iterdir()):
        through_pbd(daemon, path).rename(path.with_suffix(".csv"))
    rscript(
        data
        + """
        files <- Sys.glob("*.csv")
        stopifnot(length(files) == 6)
        for (file in files) {
          back <- as.matrix(read.csv(file, row.names = 1, check.names = FALSE))
          back[is.nan(back)] <- NA
          stopifnot(identical(back, get(substr(file, 1, 1))))
        }
        """,
        tmp_path,
    )


def test_each_option_that_a_message_names_reads_the_file(daemon, tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes("1;1\nx;1;2;kind\n7;1.234;2;é\n".encode("utf-16"))
    options = "--encoding utf-16 --skip 1 --header yes"
    assert f"\n  {options} --label-column kind\n" in daemon.fails("put", path, "@options")
    options = [*options.split(), "--columns", "1-3"]
    out = through_pbd(daemon, path, *options, "--labels", "no", "--decimal", ",", "--sep", ";")
    assert out.read_text() == 'x,"1","2"\n7,1234,2\n'


def test_keys_in_text_keep_all_their_bits(daemon, tmp_path):
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 30_000)
    np.savetxt(tmp_path / "keys.txt", keys, "%d")
    out = through_pbd(daemon, tmp_path / "keys.txt", "--type", "i64")
    assert out.read_text() == (tmp_path / "keys.txt").read_text()


@pytest.mark.parametrize("shape", [(40_000, 3), (3, 60_000), (100_000, 1)], ids=str)
@pytest.mark.parametrize("sep", [",", " "])
def test_a_large_table_with_labels_comes_back_the_same(daemon, tmp_path, shape, sep):
    random = np.random.default_rng(0)
    values = random.normal(size=shape) * 10.0 ** random.integers(-30, 30, shape)
    values[:, 1:][random.random(shape)[:, 1:] < 0.1] = np.nan
    rows = [f"row {i}, é" for i in range(shape[0])]
    lines = [sep.join(['"name"', *(f'"c{j}"' for j in range(shape[1]))])]
    lines += [
        sep.join([f'"{a}"', *map(repr, b)]) for a, b in zip(rows, values.tolist(), strict=True)
    ]
    (tmp_path / "in").write_text("\r\n".join(lines))
    with gzip.open(through_pbd(daemon, tmp_path / "in", extension="csv.gz"), "rt") as file:
        back = list(csv.reader(file))[shape[1] > 1 :]
    assert [row[0] for row in back] == rows
    np.testing.assert_array_equal([list(map(float, row[1:])) for row in back], values)


@pytest.mark.parametrize(
    "values", [[0, 0.5, 1.5, 2.5, 3.5], [[5, 1], [4, 9]] * 6], ids=["0", "5,1"]
)
def test_what_could_be_a_series_or_decimal_commas_is_written_to_read_back(daemon, values):
    text = daemon.ctl("get", daemon.put("@file", np.array(values)))
    daemon.ctl("put", "-", "@file", "--replace", "--scratch", input=text)
    np.testing.assert_array_equal(daemon.array("get", "@file"), values)


def test_gzip_members_may_end_anywhere_and_be_padded(daemon, tmp_path):
    random = np.random.default_rng(0)
    values = random.integers(10**6, 10**7, 1_000_000)
    text = "\n".join(map(str, values)).encode()
    # Stored members of these sizes end on either side of where a piece of 256 KiB does.
    sizes = [*range(262_094, 262_119), *random.integers(0, 3000, 200)]
    cuts = [0, *np.cumsum(sizes), len(text)]
    parts = [text[begin:end] for begin, end in itertools.pairwise(cuts)]
    members = [gzip.compress(part, int(len(part) < 3000)) for part in parts]
    (tmp_path / "in.gz").write_bytes(b"".join(members) + bytes(2000))
    back = np.load(through_pbd(daemon, tmp_path / "in.gz", extension="npy"))
    np.testing.assert_array_equal(back, values)


def test_a_pipe_may_stand_at_either_end(daemon, tmp_path):
    assert daemon.ctl("dist", "-", "-o", "/dev/stdout", input="0,0\n3,4\n") == "0,5\n5,0\n"
    assert daemon.ctl("dist", "-", "-o", "/dev/null", input="0,0\n3,4\n") == ""
    daemon.ctl("dist", "-", "-o", tmp_path / "d.tsv.gz", input="0,0\n3,4\n")
    assert gzip.decompress((tmp_path / "d.tsv.gz").read_bytes()) == b"0\t5\n5\t0\n"


@pytest.mark.parametrize("setup", ["", "trap '' PIPE;"], ids=["signal", "ignored"])
def test_a_closed_pipe_ends_quietly(daemon, setup):
    daemon.put("@file", np.arange(1e6))
    command = ["sh", "-c", f"{setup} pbdctl get @file | head -n 2"]
    done = subprocess.run(command, env=daemon.env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n1\n", "")


def test_a_fault_deep_in_a_file_names_its_line_and_leaves_no_dataset(daemon, tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n" + "1,2\n" * 600_000 + "\n3,1.2.3\n4,oops\n")
    message = daemon.fails("put", tmp_path / "in.csv", "@faulty")
    assert 'in.csv, line 600003, column "y": "1.2.3" is not a number' in message
    assert "faulty" not in daemon.ctl("ls")


def test_a_row_of_missing_values_from_pandas_shifts_no_other(daemon, tmp_path):
    pd.DataFrame({"x": [0, None, 3], "y": [0, None, 4]}).to_csv(tmp_path / "in.csv", index=False)
    assert "line 3: the row is empty" in daemon.fails("dist", tmp_path / "in.csv")
    kept = daemon.array("dist", tmp_path / "in.csv", "--empty-rows", "missing")
    np.testing.assert_array_equal(kept, [np.nan, 5, np.nan])


def test_a_large_npy_arrives_whole_and_a_fault_in_it_names_the_file(daemon):
    values = np.arange(9e6).reshape(3000, 3000, order="F")
    np.testing.assert_array_equal(daemon.array("get", daemon.put("@file", values)), values)
    values[-1, -1] = 0.5
    path = daemon.file(values)
    assert f"{path}: element 8999999" in daemon.fails("put", path, "@faulty", "--type", "i32")


@pytest.mark.parametrize("extension", ["npy", "npz"])
def test_a_large_result_replaces_a_file_whole_or_not_at_all(daemon, tmp_path, extension):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))

    values, out = np.random.default_rng(0).random((1301, 1009)), tmp_path / f"out.{extension}"
    daemon.ctl("put", daemon.file(values), "@file", "--replace", "--scratch")
    out.write_text("old")
    words = ["pbdctl", "get", "@file", "-o", out]
    done = subprocess.run(words, env=daemon.env, preexec_fn=limit_files, capture_output=True)
    assert b"File too large" in done.stderr
    assert out.read_text() == "old"
    assert list(tmp_path.iterdir()) == [out]
    daemon.ctl(*words[1:])
    if extension == "npz":
        with zipfile.ZipFile(out) as archive:
            assert np.array_equal(np.load(archive.open("arr_0.npy")), values)
            assert archive.testzip() is None
    again = through_pbd(daemon, out, extension="npy")
    assert np.array_equal(np.load(again), values)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_simple_labels_mix_with_any_others(daemon, tmp_path, quoting):
    rng = np.random.default_rng(1)
    odd = [",", '"', "\n", "é", " b", "\t.", ";", "'", "\\"]
    tails = rng.choice(odd + ["x" * n for n in range(24)], 30_000)
    frame = pd.DataFrame(rng.integers(-9, 9, (len(tails), 2)) / 4, columns=["a", "b"])
    frame.index = [f"r{i}{tail}" for i, tail in enumerate(tails)]
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame.iloc[-1] = 1.5
    frame.to_csv(tmp_path / "in.csv", quoting=quoting)
    pd.testing.assert_frame_equal(read_frame(through_pbd(daemon, tmp_path / "in.csv")), frame)


def test_a_client_on_the_network_cannot_lend_a_file_and_sends_it_instead(fresh, monkeypatch):
    config = fresh.folder / "config.json"
    (fresh.folder / "token").write_text("x" * 32)
    (fresh.folder / "token").chmod(0o600)
    config.write_text(json.dumps({"listen": "tcp://127.0.0.1:0", "token_file": "token"}))
    fresh.start(1, "--config", config)
    env = {"PBD_URL": fresh.json("status")["url"], "PBD_TOKEN_FILE": str(fresh.folder / "token")}
    path = fresh.file(np.ones(5_000_000))
    lend = [sys.executable, "-c", LEND, BUILD / "lib/libpbd.so", path]
    if not SANITIZED:
        assert b"only the daemon's owner" in subprocess.check_output(lend, env=fresh.env | env)
        assert subprocess.check_output(lend, env=fresh.env) == b"lent\n"
    fresh.ctl("put", path, "@x", "--scratch", env=env)
    assert float(fresh.ctl("eval", "sum(@x)")) == 5e6


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
@pytest.mark.parametrize("width", [32767, 32768, 70000])
def test_line_ends_are_found_after_a_long_first_line(daemon, tmp_path, ending, width):
    values = np.random.default_rng(0).integers(1, 10, (3, width))
    path = tmp_path / "wide.csv"
    path.write_bytes("".join(",".join(map(str, row)) + ending for row in values).encode())
    np.testing.assert_array_equal(np.load(through_pbd(daemon, path, extension="npy")), values)
