"""Each format into the cluster and out of it. pbd's time is that of pbdctl as a whole process."""

import gzip
import os
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics import pairwise_distances

from bench.survey import Dense, Race

THREADS = len(os.sched_getaffinity(0))


def frame(values):
    if not isinstance(values, pd.DataFrame):
        return pl.DataFrame(values)
    labels = pl.Series("name", values.index.to_list())
    return pl.DataFrame(values.to_numpy()).insert_column(0, labels)


def polars_text(**options):
    return lambda path, values: frame(values).fill_nan(None).write_csv(path, **options)


def transformed(change):
    def save(path, values):
        path.write_bytes(change(frame(values).write_csv()))

    return save


def saved(save):
    """NumPy adds an extension to a name, but not to an open file."""

    def to_path(path, values):
        with path.open("wb") as file:
            save(file, values)

    return to_path


def fread(path, more=""):
    return f'data.table::fread("{path}", nThread = {THREADS}{more})'


def table_readers(separator=","):
    return lambda path: {
        "Polars": lambda: pl.read_csv(path, separator=separator, null_values="NA"),
        "fread": fread(path),
    }


def one(name, read):
    return lambda path: {name: partial(read, path)}


def reading(what, values, save, peers, *options, piped=False):
    def prepare(daemon, _, rng):
        path = daemon.folder / "input"
        save(path, values.make(rng))
        words = ["put", "-" if piped else path, "@x", "--scratch", "--replace", *options]
        if piped:
            return lambda: through_pipe(path, ["pbdctl", *words], daemon.env), peers(path)
        return lambda: daemon.ctl(*words), peers(path)

    return Race(f"read {what}, {values}", "pbdctl", prepare)


def through_pipe(path, command, env):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        subprocess.run(command, stdin=cat.stdout, env=env, check=True, capture_output=True)


