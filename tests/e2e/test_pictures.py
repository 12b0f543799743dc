"""Dendrograms, ordinations and ordered heat maps, against SciPy and scikit-learn."""

import re

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

import pbdclient
from harness import pictures
from harness.daemon import ROOT

NAMES = ["a<b&c", "größe", *(f"s{i}" for i in range(2, 23)), "Faecalibacterium prausnitzii A2-165"]


@pytest.fixture
def counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sites, random = np.arange(24) % 3, np.random.default_rng(0)
    values = random.gamma(2, 9, (3, 6))[sites] + random.gamma(2, 3, (24, 6))
    pd.DataFrame(values, NAMES, list("uvwxyz")).to_csv("counts.csv")
    samples = {"site": np.array(["gut", "skin", "mouth"])[sites], "ph": random.uniform(5, 8, 24)}
    pd.DataFrame(samples, NAMES).sample(frac=1, random_state=0).to_csv("samples.csv")
    return values


def draw(daemon, tmp_path, words):
    files = (
        str(tmp_path / word) if re.search(r"\.\w{3}", word) else word for word in words.split()
    )
    daemon.ctl(*files)


@pytest.mark.parametrize(
    ("extension", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_the_manual_s_pictures_come_in_each_format(daemon, tmp_path, counts, extension, start):
    commands = re.findall(r"`pbdctl (.* -o \w+)\.\w+`", (ROOT / "docs/pictures.md").read_text())
    assert len(commands) == 4
    for words in commands:
        draw(daemon, tmp_path, f"{words}.{extension}")
        assert (tmp_path / f"{words.split()[-1]}.{extension}").read_bytes().startswith(start)


def test_a_dendrogram_has_scipy_s_leaves_and_heights(daemon, tmp_path, counts):
    draw(daemon, tmp_path, "hclust counts.csv --linkage average -o tree.svg")
    tree = linkage(counts, "average")
    svg = (tmp_path / "tree.svg").read_text()
    rows = np.array(re.findall(r"translate\(\S+ (\S+)\)", svg)[-24:], float)
    assert pictures.texts("tree.svg")[-24:] == [NAMES[i] for i in leaves_list(tree)]
    assert (np.diff(rows) > 0).all()
    bars = np.array(pictures.lines("tree.svg", 2)[1 : 3 * 23 : 3])[::-1, 0, 0]
    assert np.corrcoef(bars, tree[:, 2])[0, 1] < -0.99999


@pytest.mark.release_only
def test_a_deep_tree_is_a_small_file(daemon, tmp_path):
    chain = daemon.file(np.arange(20_000.0) ** 2)
    daemon.ctl("hclust", chain, "--linkage=single", "-o", tmp_path / "tree.svg")
    assert (tmp_path / "tree.svg").stat().st_size < 2**21


@pytest.mark.parametrize(("verb", "prefix"), [("pca", "PC"), ("pcoa -k 3", "PCo")])
def test_a_scatter_keeps_distances_and_matches_colours(daemon, tmp_path, counts, verb, prefix):
    draw(daemon, tmp_path, f"{verb} counts.csv --colour samples.csv:site -o axes.svg")
    model = PCA(2).fit(counts)
    titles = {f"{prefix}{i + 1} ({s:.1%})" for i, s in enumerate(model.explained_variance_ratio_)}
    assert {*titles, "site", "gut", "mouth", "skin"} <= {*pictures.texts("axes.svg")}
    centres, colours = zip(*pictures.dots("axes.svg"), strict=True)
    drawn, true = (cdist(x, x) for x in (centres[:24], model.transform(counts)))
    np.testing.assert_allclose(drawn / drawn.max(), true / true.max(), atol=1e-3)
    gut, mouth, skin = colours[24:]
    assert colours[:24] == (gut, skin, mouth) * 8 and len({*colours}) == 3


@pytest.mark.parametrize("given", ["counts.csv", "square.csv --method precomputed", "@pairs"])
def test_a_heat_map_takes_the_order_of_the_tree(daemon, tmp_path, counts, given):
    pd.DataFrame(cdist(counts, counts), NAMES, NAMES).to_csv("square.csv")
    draw(daemon, tmp_path, "dist counts.csv -o @pairs")
    for name in "map.png", "map.svg":
        draw(daemon, tmp_path, f"dist {given} --linkage ward -o {name}")
    daemon.ctl("rm", "@pairs")
    order = leaves_list(linkage(counts, "ward"))
    expected = cdist(counts[order], counts[order])
    shades = pictures.shades("map.png", (24, 24), pictures.AFTER_TREE)
    np.testing.assert_allclose(shades, 252 * expected / expected.max(), atol=0.501)
    assert pictures.texts("map.svg")[-48:] == 2 * [NAMES[i] for i in order]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("counts.csv counts.csv --linkage ward", "one input"),
        ("counts.csv --linkage ward --method dot", "use cosine"),
        ("absent.csv --linkage wart", "ward"),
        ("counts.csv --colour samples.csv:site", "add --linkage"),
    ],
)
def test_a_heat_map_that_cannot_be_ordered_is_refused(daemon, tmp_path, words, said):
    assert said in daemon.fails("dist", *words.split(), "-o", tmp_path / "map.png", status=2)


