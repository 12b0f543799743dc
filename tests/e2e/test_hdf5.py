"""HDF5 files and 10x folders, with h5py and AnnData as the oracles."""

import gzip
import pickle
import subprocess
import zipfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from scipy.spatial.distance import pdist

CELLS = [f"cell {i}é" for i in range(7)]
GENES = [f"g{j}" for j in range(5)]
COUNTS = np.random.default_rng(0).poisson(0.8, (7, 5)).astype(np.float32)
COUNTS[[0, 6]] = 0
TABLE = pd.DataFrame(COUNTS, CELLS, GENES)


def put(daemon, path, *options):
    """What put says of the file, which becomes @x."""
    done = daemon.run("put", path, "@x", "--replace", "--scratch", *options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def refusal(daemon, path, *options):
    return daemon.fails("put", path, "@x", "--replace", "--scratch", *options)


def assert_holds(daemon, table, is_sparse):
    daemon.ctl("get", "@x", "-o", daemon.folder / "x.csv")
    back = pd.read_csv(daemon.folder / "x.csv", index_col=0)
    pd.testing.assert_frame_equal(back, table, check_dtype=False)
    daemon.ctl("get", "@x", "-o", daemon.folder / "x.npz")
    assert ("format" in np.load(daemon.folder / "x.npz")) == is_sparse


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, value in datasets.items():
            file[name] = value
    return path


def add_compressed(file, path, matrix):
    for part in "data", "indices", "indptr":
        file.create_dataset(f"{path}/{part}", data=getattr(matrix, part), compression="gzip")
    return file[path]


def as_bytes(labels):
    return np.array([label.encode() for label in labels])


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_anndata_is_read_and_written_with_its_labels(daemon, tmp_path, kind, compression):
    data = anndata.AnnData(kind(COUNTS), pd.DataFrame(index=CELLS), pd.DataFrame(index=GENES))
    data.write_h5ad(tmp_path / "in.h5ad", compression=compression)
    assert "cells in rows, genes in columns" in put(daemon, tmp_path / "in.h5ad")
    assert_holds(daemon, TABLE, kind is not np.array)
    daemon.ctl("get", "@x", "-o", tmp_path / "out.h5ad")
    back = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert type(back.X) is type(data.X)
    pd.testing.assert_frame_equal(back.to_df(), data.to_df())
    daemon.ctl("get", "@x", "-o", tmp_path / "out.h5")
    put(daemon, tmp_path / "out.h5")
    assert_holds(daemon, TABLE, kind is not np.array)


def test_each_member_of_anndata_has_the_labels_of_its_own_axes(daemon, tmp_path):
    whole = anndata.AnnData(TABLE)
    whole.raw = whole
    data = whole[:, :3].copy()
    data.layers["twice"] = sparse.csr_matrix(2 * data.X)
    data.obsm["X_pca"] = COUNTS[:, :2]
    data.write_h5ad(path := tmp_path / "in.h5ad")
    put(daemon, path, "--member", "raw")
    assert_holds(daemon, TABLE, False)
    put(daemon, path, "--member", "layers/twice")
    assert_holds(daemon, 2 * TABLE.iloc[:, :3], True)
    put(daemon, path, "--member", "obsm/X_pca")
    assert daemon.ctl("get", "@x").splitlines()[-1] == f"{CELLS[-1]},0,0"
    members = '"X", "layers/twice", "obsm/X_pca", "raw/X"'
    assert f"--member one of {members}" in refusal(daemon, path, "--member", "layers")


def test_anndata_before_version_0_7_is_read(daemon, tmp_path):
    def records(labels):
        return np.rec.fromarrays([as_bytes(labels), range(len(labels))], names="index,n")

    obsm = np.zeros(7, [("X_pca", "f4", 2), ("X_umap", "f8", 3)])
    obsm["X_umap"] = COUNTS[:, :3]
    path = write(tmp_path / "old.h5ad", obs=records(CELLS), var=records(GENES[:2]), obsm=obsm)
    with h5py.File(path, "a") as file:
        file["X"], file["raw.var"] = COUNTS[:, :2], records(GENES)
        group = add_compressed(file, "raw.X", sparse.csc_matrix(COUNTS))
        group.attrs.update(h5sparse_format="csc", h5sparse_shape=COUNTS.shape)
    put(daemon, path)
    assert_holds(daemon, TABLE.iloc[:, :2], False)
    put(daemon, path, "--member", "raw/X")
    assert_holds(daemon, TABLE, True)
    put(daemon, path, "--member", "obsm/X_umap")
    np.testing.assert_array_equal(daemon.array("get", "@x"), COUNTS[:, :3])


def test_an_index_may_be_nullable_or_categorical(daemon, tmp_path):
    path = write(tmp_path / "in.h5ad", X=COUNTS)
    with h5py.File(path, "a") as file:
        file["obs/cell/values"], file["obs/cell/mask"] = CELLS, np.zeros(7, bool)
        file["var/gene/categories"], file["var/gene/codes"] = GENES[::-1], [4, 3, 2, 1, 0]
        file["obs"].attrs["_index"], file["var"].attrs["_index"] = "cell", "gene"
    put(daemon, path)
    assert_holds(daemon, TABLE, False)


@pytest.mark.parametrize(("group", "genes"), [("matrix", "features/name"), ("hg19", "gene_names")])
def test_the_hdf5_of_10x_has_genes_in_rows(daemon, tmp_path, group, genes):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        matrix = add_compressed(file, group, sparse.csc_matrix(COUNTS.T.astype(np.int32)))
        matrix["shape"], matrix["barcodes"], matrix[genes] = (
            (5, 7),
            as_bytes(CELLS),
            as_bytes(GENES),
        )
    assert "genes in rows, cells in columns" in put(daemon, tmp_path / "in.h5")
    assert_holds(daemon, TABLE.T, True)


def test_biom_has_observations_in_rows(daemon, tmp_path):
    with h5py.File(tmp_path / "in.biom", "w") as file:
        add_compressed(file, "observation/matrix", sparse.csr_matrix(COUNTS))
        add_compressed(file, "sample/matrix", sparse.csc_matrix(COUNTS))
        file["observation/ids"], file["sample/ids"], file.attrs["shape"] = CELLS, GENES, (7, 5)
    for options in [], ["--member", "sample/matrix"]:
        assert "samples in columns" in put(daemon, tmp_path / "in.biom", *options)
        assert_holds(daemon, TABLE, True)


@pytest.mark.parametrize(("genes", "suffix"), [("features", ".gz"), ("genes", "")])
def test_a_10x_folder_is_one_labelled_matrix(daemon, tmp_path, genes, suffix):
    def create(name):
        return (gzip.open if suffix else open)(tmp_path / (name + suffix), "wb")

    with create("matrix.mtx") as file:
        io.mmwrite(file, sparse.coo_array(COUNTS.T))
    with create(f"{genes}.tsv") as file:
        file.write("".join(f"ENSG{gene}\t{gene}\tGene Expression\n" for gene in GENES).encode())
    assert "barcodes.tsv.gz" in refusal(daemon, tmp_path)
    with create("barcodes.tsv") as file:
        file.write("\r\n".join(CELLS).encode())
    assert "genes in rows, cells in columns" in put(daemon, tmp_path)
    assert_holds(daemon, TABLE.T, True)
    with create("barcodes.tsv") as file:
        file.write(b"one\n")
    assert "it has 1 labels, and the matrix needs 7" in refusal(daemon, tmp_path)


STORAGE = [
    ("<f8", (), {}),
    (">f4", (6, 5), {}),
    ("?", (6, 5), {"compression": "gzip"}),
    ("<f2", (9,), {"chunks": (4,)}),
    ("i1", (0, 3), {}),
    (">u2", (7, 5, 3), {"chunks": (2, 3, 2), "shuffle": True, "compression": "gzip"}),
    ("<u8", (7, 5), {"chunks": (3, 5), "shuffle": True}),
    ("<i4", (7, 5), {"chunks": (16, 5), "maxshape": (None, 5), "compression": "gzip"}),
    ("<i4", (7, 5), {"chunks": (2, 2), "maxshape": (7, None), "compression": "gzip"}),
    ("<f4", (7, 5), {"chunks": (2, 2), "fletcher32": True, "compression": "gzip"}),
    ("<i8", (7, 5), {"scaleoffset": 0}),
    ("<f4", (1500, 1001), {"chunks": (70, 300), "shuffle": True, "compression": 1}),
]


@pytest.mark.parametrize(("dtype", "shape", "storage"), STORAGE, ids=str)
def test_a_dataset_is_read_however_it_is_stored(daemon, tmp_path, dtype, shape, storage):
    values = np.random.default_rng(1).integers(0, 3 if dtype == "?" else 100, shape).astype(dtype)
    with h5py.File(
        tmp_path / "in.h5", "w", libver="v110" if "maxshape" in storage else None
    ) as file:
        file.create_dataset("deep/down", data=values, **storage)
    put(daemon, tmp_path / "in.h5")
    daemon.ctl("get", "@x", "-o", tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_array_equal(file["X"][()], values)
        assert (file["X"].shape, file["X"].dtype == bool) == (shape, dtype == "?")


def test_unwritten_chunks_skipped_filters_and_a_user_block_are_read(daemon, tmp_path):
    for user_block in None, 512:
        with h5py.File(path := tmp_path / "in.h5", "w", userblock_size=user_block) as file:
            file.create_dataset("holes", (6,), "i4", chunks=(2,), fillvalue=7)[2:4] = 1
            raw = file.create_dataset("raw", data=np.arange(6), chunks=(3,), compression="gzip")
            raw.id.write_direct_chunk((3,), np.array([9, 8, 7]).tobytes(), filter_mask=1)
            file["plain"] = [4, 5]
        members = {"holes": [7, 7, 1, 1, 7, 7], "raw": [0, 1, 2, 9, 8, 7], "plain": [4, 5]}
        for member, expected in members.items():
            put(daemon, path, "--member", member)
            assert daemon.array("get", "@x").tolist() == expected
    assert 'several arrays: give --member one of "holes", "plain", "raw"' in refusal(daemon, path)


def test_workers_read_and_write_their_own_parts(fresh, tmp_path):
    fresh.configure(data_dirs=[str(tmp_path)]).start(3)
    matrix = sparse.random_array((40_000, 30), density=0.3, format="csr", rng=2)
    for values in matrix, matrix.toarray():
        anndata.AnnData(values).write_h5ad(tmp_path / "in.h5ad", compression="gzip")
        put(fresh, tmp_path / "in.h5ad", "--mode", "spmd")
        fresh.ctl("get", "@x", "-o", tmp_path / "out.h5ad", "--mode", "spmd")
        back = anndata.read_h5ad(tmp_path / "out.h5ad").X
        assert sparse.issparse(back) == sparse.issparse(values)
        assert abs(back - values).max() == 0
    fresh.put("@x", np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)))
    for mode in [], ["--mode", "spmd"]:
        assert "use .npy" in fresh.fails("get", "@x", "-o", tmp_path / "out.h5", *mode, status=2)


