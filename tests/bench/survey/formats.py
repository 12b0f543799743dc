"""HDF5 and Parquet into the cluster, and arrays saved from it. A peer is timed in Python."""

from functools import partial

import anndata
import h5py
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from bench.parquet import columns_by_pyarrow
from bench.survey import Dense, Race, compressed
from bench.survey.course import check, fetched
from bench.survey.files import anew

EVERYWHERE = "Python", "pbdctl", "R"


def write_h5ad(path, x, compression=None):
    anndata.AnnData(x).write_h5ad(path, compression=compression)


def read_h5ad(path):
    return anndata.read_h5ad(path).X


def write_h5(path, x, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=x, **options)


def read_h5(path):
    with h5py.File(path) as file:
        return file["X"][:]


def write_vectors(path, x, **options):
    vectors = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    pq.write_table(pa.table({"vector": vectors}), path, **options)


def read_vectors(path):
    vectors = pq.read_table(path)["vector"].combine_chunks()
    return vectors.flatten().to_numpy().reshape(len(vectors), -1)


def write_columns(path, x, **options):
    pq.write_table(pa.table({f"c{j}": column for j, column in enumerate(x.T)}), path, **options)


def reading(what, extension, values, write, peers):
    """Only Python reads Parquet."""
    through = EVERYWHERE[:1] if extension == "parquet" else EVERYWHERE

    def prepare(daemon, client, rng):
        path, made = daemon.folder / f"input.{extension}", values.make(rng)
        write(path, made)
        check(fetched(client.read(path)), made, 0)
        ours = [
            partial(client.read, path),
            partial(daemon.ctl, "put", path, "@x", "--scratch", "--replace"),
            f'pbd_read("{path}", "x", replace = TRUE, scratch = TRUE)',
        ]
        return ours[: len(through)], {name: partial(read, path) for name, read in peers.items()}

    return Race(f"read .{extension} {what}, {values}", through, prepare)


def saving(extension, values, name, write, read):
    def prepare(daemon, client, rng):
        path, made = daemon.folder / f"output.{extension}", values.make(rng)
        held = client.put(made, name="x", replace=True, scratch=True)
        client.save(held, path)
        check(read(path), made, 0)
        ours = [
            anew(partial(client.save, held), path),
            anew(partial(daemon.ctl, "get", "@x", "-o"), path),
            f'unlink("{path}"); pbd_save(pbd_open("x"), "{path}")',
        ]
        return ours, {name: anew(lambda path: write(path, made), path)}

    return Race(f"save .{extension}, {values}", EVERYWHERE, prepare)


def cells(draw, entries):
    shape = draw.size(10_000, 40_000), draw.size(15_000, 35_000)
    return compressed(shape, draw.size(entries, 1.2 * entries), draw.choice("csr", "csc"), "f4")


def hdf5(draw):
    peers = {"anndata": read_h5ad}
    yield reading("as it is", "h5ad", cells(draw, 25e6), write_h5ad, peers)
    yield reading("in gzip", "h5ad", cells(draw, 3e6), partial(write_h5ad, compression=1), peers)
    peers = {"h5py": read_h5}
    yield reading("as it is", "h5", Dense(draw.shape(3e7, 5, 3000)), write_h5, peers)
    x = Dense(draw.shape(1e7, 50, 3000), "counts", "i4")
    yield reading("in gzip", "h5", x, partial(write_h5, compression=1), peers)


def parquet(draw):
    x = Dense(draw.shape(2e7, 128, 1024), dtype="f4")
    write = partial(write_vectors, use_dictionary=False, row_group_size=draw.size(5000, 100_000))
    peers = {"pyarrow": read_vectors, "Polars": lambda p: pl.read_parquet(p)["vector"].to_numpy()}
    yield reading("of vectors", "parquet", x, write, peers)
    peers = {"pyarrow": columns_by_pyarrow, "Polars": lambda p: pl.read_parquet(p).to_numpy()}
    x = Dense(draw.shape(4e7, 100, 1000), dtype="f4", order="F")
    yield reading("of columns", "parquet", x, partial(write_columns, use_dictionary=False), peers)
    x = Dense(draw.shape(2e7, 5, 50), "counts", order="F")
    yield reading("of columns with dictionaries", "parquet", x, write_columns, peers)


def saved(draw):
    yield saving("h5ad", cells(draw, 20e6), "anndata", write_h5ad, read_h5ad)
    yield saving("h5", Dense(draw.shape(3e7, 5, 3000)), "h5py", write_h5, read_h5)
    x = Dense(draw.shape(3e7, 5, 3000), order=draw.choice("C", "F"))
    yield saving("npy", x, "NumPy", np.save, np.load)
    write = partial(sparse.save_npz, compressed=False)
    yield saving("npz", cells(draw, 15e6), "SciPy", write, sparse.load_npz)


def cases(draw):
    for group in hdf5, parquet, saved:
        yield from group(draw)