def polars_from_pipe(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        return pl.read_csv(cat.stdout.read())


def anew(write, path):
    """Both sides pay alike for freeing the last file."""

    def once():
        path.unlink(missing_ok=True)
        write(path)

    return once


def writing(extension, values, name, peer, prepared=lambda values: values):
    def prepare(daemon, client, rng):
        made, path = values.make(rng), daemon.folder / f"output.{extension}"
        client.put(made, name="x", replace=True, scratch=True)
        made = prepared(made)
        ours = anew(lambda path: daemon.ctl("get", "@x", "-o", path), path)
        return ours, {name: anew(lambda path: peer(made, path), path)}

    return Race(f"write .{extension}, {values}", "pbdctl", prepare)


def writing_distances(form, rows, table):
    def prepare(daemon, _, rng):
        points, path = rng.random((rows, 8)), daemon.folder / "output.csv"
        words = ["dist", daemon.file(points), "--form", form, "-o"]
        theirs = anew(lambda path: table(pairwise_distances(points)).write_csv(path), path)
        return anew(lambda path: daemon.ctl(*words, path), path), {"scikit-learn, Polars": theirs}

    return Race(f"dist of {rows:,} x 8 as text, {form}", "pbdctl", prepare)


def triples(square):
    j, i = np.triu_indices(len(square), 1)
    return pl.DataFrame({"i": i + 1, "j": j + 1, "value": square[j, i]})


class Rounded(Dense):
    def make(self, rng):
        return super().make(rng).round(3)

    def __str__(self):
        return f"{super().__str__()}, 3 decimals"


class Scattered(Dense):
    """One element in a hundred is there."""

    def make(self, rng):
        rows, columns = self.shape
        cells = [rng.integers(length, size=rows * columns // 100) for length in self.shape]
        cells = tuple(indices.astype("i4") for indices in cells)
        return sparse.csr_array((rng.random(len(cells[0])), cells), self.shape)

    def __str__(self):
        return f"{super().__str__()}, 1% stored"


def reading_tables(draw):
    def shape(elements):
        return draw.shape(elements, 5, 300)

    commas, plain = table_readers(), polars_text()
    yield reading("CSV", Dense(shape(6e6)), plain, commas)
    yield reading("CSV", Rounded(shape(1e7)), plain, commas)
    yield reading("CSV", Dense(shape(2e7), "counts", "i4"), plain, commas)
    yield reading("CSV", Rounded((draw.size(6e6, 1e7), 1)), plain, commas)
    yield reading("CSV", Rounded(draw.shape(4e6, 1, 3), labels=True), plain, commas)
    yield reading(
        "CSV with NA", Rounded(shape(1e7), missing=0.2), polars_text(null_value="NA"), commas
    )
    yield reading(
        "CSV with exponents", Dense(shape(6e6)), polars_text(float_scientific=True), commas
    )
    windows = polars_text(separator="\t", line_terminator="\r\n", quote_style="non_numeric")
    yield reading(
        "quoted TSV with CRLF", Rounded(shape(1e7), labels=True), windows, table_readers("\t")
    )
    wide = Rounded((draw.size(6, 12), draw.size(400_000, 600_000)))
    bare = saved(partial(np.savetxt, fmt="%.3f", delimiter=","))
    yield reading("CSV", wide, bare, one("NumPy", partial(np.loadtxt, delimiter=",")))
    packed = transformed(lambda text: gzip.compress(text.encode(), 1))
    yield reading("gzip of CSV", Rounded(shape(4e6)), packed, one("Polars", pl.read_csv))
    utf16 = one("Polars", partial(pl.read_csv, encoding="utf-16"))
    recoded = transformed(lambda text: text.encode("utf-16"))
    yield reading("UTF-16", Rounded(shape(4e6)), recoded, utf16, "--encoding=utf-16")
    yield reading("a pipe", Rounded(shape(8e6)), plain, one("Polars", polars_from_pipe), piped=True)
    yield reading("CSV", Rounded((draw.size(100, 999), 7)), plain, one("pandas", pd.read_csv))


def reading_arrays(draw):
    npy = saved(np.save)
    for dtype, wide in [("f8", "f8"), (">f4", "f4"), ("f2", "f4"), ("u1", "i4")]:
        values = Dense(draw.shape(3e7, 5, 3000), "counts", dtype, draw.choice("C", "F"))
        load = one("NumPy", lambda path, wide=wide: np.load(path).astype(wide, copy=False))
        yield reading(f".npy of {dtype}", values, npy, load)
    member = one("NumPy", lambda path: np.load(path)["arr_0"])
    yield reading(".npz", Dense(draw.shape(2e7, 5, 3000)), saved(np.savez), member)
    counts = Dense(draw.shape(3e6, 5, 3000), "counts")
    yield reading("compressed .npz", counts, saved(np.savez_compressed), member)


def reading_sparse(draw):
    matrix = Scattered(draw.shape(4e8, 3000, 50_000))
    stored = saved(partial(sparse.save_npz, compressed=False))
    yield reading("sparse .npz", matrix, stored, one("SciPy", sparse.load_npz))
    by_columns = saved(lambda file, values: io.mmwrite(file, values.tocsc()))
    yield reading("Matrix Market", matrix, by_columns, one("SciPy", lambda p: io.mmread(p).tocsr()))
    classed = saved(lambda file, values: dump_svmlight_file(values, np.ones(values.shape[0]), file))
    small = Scattered(draw.shape(5e7, 3000, 50_000))
    yield reading("LIBSVM", small, classed, one("scikit-learn", load_svmlight_file))


def writing_files(draw):
    values = Dense(draw.shape(5e6, 5, 300))
    for each in [
        values,
        Rounded(draw.shape(6e6, 1, 4), labels=True),
        replace(values, dtype="f4", order="F", missing=0.1),
        Dense(draw.shape(1e7, 5, 3000), "counts", "i4"),
    ]:
        yield writing("csv", each, "Polars", pl.DataFrame.write_csv, frame)
    packing = partial(pl.DataFrame.write_csv, compression="gzip", compression_level=1)
    yield writing("csv.gz", Rounded(draw.shape(3e6, 5, 300)), "Polars", packing, frame)
    large = Dense(draw.shape(2e7, 5, 3000))
    yield writing("npy", large, "NumPy", lambda values, path: np.save(path, values))
    yield writing("npz", large, "NumPy", lambda values, path: np.savez(path, values))
    matrix = Scattered(draw.shape(2e8, 3000, 50_000))
    yield writing("mtx", matrix, "SciPy", lambda values, path: io.mmwrite(path, values))
    yield writing_distances("square", draw.size(1700, 2300), pl.DataFrame)
    yield writing_distances("triples", draw.size(1700, 2300), triples)


def cases(draw):
    for family in [reading_tables, reading_arrays, reading_sparse, writing_files]:
        yield from family(draw)
