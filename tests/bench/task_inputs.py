"""The files of the whole tasks. Each is made once, and kept in the folder for temporary files."""

import functools
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from scipy import sparse

from bench.data import mixture

FOLDER = Path(tempfile.gettempdir()) / "pbd-bench-tasks"


def kept_as(name):
    """Turns a function that writes to a path into one that returns the path of its file."""

    def decorate(write):
        @functools.wraps(write)
        def path():
            if not (FOLDER / name).exists():
                FOLDER.mkdir(exist_ok=True)
                write(FOLDER / f"partial-{name}")
                (FOLDER / f"partial-{name}").rename(FOLDER / name)
            return FOLDER / name

        return path

    return decorate


@kept_as("table.csv")
def table(path):
    frame = pd.DataFrame(mixture(20_000, 50) * np.geomspace(1, 100, 50)).add_prefix("x")
    frame.to_csv(path, index=False, float_format="%.6g")


@kept_as("cells.h5ad")
def cells(path):
    """50,000 cells of 60 types and 20,000 genes, with about 1,000 genes found in a cell."""
    random, genes, blocks = np.random.default_rng(0), 20_000, []
    levels = random.lognormal(0, 1.8, genes)
    for size in random.multinomial(50_000, random.dirichlet(np.full(60, 5))):
        rates = levels * random.lognormal(0, 0.7, genes)
        pool = np.repeat(np.arange(genes), random.multinomial(10**6, rates / rates.sum()))
        depths = random.lognormal(7.3, 0.7, size).astype(int)
        places = np.repeat(np.arange(size), depths), random.choice(pool, depths.sum())
        blocks.append(sparse.csr_matrix((np.ones(depths.sum(), "f4"), places), (size, genes)))
    anndata.AnnData(sparse.vstack(blocks)[random.permutation(50_000)]).write_h5ad(path)


def write_embeddings(path, rows, repeats, seed):
    """Vectors of length 1 around 1,000 topics, of which `repeats` nearly repeat another."""
    topics = np.random.default_rng(0).standard_normal((1000, 384), "f4")
    random = np.random.default_rng(seed)
    vectors = topics[random.integers(1000, size=rows)] + random.standard_normal((rows, 384), "f4")
    copies, originals = random.permutation(rows)[: 2 * repeats].reshape(2, repeats)
    vectors[copies] = vectors[originals] + 0.1 * random.standard_normal((repeats, 384), "f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 384)
    pyarrow.parquet.write_table(pa.table({"embedding": column}), path, row_group_size=50_000)


@kept_as("embeddings.parquet")
def embeddings(path):
    write_embeddings(path, 200_000, 10_000, seed=1)


@kept_as("queries.parquet")
def queries(path):
    write_embeddings(path, 2000, 0, seed=2)
