"""Reading a file loses no row, no label and no digit; where it might, pbd asks."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, load_svmlight_files

import pbdclient
from harness.daemon import Daemon

BIG = 2**60 + 1
PUT = "--replace", "--scratch"


def read(daemon: Daemon, path: Any, *options: object, text: str | None = None) -> Any:
    daemon.ctl("put", path, "@file", *PUT, *options, input=text)
    return daemon.array("get", "@file")


def type_of(daemon: Daemon) -> str:
    return str(daemon.json("info", "@file")["type"])


def row_labels(daemon: Daemon) -> list[str]:
    """Of a matrix without column labels, or below them."""
    rows = list(csv.reader(daemon.ctl("get", "@file").splitlines(keepends=True)))
    return [row[0] for row in rows[-daemon.json("info", "@file")["shape"][0] :]]


def read_as_advised(daemon: Daemon, text: str) -> Any:
    """Takes the first set of options, if the text needs any."""
    if (done := daemon.run("put", "-", "@file", *PUT, input=text)).returncode:
        daemon.ctl("put", "-", "@file", *PUT, *shlex.split(done.stderr.splitlines()[2]), input=text)
    return daemon.array("get", "@file")


@pytest.mark.parametrize("name", ["#SampleID", "id", '"id"', "sample_name", "PATIENTID", "gene"])
@pytest.mark.parametrize("ids", [("55.010", "77.100"), ("1e5", "2E3"), ("007", "007"), ("NA", "1")])
def test_a_column_under_a_name_like_id_is_labels(
    daemon: Daemon, name: str, ids: tuple[str, str]
) -> None:
    others = '"x"\t"y"' if name[0] == '"' else "x\ty"
    text = f"{name}\t{others}\n{ids[0]}\t0\t0\n{ids[1]}\t3\t4\n"
    rows = list(csv.reader(daemon.ctl("dist", "-", input=text).splitlines()))
    assert rows == [["", *ids], [ids[0], "0", "5"], [ids[1], "5", "0"]]


def test_ids_label_the_rows_from_any_column_and_a_second_set_gets_a_question(
    daemon: Daemon,
) -> None:
    assert read(daemon, "-", text="x,id,y\n0,55.010,0\n3,7,4\n").tolist() == [[0, 0], [3, 4]]
    assert row_labels(daemon) == ["55.010", "7"]
    text = "user_id,x,item_id,y\n1,0,5.5,0\n2,3,7,4\n"
    assert "--columns 2-2,4-\n" in daemon.fails("dist", "-", input=text)
    assert read(daemon, "-", "--columns", "2-2,4-", text=text).tolist() == [[0, 0], [3, 4]]


@pytest.mark.parametrize(
    "names",
    [
        "2019,2021,2023",
        "2023,2019,2021",
        "2019,2021",
        "1007,1002,1005",
        "400.5,410.25,500.0",
        "0,5,10,15",
        "1,2,3,5,8,13,14,20,21,30",
    ],
)
def test_numbers_that_may_name_the_columns_get_a_question(daemon: Daemon, names: str) -> None:
    counts = np.random.default_rng(1).poisson(3, (8, names.count(",") + 1))
    text = names + "\n" + pd.DataFrame(counts).to_csv(header=False, index=False)
    assert re.search("(?s)line 1: .*--header yes", daemon.fails("dist", "-", input=text))
    assert_array_equal(read(daemon, "-", "--header", "yes", text=text), counts)
    values = read(daemon, "-", "--header", "no", text=text)
    assert_array_equal(read(daemon, "-", text=daemon.ctl("get", "@file")), values)


@pytest.mark.parametrize(
    ("header", "start", "width"), [("", 1, 1), ("", 101, 1), ("i,a,b,c\n", 0, 1), ("", 1, 6000)]
)
def test_a_column_that_counts_the_rows_gets_a_question(
    daemon: Daemon, header: str, start: int, width: int
) -> None:
    text = header + "".join(f"{start + n}{',0.5,1.5,1' * width}\n" for n in range(12))
    assert re.search("(?s)line 1: .*--labels yes", daemon.fails("dist", "-", input=text))
    assert read(daemon, "-", "--labels", "yes", text=text).shape == (12, 3 * width)
    values = read(daemon, "-", "--labels", "no", text=text)
    assert_array_equal(read(daemon, "-", text=daemon.ctl("get", "@file")), values)


@pytest.mark.parametrize("sep", [" ", ",", "\t"])
@pytest.mark.parametrize("seed", range(8))
def test_no_word_of_a_set_of_vectors_is_lost(daemon: Daemon, sep: str, seed: int) -> None:
    random = np.random.default_rng(seed)
    odd = [['"We', 'said"'], ["#"], ['"', '"'], ["##ing", "#tag"], ['"a', '"b'], ["#", "##", '"']]
    odd += [['a"b', "###"], ["# of reads" if sep != " " else "#", '5"']]
    for count in 5, 20_000:
        words = [f"w{i}" for i in range(count)]
        places = np.sort(random.choice(count, len(odd[seed]), replace=False))
        for place, word in zip(places, odd[seed], strict=True):
            words[place] = word
        vectors = random.normal(size=(count, 3)).round(4)
        lines = zip(words, vectors.tolist(), strict=True)
        text = "".join(sep.join([word, *map(str, row)]) + "\n" for word, row in lines)
        assert_array_equal(read_as_advised(daemon, text), vectors)
        assert row_labels(daemon) == words


@pytest.mark.parametrize("seed", range(4))
def test_any_names_that_pbd_writes_read_back_with_no_option(
    daemon: Daemon, client: pbdclient.Client, seed: int
) -> None:
    random = np.random.default_rng(seed)
    pool = ["id", "'id", "name", "a_id", "1", "2019", "x", "# a", "#", '"', "a,1,2\nb", "a\t1\nb"]
    for _ in range(8):
        rows, columns = random.integers(2, 4, 2)
        frame = pd.DataFrame(random.integers(0, 9, (rows, columns)) / 2)
        frame.columns = random.choice(pool, columns, replace=False)
        if random.random() < 0.5:
            frame.index = random.choice(pool, rows, replace=False)
        client.put(frame, "frame", scratch=True, replace=True)
        text = daemon.ctl("get", "@frame")
        assert_array_equal(read(daemon, "-", text=text), frame, text)
        assert daemon.ctl("get", "@file") == text


def test_a_last_row_of_missing_values_from_pandas_gets_a_question(daemon: Daemon) -> None:
    text = pd.DataFrame({"x": [0, 3, None], "y": [0, 4, None]}).to_csv(index=False)
    assert "line 4: the row is empty" in daemon.fails("dist", "-", input=text)
    late_gap = "x,y\n" + "5,3\n" * 200 + "1,\n,\n"
    assert "line 203: the row is empty" in daemon.fails("dist", "-", input=late_gap)


@pytest.mark.parametrize(
    "text",
    [
        f"{BIG},0\n{BIG + 3},4\n",
        "%%MatrixMarket matrix array integer general\n" + f"2 2\n{BIG}\n{BIG + 3}\n0\n4\n",
        "%%MatrixMarket matrix coordinate real general\n"
        + f"2 2 3\n1 1 {BIG}\n2 1 {BIG + 3}\n2 2 4\n",
        f"1 1:{BIG}\n1 1:{BIG + 3} 2:4\n",
    ],
    ids=["csv", "array", "coordinates", "libsvm"],
)
def test_an_integer_in_text_is_exact_or_an_error(daemon: Daemon, text: str) -> None:
    assert read(daemon, "-", text=text).tolist() == [[BIG, 0], [BIG + 3, 4]]
    done = daemon.run("dist", "-", input=text)
    assert done.stdout.count("5") == 2 or f"integer {BIG}" in done.stderr
    with_fraction = text.removesuffix("4\n") + "4.5\n"
    for given, options in (with_fraction, []), (text, ["--type", "f64"]), (text, ["--type", "f32"]):
        message = daemon.fails("put", "-", "@file", *PUT, *options, input=given)
        assert re.search(rf'line \d.*"{BIG}".*--type i64.*--integers round', message)
        assert read(daemon, "-", *options, "--integers", "round", text=given)[0, 0] == float(BIG)


@pytest.mark.parametrize("extension", ["csv", "tsv", "mtx", "svm"])
def test_large_integers_are_written_whole_and_read_back(
    daemon: Daemon, tmp_path: Path, extension: str
) -> None:
    values = np.random.default_rng(0).integers(0, 99, (30_000, 2))
    values[-2:] = [[2**53 + 1, -(2**63)], [2**63 - 1, BIG]]
    text = "".join(f'"7",{a},{b}\n' for a, b in values.tolist())
    assert_array_equal(read(daemon, "-", text=text), values, strict=True)
    daemon.ctl("get", "@file", "-o", out := tmp_path / f"out.{extension}")
    assert all(str(value) in out.read_text() for value in values[-2:].flat)
    assert_array_equal(read(daemon, out), values, strict=True)


@pytest.mark.parametrize("kind", ["f8", "f4"])
def test_large_floats_read_back_whoever_wrote_them(
    daemon: Daemon, tmp_path: Path, kind: str
) -> None:
    random = np.random.default_rng(0)
    values = (random.normal(size=(500, 2)) * 10.0 ** random.integers(7, 25, (500, 2))).astype(kind)
    values, path = np.round(values), tmp_path / "x.csv"
    options = ["--type", "f32"] if kind == "f4" else []
    daemon.ctl("get", daemon.put("@own", values), "-o", path)
    assert_array_equal(read(daemon, path, *options), values, strict=True)
    pd.DataFrame(values).to_csv(path)
    assert_array_equal(read(daemon, path, *options), values, strict=True)
    np.savetxt(path, values, "%.0f")
    assert_array_equal(read(daemon, path, *options), values, strict=True)
    code = 'write.csv(read.table("x.csv", colClasses = "double"), "r.csv")'
    subprocess.run(["Rscript", "-e", code], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read(daemon, tmp_path / "r.csv"), values, rtol=1e-14)


@pytest.mark.parametrize(
    ("kind", "value", "wanted"),
    [("i8", BIG, "f64"), ("i4", 2**24 + 1, "f32"), ("u8", 2**64 - 1, "f64"), ("u8", 2**53, "f32")],
)
def test_an_integer_in_an_npy_is_not_rounded_unasked(
    daemon: Daemon, kind: str, value: int, wanted: str
) -> None:
    path = daemon.file(np.array([2**30, value | 1], kind))
    message = daemon.fails("put", path, "@file", *PUT, "--type", wanted)
    assert f"element 1 (from 0) is an integer that {wanted} would round" in message
    assert read(daemon, path, "--type", wanted, "--integers", "round")[0] == 2**30


def test_an_integer_on_the_command_line_is_exact_or_an_error(daemon: Daemon) -> None:
    create = "create", "@file", *PUT, "--length", 1, "--fill"
    assert str(BIG) in daemon.fails(*create, BIG, status=2)
    daemon.ctl(*create, f"{BIG}.0", "--type", "i64")
    assert daemon.ctl("get", "@file") == f"{BIG}\n"
    assert str(BIG) in daemon.fails("radius", "-", "--within", BIG, input="1\n2\n", status=2)


@pytest.mark.parametrize(
    "second", ["1 1:2 2:3\n", "1 1:2\n", "1 2:2 7:1\n", "1 0:1 1:5\n"], ids=str.strip
)
def test_the_libsvm_files_of_a_command_share_their_columns(
    daemon: Daemon, tmp_path: Path, second: str
) -> None:
    (a := tmp_path / "a").write_text("1 0:1 1:2 2:3\n")
    (b := tmp_path / "b").write_text(second)
    x, _, y, _ = load_svmlight_files([a, b])
    distance = np.abs(x - y).sum()
    for files in (a, b), (b, a):
        assert daemon.array("dist", *files, "--method", "manhattan") == distance
    words = "eval", "sum(abs(x - y))", "--arg", f"x={a}", "--arg", "y=-"
    assert float(daemon.ctl(*words, input=second)) == distance


def test_a_libsvm_file_that_states_its_first_index_keeps_it(daemon: Daemon, tmp_path: Path) -> None:
    for base in 0, 1:
        path = str(tmp_path / str(base))
        dump_svmlight_file([[0, 2, 3]], [1], path, zero_based=not base, comment="a note")
        assert read(daemon, path).tolist() == [[0, 2, 3]]
    assert daemon.array("dist", tmp_path / "0", tmp_path / "1") == 0


@pytest.mark.parametrize("options", [{}, {"query_id": range(4)}, {"comment": "a note"}], ids=str)
def test_rows_of_libsvm_may_have_no_classes(
    daemon: Daemon, tmp_path: Path, options: dict[str, Any]
) -> None:
    x, y = np.array([[1, 2], [0, 0], [0, 0], [3, 0]]), np.array([[0, 0], [1, 1], [0, 0], [0, 1]])
    dump_svmlight_file(x, y, str(tmp_path / "in"), multilabel=True, **options)
    assert_array_equal(read(daemon, tmp_path / "in"), x)
    daemon.ctl("get", "@file", "-o", out := tmp_path / "out.svm")
    values, classes = load_svmlight_file(out, multilabel=True, zero_based=False)
    assert_array_equal(values.toarray(), x)
    assert classes == [(), (0, 1), (), (1,)]
    assert_array_equal(read(daemon, out), x)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("kind", ["u2", "u4", "u8", "i1", "f4", "longdouble"])
def test_matrix_market_of_every_real_type_reads(
    daemon: Daemon, tmp_path: Path, form: Any, kind: str
) -> None:
    values = np.array([[0, 1, 7], [100, 0, 0]], kind)
    io.mmwrite(tmp_path / "in.mtx", form(values))
    assert_array_equal(read(daemon, tmp_path / "in.mtx"), values)


@pytest.mark.parametrize("mark", ["% ", "//", "rem "])
def test_comments_may_start_with_any_text(daemon: Daemon, tmp_path: Path, mark: str) -> None:
    values = np.random.default_rng(0).random((9000, 2))
    np.savetxt(path := tmp_path / "in", values, header="a b", footer="1 2", comments=mark)
    assert_array_equal(read(daemon, path, "--comment", mark.strip()), values)


def test_a_mask_stays_a_mask_through_every_format(daemon: Daemon, tmp_path: Path) -> None:
    mask = np.random.default_rng(0).random((300, 3)) < 0.3
    pd.DataFrame(mask).to_csv(tmp_path / "in.csv")
    assert_array_equal(read(daemon, tmp_path / "in.csv"), mask, strict=True)
    assert "type     bool" in daemon.ctl("info", "@file")
    for name in "out.csv", "out.tsv.gz", "out.npz":
        daemon.ctl("get", daemon.put("@mask", np.asfortranarray(mask)), "-o", tmp_path / name)
        assert_array_equal(read(daemon, tmp_path / name), mask, strict=True)
    assert_array_equal(pd.read_csv(tmp_path / "out.csv", header=None), mask, strict=True)
    daemon.ctl("get", "@mask", "-o", tmp_path / "out.mtx")
    assert_array_equal(io.mmread(tmp_path / "out.mtx").toarray(), mask)
    assert_array_equal(read(daemon, tmp_path / "out.mtx"), mask, strict=True)


def test_a_mask_with_missing_values_is_text_for_r_and_f64_for_numpy(
    daemon: Daemon, tmp_path: Path
) -> None:
    def run_r(code: str) -> None:
        mask = "x <- matrix(c(rep(NA, 400), TRUE, FALSE, NA, TRUE), ncol = 2, byrow = TRUE)"
        subprocess.run(["Rscript", "-e", f"{mask}; {code}"], cwd=tmp_path, check=True)

    run_r('write.csv(x, "in.csv")')
    numbers = np.array([np.nan] * 400 + [1, 0, np.nan, 1]).reshape(-1, 2)
    assert_array_equal(read(daemon, tmp_path / "in.csv"), numbers, strict=True)
    assert type_of(daemon) == "bool"
    for name in "out.csv", "out.npz", "out.mtx":
        daemon.ctl("get", "@file", "-o", tmp_path / name)
    run_r('stopifnot(identical(unname(as.matrix(read.csv("out.csv", row.names = 1))), x))')
    assert_array_equal(np.load(tmp_path / "out.npz")["arr_0"], numbers, strict=True)
    assert_array_equal(io.mmread(tmp_path / "out.mtx").toarray(), numbers)


def test_a_mask_in_a_file_is_not_taken_for_keys(daemon: Daemon) -> None:
    vector, mask = daemon.put("@file", np.array([10.0, 20])), daemon.file(np.array([True, True]))
    for keys in mask, "-":
        assert "holds bools" in daemon.fails("get", vector, "--keys", keys, input="TRUE\nTRUE\n")
    assert daemon.ctl("eval", "@file[mask]", "--arg", f"mask={mask}") == "10\n20\n"


def test_one_number_makes_a_table_of_words_numeric(daemon: Daemon) -> None:
    text = "TRUE,FALSE\n" * 20_000 + "1,0\n"
    assert read(daemon, "-", text=text).dtype == "f8"
    assert read(daemon, "-", "--type", "bool", text=text).sum() == 20_001
    message = daemon.fails("put", "-", "@file", *PUT, "--type", "bool", input="1,0\n2,1\n")
    assert 'line 2, column 1: "2" does not fit bool' in message


def test_repeated_entries_of_a_sparse_mask_are_one(daemon: Daemon, tmp_path: Path) -> None:
    mask = sparse.coo_array(([True, True, True, False], ([0, 1, 0, 1], [0, 0, 0, 1])), (2, 2))
    sparse.save_npz(path := tmp_path / "in.npz", mask)
    assert_array_equal(read(daemon, path), mask.toarray(), strict=True)
    daemon.ctl("get", "@file", "-o", tmp_path / "out.npz")
    assert_array_equal(sparse.load_npz(tmp_path / "out.npz").toarray(), mask.toarray(), strict=True)
    assert daemon.array("dist", path, "--method", "hamming") == 0
    assert_array_equal(read(daemon, path, "--type", "f64"), mask.toarray())


def test_workers_take_the_same_options_and_find_the_same_types(
    fresh: Daemon, tmp_path: Path
) -> None:
    (tmp_path / "pbd.json").write_text(json.dumps({"data_dirs": [str(tmp_path)]}))
    fresh.start(2, "--config", tmp_path / "pbd.json")
    (path := tmp_path / "in").write_text(f'"a {BIG} 1\n# 2 2\nb" 3 3\n')
    words = "apply", path, "--mode=spmd", "--margin=2", "--fun=sum"
    words += "--quote=none", "--comment=none"
    assert fresh.array(*words).tolist() == [BIG + 5, 6]
    assert fresh.array(*words, "--type=f64", "--integers=round").tolist() == [float(BIG), 6]
