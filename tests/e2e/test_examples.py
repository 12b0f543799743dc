"""Each example of docs/examples.md, run from the page on small inputs."""

import inspect
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from manual_results import apart, assert_table, square, table
from scipy.spatial.distance import cdist

from harness import manual, pictures

INTERPRETERS = {"sh": ["sh", "-ec"], "r": ["Rscript", "-e"], "python": [sys.executable, "-c"]}
BLOCKS = [*manual.blocks("docs/examples.md")]


@pytest.fixture
def run(daemon, tmp_path, monkeypatch):
    """Runs the code of the section whose example reads this file, in the current folder."""
    monkeypatch.chdir(tmp_path)

    def run_section(file):
        (heading,) = {block.heading for block in BLOCKS if file in block.code}
        for _, language, code in (block for block in BLOCKS if block.heading == heading):
            command = [*INTERPRETERS[language], code]
            done = subprocess.run(command, env=daemon.env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr

    before = daemon.json("ls")
    yield run_section
    for name in {d["name"] for d in daemon.json("ls")} - {d["name"] for d in before}:
        daemon.ctl("rm", f"@{name}")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_each_command_writes_a_result_that_a_test_here_reads():
    """A command without an output file only prepares a dataset for a later one."""
    source = inspect.getsource(sys.modules[__name__])
    for block in (block for block in BLOCKS if block.language == "sh"):
        assert re.search(r"-o [^@]\S*\n$", block.code)
        for output in re.findall(r"-o (\S+)", block.code):
            assert f'"{output}"' in source


def test_samples_cluster_by_their_expression_and_keep_their_names(run, random):
    levels = random.gamma(2, 50, (200, 2)).repeat(3, axis=1)
    samples = ["wild 1", "wild 2", "wild 3", "mutant 1", "mutant 2", "mutant 3"]
    genes = [f"gene{i}" for i in range(200)]
    pd.DataFrame(random.poisson(levels), genes, samples).to_csv("expression.csv")
    run("expression.csv")
    expected = square(table("expression.csv").T, "correlation")
    shades = pictures.shades("samples.png", (6, 6))
    np.testing.assert_allclose(shades, 252 * expected / expected.max(axis=None), atol=0.501)
    groups = pd.read_csv("groups.csv", header=None, index_col=0)[1]
    assert groups.to_dict() == dict(zip(samples, [1, 1, 1, 2, 2, 2], strict=True))


def test_embeddings_fall_into_their_clusters_even_where_they_repeat(run, random):
    points = np.eye(3, 16).repeat(30, axis=0)
    points[30:] += random.normal(0, 0.02, (60, 16))
    np.save("embeddings.npy", points.astype("f4"))
    run("embeddings.npy")
    distances, found = apart(cdist(points, points, "cosine")), np.load("neighbours.npz")
    assert found["distances"].dtype == "f4"
    # In float32, neighbours that are almost equally near may change places.
    for each in found["distances"], np.take_along_axis(distances, found["indices"], axis=1):
        np.testing.assert_allclose(each, np.sort(distances)[:, :15], atol=1e-6)
    np.testing.assert_array_equal(np.load("clusters.npy"), np.arange(3).repeat(30))


def test_an_otu_table_gives_a_labelled_square_of_bray_curtis(run, random, tmp_path, daemon):
    counts = pd.DataFrame(random.poisson(3, (20, 5)), np.arange(20) * 917 + 40, list("abcde"))
    text = counts.to_csv(sep="\t", index_label="#OTU ID")
    (tmp_path / "otu-table.tsv").write_text("# Constructed from biom file\n" + text)
    run("otu-table.tsv")
    np.testing.assert_allclose(daemon.array("get", "@shares"), counts / counts.sum())
    assert_table(table("braycurtis.tsv"), square((counts / counts.sum()).T, "braycurtis"))
    assert list(pd.read_csv("axes.csv", index_col=0).index) == list("abcde")


def test_adam_steps_at_the_summed_keys_of_a_gradient(run, tmp_path):
    header = "%%MatrixMarket matrix coordinate real general\n1000000000000 1 3\n"
    (tmp_path / "gradient.mtx").write_text(header + "7 1 2\n900000000001 1 1\n7 1 -5\n")
    (tmp_path / "keys.txt").write_text("7\n8\n900000000001\n")
    run("gradient.mtx")
    np.testing.assert_allclose(np.loadtxt("weights.csv"), [0.1, 0, -0.1], rtol=1e-6)


def test_a_stack_of_16_bit_images_gives_the_median_of_each_pixel(run, random):
    stack = random.integers(0, 2**16, (8, 30, 40), "u2")
    np.save("stack.npy", stack)
    run("stack.npy")
    np.testing.assert_array_equal(np.load("background.npy"), np.median(stack, axis=0))
