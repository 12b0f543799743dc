"""Files of distances: what dist writes, triangles, pairs and PHYLIP."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import distance

GIVEN = "--method=precomputed"
FORMS = [
    ["--form=square"],
    ["--form=lower"],
    ["--diag"],
    ["--upper"],
    ["--diag", "--upper"],
    ["--form=triples"],
    ["--form=condensed"],
]
NAMES = ["b", "7", 'a, "c"', "=x", "two words", "NA", "é;1"]
ABCD = pd.DataFrame(distance.squareform([1, 2, 3, 4.5, 5, 6]), list("abcd"), list("abcd"))


def read_back(daemon, path, *options):
    """The labels as pbd writes them, and the square."""
    text = daemon.ctl("dist", path, GIVEN, *options)
    if not text.startswith(","):
        return None, np.loadtxt(io.StringIO(text), delimiter=",", ndmin=2)
    frame = pd.read_csv(
        io.StringIO(text), index_col=0, keep_default_na=False, float_precision="round_trip"
    )
    return [name.removeprefix("'") for name in frame.columns], frame.to_numpy()


@pytest.mark.parametrize("count", [2, 3, 4, 7, 150])
@pytest.mark.parametrize("labelled", [False, True])
def test_every_form_that_dist_writes_reads_back(daemon, client, tmp_path, count, labelled):
    points = np.random.default_rng(count).integers(0, 1000, (count, 2)) / 8
    names = (NAMES + [f"p{i}" for i in range(count)])[:count] if labelled else None
    client.put(pd.DataFrame(points, names) if labelled else points, "points", replace=True)
    for index, form in enumerate(FORMS):
        path = tmp_path / ["d.csv", "d.tsv"][(index + count) % 2]
        daemon.ctl("dist", "@points", *form, "-o", path)
        labels, square = read_back(daemon, path)
        assert labels == (None if form == FORMS[-1] else names), form
        np.testing.assert_array_equal(square, distance.cdist(points, points), err_msg=str(form))


@pytest.mark.parametrize("count", [2, 3, 900])
@pytest.mark.parametrize("order", "CF")
def test_triples_read_back_from_npy_and_from_the_workers(any_workers, tmp_path, count, order):
    points = np.random.default_rng(0).random((count, 2))
    path = tmp_path / "d.npy"
    any_workers.ctl(
        "dist", any_workers.put("@p", points), "--form=triples", "-o@t", "--replace", "--scratch"
    )
    np.save(path, np.asarray(any_workers.array("get", "@t"), order=order))
    for triples in path, "@t":
        found = any_workers.array("dist", triples, GIVEN)
        np.testing.assert_array_equal(found, distance.pdist(points))


@pytest.mark.parametrize("form", ["square", "condensed", "triples"])
def test_hdf5_keeps_the_labels_of_each_form_and_put_keeps_distances(daemon, tmp_path, form):
    (tmp_path / "x.csv").write_text(",x\na,0\nb,1\nc,5\nd,11\n")
    daemon.ctl("dist", tmp_path / "x.csv", "--form", form, "-o", tmp_path / "d.h5")
    daemon.ctl("put", tmp_path / "d.h5", "@kept", GIVEN, "--replace", "--scratch")
    assert daemon.ctl("hclust", "@kept", "--height=5") == "a,1\nb,1\nc,1\nd,2\n"


TABLES = {
    "ragged": "a\nb\t1\nc\t2\t4.5\nd\t3\t5\t6\n",
    "with a diagonal": "a 0\nb 1 0\nc 2 4.5 0\nd 3 5 6 0\n",
    "printed by R": "    a   b   c\nb 1.0        \nc 2.0 4.5    \nd 3.0 5.0 6.0\n",
    "a spreadsheet's": "\ufeffsite;a;b;c;d\r\na;0;;;\r\nb;1;0;;\r\nc;2;4,5;0;\r\nd;3;5;6;0\r\n",
    "an empty diagonal": ",a,b,c,d\na,,,,\nb,1,,,\nc,2,4.5,,\nd,3,5,6,\n",
    "upper": ",a,b,c,d\na,0,1,2,3\nb,,0,4.5,5\nc,,,0,6\nd,,,,0\n",
    "only a header": "# made today\na,b,c,d\n0,,,\n1,0,,\n2,4.5,0,\n3,5,6,0\n",
    "pairs": "a b 1\na c 2\na d 3\nd b 5\nb c 4.5\nc d 6\n",
    "pairs both ways": ABCD.stack().rename_axis(["from", "to"]).rename("km").to_csv(),
    "pairs under no names": ABCD.stack().to_csv(),
    "pairs whose values have no name": ABCD.stack().reset_index().to_csv(index=False),
    "pairs under no header": ABCD.stack().to_csv(header=False),
}
PHYLIP = {
    "square": "  4\na 0 1 2 3\nb 1 0 4.5 5\nc 2 4.5 0 6\nd 3 5 6 0\n",
    "lower": "4\r\na\r\nb\t1\r\nc\t2\t4.5\r\nd\t3\t5\t6\r\n",
    "with a diagonal": "4\na 0\nb 1 0\nc 2 4.5 0\nd 3 5 6 0\n",
    "run on": "4\na 0 1\n 2 3\nb 1 0\n 4.5 5\nc 2 4.5\n 0 6\nd 3 5\n 6 0\n\n",
}


@pytest.mark.parametrize("text", [*TABLES.values(), *PHYLIP.values()], ids=[*TABLES, *PHYLIP])
def test_other_programs_forms_give_the_same_distances(daemon, tmp_path, text):
    (tmp_path / "d").write_bytes(text.encode())
    labels, square = read_back(daemon, tmp_path / "d")
    assert labels == list("abcd")
    np.testing.assert_array_equal(square, ABCD)


@pytest.mark.parametrize("diagonal", [0, -1])
def test_an_upper_triangle_may_have_numbers_for_names(daemon, tmp_path, diagonal):
    pd.DataFrame(ABCD.to_numpy()).where(np.tri(4, k=diagonal).T > 0).to_csv(tmp_path / "d")
    labels, square = read_back(daemon, tmp_path / "d")
    assert labels == list("0123")
    np.testing.assert_array_equal(square, ABCD)


def test_a_first_pair_at_no_distance_is_no_header(daemon, tmp_path):
    (tmp_path / "d").write_text("a,b,0\na,c,2\nb,c,2\n")
    labels, square = read_back(daemon, tmp_path / "d")
    assert labels == list("abc")
    np.testing.assert_array_equal(distance.squareform(square), [0, 2, 2])


def test_phylip_is_known_for_distances_and_its_names_may_have_blanks(daemon, tmp_path):
    count = 1000
    condensed = np.random.default_rng(1).random(count * (count - 1) // 2)
    names = ["Sample 1", "Chimpanzee"] + [f"s{i}" for i in range(2, count)]
    rows = zip(names, distance.squareform(condensed), strict=True)
    path = tmp_path / "infile"
    lines = [f"{name:10}" + " ".join(map(str, row.tolist())) for name, row in rows]
    path.write_text("\n".join([str(count), *lines]))
    tree = daemon.array("hclust", path, "--linkage=single")
    np.testing.assert_array_equal(tree[:, 2], hierarchy.single(condensed)[:, 2])
    assert daemon.ctl("hclust", path, "-k1").startswith("Sample 1,1\nChimpanzee,1\n")


def test_what_r_prints_and_writes_is_read(daemon, tmp_path):
    script = """d <- dist(c(0, 1, 5, 11)); sink("printed"); print(d); sink()
        write.table(as.matrix(d), "square")"""
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    for name in "printed", "square":
        labels, square = read_back(daemon, tmp_path / name)
        assert labels == list("1234")
        np.testing.assert_array_equal(distance.squareform(square), [1, 5, 11, 4, 10, 6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\na 0 1 2\nb 1 0 3\nc 2 4 0\n", "line 4: distance 2 of point 3: the distances are not"),
        ("3\na\nb 1\nc 2\n", "point 3 needs 2 distances, and has 1"),
        ("4\na\nb 1\nc 2 3\n", "it ends after 3 of its 4 points"),
        ("2\na\nb 1\nc 2 3\n", "line 4: more follows its 2 points"),
        ("9000000000000\na\nb 1\n", "too short for the distances of 9000000000000 points"),
        (",a,b,c\na,,1,2\nb,1,,3\nc,2,4,\n", "line 4: cell 3: the distances are not symmetric"),
        (",a,b,c\na,1,,\nb,.5,1,\nc,.2,.4,1\n", "the distance of a point to itself is 1"),
        (",a,b,c\na,0,,\nc,1,0,\nb,2,4,0\n", 'line 3: the row "c" is in the place of the column'),
        ("a 1\nb 2 3\nc 4 5 6\n", "its diagonal is not 0"),
        ("a b 1\na c 2\na d 3\nb c 1\nb d 1\n", 'no row gives the distance between "c" and "d"'),
        (",from,to,km\n1,b,c,3\n2,a,b,1\n3,a,c,2\n", "needs just three columns"),
        ("a b 1\na c 2\nb c 3\nb a 2\n", "line 4: the distances are not symmetric"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,4,0\n", "the distances are not symmetric"),
    ],
)
def test_what_is_no_matrix_of_distances_is_refused_with_its_place(daemon, tmp_path, text, message):
    (tmp_path / "d.txt").write_text(text)
    assert message in daemon.fails("hclust", tmp_path / "d.txt", GIVEN)


def test_a_count_above_a_table_can_be_skipped(daemon, tmp_path):
    (tmp_path / "x.txt").write_text(PHYLIP["square"])
    np.testing.assert_array_equal(
        daemon.array("eval", "x", f"--arg=x={tmp_path}/x.txt", "--skip=1"), ABCD
    )
    assert "unknown extension" in daemon.fails("dist", "@x", "-o", tmp_path / "d.phy", status=2)