@pytest.mark.parametrize("cells", [["gut", "skin"], [0.5, 7.25], [3, 4]])
def test_a_point_whose_cell_is_missing_is_grey_and_lies_beneath(daemon, tmp_path, counts, cells):
    column = pd.DataFrame({"x": ["", "NA", *cells] * 6}, pd.Index(NAMES, name="#SampleID"))
    column.to_csv("qiime.tsv", sep="\t")
    draw(daemon, tmp_path, "pca counts.csv --colour qiime.tsv:x -o axes.svg")
    colours = [colour for _, colour in pictures.dots("axes.svg")]
    assert pictures.texts("axes.svg")[-1] == "missing"
    assert colours[:12] == [colours[-1]] * 12
    assert colours[12:24] == colours[12:14] * 6 and len({*colours[:24]}) == 3


@pytest.fixture
def obs(counts):
    """Those of cells.h5ad, whose rows are in another order than the points."""
    columns = {
        "type": pd.Categorical(["T", "B", None, "größe"] * 6, ["T", "unused", "größe", "B"]),
        "batch": pd.Categorical([30, 10, 20] * 8),
        "leiden": pd.Categorical([str(i) for i in range(24)]),
        "depth": np.r_[np.nan, np.linspace(0.5, 9, 23)],
        "doublet": [True, False] * 12,
    }
    table = pd.DataFrame(columns, NAMES)[::-1]
    anndata.AnnData(counts[::-1], table).write_h5ad("cells.h5ad")
    return table


@pytest.mark.parametrize("column", ["type", "batch", "depth", "doublet"])
def test_a_column_of_obs_colours_as_its_csv_does(daemon, tmp_path, obs, column):
    obs.assign(doublet=np.where(obs["doublet"], "TRUE", "FALSE")).to_csv("obs.csv")
    for table, picture in ("cells.h5ad", "found.svg"), ("obs.csv", "expected.svg"):
        draw(daemon, tmp_path, f"pca counts.csv --colour {table}:{column} -o {picture}")
    found, expected = ((tmp_path / name).read_text() for name in ("found.svg", "expected.svg"))
    assert found == expected


def test_categories_are_groups_whatever_their_names_and_layout(daemon, tmp_path, obs):
    with h5py.File("cells.h5ad", "a") as file:
        for column in "type", "batch":
            file[f"obs/old_{column}"] = file[f"obs/{column}/codes"]
            file[f"obs/__categories/old_{column}"] = file[f"obs/{column}/categories"]
    legends = {
        "obs/leiden": ["19", "4 other groups"],
        "old_type": ["B", "T", "größe", "missing"],
        "old_batch": ["10", "20", "30"],
    }
    for column, legend in legends.items():
        draw(daemon, tmp_path, f"pca cells.h5ad --colour cells.h5ad:{column} -o axes.svg")
        assert pictures.texts("axes.svg")[-len(legend) :] == legend


def test_a_column_of_obs_gives_groups_unless_it_is_absent_or_has_gaps(daemon, tmp_path, obs):
    obs.to_csv("obs.csv")
    words = "silhouette", tmp_path / "cells.h5ad", "--groups"
    found = daemon.ctl(*words, tmp_path / "cells.h5ad:doublet")
    assert found == daemon.ctl(*words, tmp_path / "obs.csv:doublet")
    assert daemon.ctl(*words, tmp_path / "cells.h5ad:batch")
    assert "row 2 (counting from 1) is missing" in daemon.fails(
        *words, tmp_path / "cells.h5ad:type"
    )
    said = daemon.fails(*words, tmp_path / "cells.h5ad:typo")
    assert 'obs has no column "typo"' in said and "--member" not in said


