"""The rows of f32 that FAISS's users hold."""

import gzip

import numpy as np
import pytest
from scipy.spatial import distance


def fvecs(rows):
    lengths = np.full((len(rows), 1), rows.shape[1], "i4")
    return np.hstack([lengths, rows.view("i4")]).tobytes()


def rows_of(shape):
    return np.random.default_rng(0).random(shape, "f4")


@pytest.mark.parametrize("shape", [(1, 1), (40_000, 1), (3, 50_001), (70_001, 128)], ids=str)
def test_rows_come_back_the_same_from_either_order(daemon, tmp_path, shape):
    rows, out = rows_of(shape), tmp_path / "out.fvecs"
    (tmp_path / "in.fvecs").write_bytes(fvecs(rows))
    daemon.ctl("put", tmp_path / "in.fvecs", "@rows", "--replace", "--scratch")
    np.testing.assert_array_equal(daemon.array("get", "@rows"), rows, strict=True)
    daemon.ctl("get", daemon.put("@rows", np.asfortranarray(rows)), "-o", out)
    assert out.read_bytes() == fvecs(rows)


def test_it_serves_the_verbs_spmd_mode_and_help(fresh, tmp_path):
    (tmp_path / "pbd.json").write_text(f'{{"data_dirs": ["{tmp_path}"]}}')
    fresh.start(2, "--config", tmp_path / "pbd.json")
    rows, path, out = rows_of((301, 257)), tmp_path / "in.fvecs.gz", tmp_path / "out.fvecs"
    path.write_bytes(gzip.compress(fvecs(rows), 1))
    expected = distance.pdist(rows.astype("f8"))
    np.testing.assert_allclose(fresh.array("dist", path, "--type=f64"), expected, rtol=1e-12)
    fresh.ctl("apply", path, "--margin=1", "--fun=rev", "--mode=spmd", "-o", out)
    assert out.read_bytes() == fvecs(rows[:, ::-1].copy())
    assert ".fvecs" in fresh.ctl("--help")


def test_what_is_not_whole_rows_of_f32_is_refused(daemon, tmp_path):
    path, whole = tmp_path / "in.fvecs", fvecs(rows_of((2, 3)))
    path.write_bytes(whole[:-4])
    assert "cut short" in daemon.fails("dist", path)
    path.write_bytes(whole + fvecs(rows_of((2, 1))))
    assert "row 2 (from 0) has 1 numbers, and the first has 3" in daemon.fails("dist", path)
    doubles = daemon.put("@rows", np.eye(2))
    assert "2 x 2 of f64" in daemon.fails("get", doubles, "-o", path, status=2)