def test_distances_and_several_results_are_written(daemon, tmp_path):
    TABLE.to_csv(tmp_path / "in.csv")
    daemon.ctl("dist", tmp_path / "in.csv", "-o", tmp_path / "d.h5")
    with h5py.File(tmp_path / "d.h5") as file:
        np.testing.assert_allclose(file["X"], pdist(COUNTS))
    put(daemon, tmp_path / "d.h5")
    square = daemon.ctl("dist", "@x", "--method", "precomputed")
    assert square == daemon.ctl("dist", tmp_path / "in.csv")
    for name in "knn.npz", "knn.h5":
        daemon.ctl("knn", tmp_path / "in.csv", "-k", 2, "-o", tmp_path / name)
    with h5py.File(tmp_path / "knn.h5") as file:
        for name, expected in np.load(tmp_path / "knn.npz").items():
            np.testing.assert_array_equal(file[name], expected)


def test_nothing_outside_the_file_is_followed(daemon, tmp_path):
    other = str(write(tmp_path / "other.h5", data=np.arange(4)))
    links = {"link": h5py.ExternalLink(other, "/"), "soft": h5py.SoftLink("/link/data")}
    with h5py.File(path := write(tmp_path / "in.h5", **links), "a") as file:
        file.create_dataset("stored", (4,), "i8", external=[(other, 0, 32)])
        layout = h5py.VirtualLayout((4,), "i8")
        layout[:] = h5py.VirtualSource(other, "data", (4,))
        file.create_virtual_dataset("virtual", layout)
    causes = {"link/data": "external link", "soft": "external link"}
    for member, cause in (causes | {"stored": "external storage", "virtual": "virtual"}).items():
        assert cause in refusal(daemon, path, "--member", member)