def test_a_wrong_extension_is_told_what_draws(daemon, client, tmp_path):
    for verb in "dist", "hclust", "pca", "pcoa -k 2":
        said = daemon.fails(*verb.split(), "@x", "-o", tmp_path / "x.jpg", status=2)
        assert said.strip().endswith("or for a picture .png, .svg, .pdf")
    said = daemon.fails("kmeans", "@x", "-k", "2", "-o", tmp_path / "k.png", status=2)
    assert "hclust, pca, pcoa and predict draw" in said
    with pytest.raises(pbdclient.Error, match="pbdctl hclust X -o"):
        client.save(client.hclust(np.eye(3)), tmp_path / "t.png")


def test_only_the_largest_groups_have_colours(daemon, tmp_path, counts):
    groups = [f"g{i}" for i in [*range(23), 22]]
    pd.DataFrame({"group": groups}, NAMES).to_csv("groups.csv")
    draw(daemon, tmp_path, "hclust counts.csv --colour groups.csv:group -o tree.svg")
    assert pictures.texts("tree.svg")[-45:-24] == [*groups[:19], "g22", "3 other groups"]


@pytest.mark.parametrize("factor", [1e-9, 0.01, 1, 3e4, 1e12])
def test_ticks_are_round_and_stand_at_their_values(daemon, tmp_path, factor):
    points = np.array([[-4.0, 0], [4, 0], [0, 1], [0, -1]]) * factor
    daemon.ctl("pca", daemon.file(points), "-o", path := tmp_path / "axes.svg")
    svg = path.read_text().replace("\N{MINUS SIGN}", "-")
    ticks = re.findall(r"translate\((\S+) \S+\)'.*'middle'.*>([\d.e-]+)<", svg)
    places, values = np.array(ticks, float).T
    assert all(re.match(r"[125]\.000000e", f"{step:e}") for step in np.diff(values))
    ends = sorted(centre[0] for centre, _ in pictures.dots(path)[:2])
    drawn = np.polyval(np.polyfit(places, values, 1), ends)
    np.testing.assert_allclose(drawn, points[:2, 0], rtol=1e-3)


def test_points_without_a_row_are_told_of_and_some_must_have_one(daemon, tmp_path, counts):
    table = tmp_path / "few.csv"
    words = ["pca", tmp_path / "counts.csv", "--colour", f"{table}:site"]
    table.write_text("id,site\ns2,gut\ns3,gut\n")
    assert "goes with a picture" in daemon.fails(*words, status=2)
    words += ["-o", tmp_path / "axes.svg"]
    assert 'no row for 22 of 24 points, such as "a<b&c"' in daemon.run(*words).stderr
    assert pictures.texts("axes.svg")[-2:] == ["gut", "missing"]
    table.write_text("id,site\nt2,gut\nt3,gut\n")
    assert "a<b&c" in daemon.fails(*words)


def test_labels_may_repeat_only_in_the_order_of_the_points(daemon, tmp_path, counts):
    labels, groups = ["a", "b"] * 12, np.arange(24) % 3
    pd.DataFrame(counts, labels, list("uvwxyz")).to_csv("counts.csv")
    pd.DataFrame({"x": groups}, labels).to_csv("groups.csv")
    draw(daemon, tmp_path, "pca counts.csv --colour groups.csv:x -o axes.svg")
    colours = [colour for _, colour in pictures.dots("axes.svg")]
    assert colours == colours[:3] * 9 and len({*colours}) == 3
    pd.DataFrame({"x": groups}, labels)[::-1].to_csv("groups.csv")
    words = ["pca", tmp_path / "counts.csv", "-o", tmp_path / "axes.svg", "--colour"]
    assert 'several rows with the label "b"' in daemon.fails(*words, tmp_path / "groups.csv")
    assert "pbdctl get @groups" in daemon.fails(*words, "@groups", status=2)


def test_numbers_with_decimal_commas_lie_on_a_scale(daemon, tmp_path, counts):
    pd.read_csv("samples.csv", index_col=0).to_csv("commas.csv", sep=";", decimal=",")
    for name in "samples", "commas":
        draw(daemon, tmp_path, f"pca counts.csv --colour {name}.csv:ph -o {name}.svg")
    assert (tmp_path / "commas.svg").read_text() == (tmp_path / "samples.svg").read_text()


def test_a_machine_without_fonts_is_told_so(daemon, tmp_path, counts, monkeypatch):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    monkeypatch.setitem(daemon.env, "FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    assert "no font" in daemon.fails("pca", tmp_path / "counts.csv", "-o", tmp_path / "axes.png")