def test_what_cannot_be_read_is_named(daemon, tmp_path):
    with h5py.File(path := write(tmp_path / "in.h5", text=CELLS, complex=[1j]), "a") as file:
        file.create_dataset("lzf", data=COUNTS, compression="lzf")
        file.create_dataset("huge", (10**9, 10**9), "f8", chunks=(10, 10))
        group = add_compressed(file, "short", sparse.csr_matrix(COUNTS))
        group.attrs.update({"encoding-type": "csr_matrix", "shape": (8, 5)})
    for member, cause in {
        "text": "not an array of real numbers",
        "complex": "not an array of real numbers",
        "lzf": 'with lzf, and pbd loads no HDF5 plugins: write it again with compression="gzip"',
        "huge": "past the memory budget",
        "short": '"indptr" has 8 numbers for 8 rows',
    }.items():
        assert cause in refusal(daemon, path, "--member", member)


def test_a_dataset_too_new_for_the_library_is_not_passed_over(daemon, tmp_path):
    with h5py.File(path := tmp_path / "in.h5", "w", libver="latest") as file:
        file.create_dataset("counts", data=COUNTS, compression="gzip")
        file["sizes"] = COUNTS.sum(1)
    assert 'several arrays: give --member one of "counts", "sizes"' in refusal(daemon, path)
    done = daemon.run("put", path, "@x", "--replace", "--scratch", "--member", "counts")
    assert done.returncode == 0 or '"counts" is damaged, or too new' in done.stderr


def test_a_damaged_file_is_an_error(daemon, tmp_path):
    with h5py.File(path := tmp_path / "in.h5", "w") as file:
        dataset = file.create_dataset("X", data=COUNTS, compression="gzip")
        chunk = dataset.id.get_chunk_info(0)
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    assert "damaged" in refusal(daemon, path)
    at = chunk.byte_offset + chunk.size - 1
    path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    assert f"damaged in the chunk at byte {chunk.byte_offset}" in refusal(daemon, path)


@pytest.mark.release_only
def test_a_format_that_is_not_read_is_named_with_a_way_in(daemon, tmp_path):
    TABLE.to_parquet(tmp_path / "parquet")
    TABLE.to_feather(tmp_path / "feather")
    (tmp_path / "pickle").write_bytes(pickle.dumps(COUNTS))
    script = 'x <- 1:3; saveRDS(x, "rds"); save(x, file = "rdata")'
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "xlsx", "w") as file:
        file.writestr("[Content_Types].xml", "")
    (tmp_path / "zarr").mkdir()
    (tmp_path / "zarr/zarr.json").touch()
    for name, words in {
        "parquet": "Parquet files are not read here: in Python, c.read",
        "feather": "Feather files are not read here: in Python, c.read",
        "pickle": "pickle files",
        "rds": ".rds files are not read here: in R, read it with readRDS",
        "rdata": "Matrix::writeMM",
        "xlsx": "Excel files",
        "zarr": "Zarr files",
    }.items():
        assert words in refusal(daemon, tmp_path / name)
