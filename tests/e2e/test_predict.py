"""Predictions from model files, against times worked out by hand and the definition in Python."""

import csv
import io
import json
import re

import numpy as np
import pytest

from harness import pictures

EVEN = {"model": "hockney", "ranks": 8, "latency": 1e-5, "per_byte": 1e-8}
OPERATIONS = ["bcast", "reduce", "scatter", "gather", "scatterv", "gatherv"]
TREES = ["binomial", "flat", "chain", "sorted", "traff", "bfs", "dfs", "sites"]


@pytest.fixture
def model(tmp_path):
    def written(fields):
        path = tmp_path / "model.json"
        is_text = isinstance(fields, str)
        path.write_text(fields if is_text else json.dumps(fields, default=np.ndarray.tolist))
        return f"--model={path}"

    return written


def listed(numbers):
    return ",".join(map(str, numbers))


@pytest.mark.parametrize(
    ("ranks", "first_link", "microseconds"),
    [
        (4, 1e-5, [40, 60, 50, 70, 130, 160]),
        (8, 1e-5, [60, 120, 100, 170, 520, 700]),
        (8, 1e-4, [150, 210, 190, 260, 520, 790]),
    ],
)
def test_binomial_times_are_those_worked_out_by_hand(
    daemon, model, ranks, first_link, microseconds
):
    latency = np.full((ranks, ranks), 1e-5)
    latency[0, 1] = latency[1, 0] = first_link
    file = model(EVEN | {"ranks": ranks, "latency": latency})
    counts = listed(1000 * (rank + 1) for rank in range(ranks))
    sizes = [
        ("bcast", "--bytes=1000"),
        ("scatter", "--bytes=1000"),
        ("scatterv", "--counts", counts),
    ]
    seconds = [
        daemon.json("predict", *size, file, "--order", order)["seconds"]
        for size in sizes
        for order in ["l2r", "r2l"]
    ]
    assert seconds == pytest.approx(np.array(microseconds) * 1e-6, rel=1e-14)


def random_model(kind, ranks, random):
    """A model's fields, and its p2p(i, j, m) with the shares of the sender and the receiver."""
    a, b = random.uniform(1e-5, 1e-4, (ranks, ranks)), random.uniform(1e-9, 1e-8, (ranks, ranks))
    c, t = random.uniform(1e-6, 1e-5, ranks), random.uniform(1e-10, 1e-9, ranks)
    sizes = [0, 700, 3000, 100_000]
    table = random.uniform(1e-6, 1e-4, (4, ranks, ranks)).cumsum(axis=0)

    def p2p(i, j, m):
        curve = np.interp(m, sizes, table[:, i, j])
        sender, receiver = c[i] + m * t[i], c[j] + m * t[j]
        return {
            "hockney": (a[i, j] + b[i, j] * m, b[i, j] * m, b[i, j] * m),
            "linear": (curve, curve - table[0, i, j], curve - table[0, i, j]),
            "plogp": (a[i, j] + curve, max(curve, 1e-5), curve),
            "lmo": (sender + a[i, j] + b[i, j] * m + receiver, sender, receiver),
        }[kind]

    fields = {
        "hockney": {"latency": a, "per_byte": b},
        "linear": {"sizes": sizes, "seconds": table},
        "plogp": {"sizes": sizes, "latency": a, "gap": table, "send_overhead": 1e-5},
        "lmo": {"latency": a, "per_byte": b, "node_latency": c, "node_per_byte": t},
    }
    return {"model": kind, "ranks": ranks, **fields[kind]}, p2p


def by_definition(node, parents, p2p, operation, counts, order, sends):
    """The time of a node, and the bytes between it and its parent."""
    children = [rank for rank, parent in enumerate(parents) if parent == node]
    time, total = 0, counts[node]
    for child in children if order == "l2r" else reversed(children):
        rest, size = by_definition(child, parents, p2p, operation, counts, order, sends)
        if operation in ("reduce", "gather", "gatherv"):
            whole, _, share = p2p(child, node, size)
        else:
            whole, share, _ = p2p(node, child, size)
        time = whole + max(time, rest) if sends == "blocking" else max(share + time, whole + rest)
        total += size
    return time, counts[node] if operation in ("bcast", "reduce") else total


@pytest.mark.parametrize("kind", ["hockney", "linear", "plogp", "lmo"])
def test_a_given_tree_takes_the_time_of_the_definition(daemon, model, kind):
    random = np.random.default_rng(len(kind))
    fields, p2p = random_model(kind, 11, random)
    file = model(fields)
    for operation in OPERATIONS:
        for sends in ["blocking", "overlapped"]:
            ranks, parents = random.permutation(11), np.full(11, -1)
            parents[ranks[1:]] = [ranks[random.integers(place)] for place in range(1, 11)]
            order, irregular = random.choice(["l2r", "r2l"]), operation.endswith("v")
            counts = random.integers(5000, size=11) if irregular else [1234] * 11
            size = f"--counts={listed(counts)}" if irregular else "--bytes=1234"
            words = [size, file, "--parents", listed(parents), "--order", order, "--sends", sends]
            got = daemon.json("predict", operation, *words)
            expected, _ = by_definition(ranks[0], parents, p2p, operation, counts, order, sends)
            assert got["seconds"] == pytest.approx(expected, rel=1e-12)
            assert (got["tree"], got["root"]) == ("given", ranks[0])


def test_a_sweep_has_each_case_in_its_place_on_any_number_of_workers(any_workers, model):
    file = model(random_model("hockney", 7, np.random.default_rng(1))[0])
    words = ["predict", "scatter", file]
    sweep = any_workers.json(*words, "--bytes=1K..5K,0", "--root=all", "--tree=all")
    keys = [(b, r, t) for b in [1024, 2048, 4096, 5120, 0] for r in range(7) for t in TREES]
    assert [(case["bytes"], case["root"], case["tree"]) for case in sweep] == keys
    for case in sweep[::37]:
        alone = [f"--{key}={case[key]}" for key in ["bytes", "root", "tree"]]
        assert any_workers.json(*words, *alone) == case
    best = any_workers.json(*words, "--bytes=1K", "--tree=best")
    assert best == min(sweep[: len(TREES)], key=lambda case: case["seconds"])
    beside = any_workers.json(*words, "--bytes=1K", f"--tree={best['tree']},best")
    assert beside == [best, best | {"tree": "best"}]


def test_a_large_sweep_comes_back_whole(daemon, model):
    file = model(EVEN | {"ranks": 300})
    text = daemon.ctl("predict", "bcast", file, "--bytes=1..1G", "--root=all", "--tree=flat,chain")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == 31 * 300 * 2
    expected = [299 * (1e-5 + 1e-8 * int(row["bytes"])) for row in rows]
    assert np.allclose([float(row["seconds"]) for row in rows], expected, rtol=1e-12, atol=0)


def test_a_model_may_have_far_more_ranks_than_the_daemon(daemon, model):
    words = ["predict", "bcast", "--bytes=1000", model(EVEN | {"ranks": 2**17})]
    assert daemon.json(*words)["seconds"] == pytest.approx(17 * 2e-5)
    assert daemon.json(*words, "--tree=best")["seconds"] == pytest.approx(17 * 2e-5)
    parents = daemon.file(np.arange(2**17) - 1)
    assert daemon.json(*words, "--parents", parents)["seconds"] == pytest.approx((2**17 - 1) * 2e-5)
    assert daemon.ctl(*words, "--dot").count("->") == 2**17 - 1


def test_a_time_that_overflows_is_an_error(daemon, model):
    assert "overflows" in daemon.fails(
        "predict", "bcast", "--bytes=1", model(EVEN | {"latency": 1e308})
    )


def test_a_run_that_would_take_too_long_is_not_measured(daemon, model):
    slow = model(EVEN | {"ranks": 2, "latency": 60})
    assert "60 s are predicted" in daemon.fails("predict", "bcast", "--bytes=1", slow, "--measure")


def test_a_drawing_has_bytes_times_and_the_critical_path(daemon, model):
    drawing = daemon.ctl("predict", "gather", "--bytes=1000", model(EVEN), "--order=r2l", "--dot")
    edges = {(int(a), int(b)): rest for a, b, rest in re.findall(r"(\d) -> (\d) (.*)", drawing)}
    assert list(edges) == [(0, 1), (0, 2), (2, 3), (0, 4), (4, 5), (4, 6), (6, 7)]
    assert [edge for edge, rest in edges.items() if "red" in rest] == [(0, 4), (4, 6), (6, 7)]
    assert r"3.9 KiB\n70 µs to 120 µs" in edges[0, 4]
    assert "170 µs" in drawing.splitlines()[1]


def test_a_plot_has_a_rising_line_for_each_tree(daemon, model, tmp_path):
    words = ["--bytes=1M,1K..16K", "--tree=flat,best", "-o", tmp_path / "plot.svg"]
    daemon.ctl("predict", "bcast", model(EVEN), *words)
    texts = pictures.texts(tmp_path / "plot.svg")
    assert {"flat", "best", "1 MiB", "Time", "bcast on 8 ranks, hockney model"} <= {*texts}
    flat, best = pictures.lines(tmp_path / "plot.svg", 6)
    assert (np.diff(flat, axis=0) * [1, -1] > 0).all()
    assert (flat[:, 1] < best[:, 1]).all()
    assert "at most 20 lines" in daemon.fails(
        "predict", "bcast", model(EVEN), "--bytes=1", "--tree=all", "--root=all", *words[2:]
    )


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (EVEN | {"latency": [[1e-5] * 7] * 8}, '"latency": must be one number, or a 8 x 8 matrix'),
        (EVEN | {"latency": [[1, 2], [3]]}, '"latency" must be a number, or lists'),
        (EVEN | {"latency": "slow"}, '"latency" must be a number'),
        (EVEN | {"latency": [[[[1]]]]}, '"latency" must be a number'),
        (EVEN | {"latency": []}, '"latency": must be one number'),
        (EVEN | {"per_byte": -1}, '"per_byte": number 1 is -1'),
        (EVEN | {"per_byte": float("nan")}, 'field "per_byte"'),
        (json.dumps(EVEN).replace("1e-08", "1e999"), '"per_byte": number 1 is inf'),
        (json.dumps(EVEN).replace("}", ', "latency": 1}'), '"latency" is given twice'),
        (json.dumps(EVEN) + "\nmore", "line 2 is not valid JSON"),
        (EVEN | {"latancy": 1}, 'no field "latancy": did you mean "latency"?'),
        (EVEN | {"model": "logp"}, '"model" must be hockney, linear, plogp or lmo'),
        (EVEN | {"model": "lmo"}, 'lacks the field "node_latency"'),
        (EVEN | {"ranks": 2.5}, '"ranks" must be a whole number'),
        (EVEN | {"ranks": 1e30}, '"ranks" must be from 1 to'),
        (EVEN | {"sites": [0.5] * 8}, '"sites": must be whole numbers'),
        ({"model": "linear", "ranks": 2, "sizes": [5, 5], "seconds": 1}, '"sizes": must rise'),
        ({"model": "linear", "ranks": 2, "sizes": [1, 5], "seconds": [1]}, 'of the 2 "sizes"'),
        ("[]", "a JSON object"),
        ("", "line 1 is not valid JSON"),
    ],
)
def test_a_bad_model_is_refused_with_its_file_and_field(daemon, model, fields, said):
    message = daemon.fails("predict", "bcast", "--bytes=1", model(fields))
    assert "model.json: " in message
    assert said in message


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("broadcast --bytes=1", 2, "must be bcast, reduce"),
        ("bcast", 2, "either --bytes or --counts"),
        ("bcast --bytes=1.5", 2, '--bytes: "1.5" is not a whole number'),
        ("bcast --bytes=0..8", 2, "must rise from 1"),
        ("bcast --bytes=-4", 1, "-4 is not a number of bytes"),
        ("scatter --bytes=4e18", 1, "at most 8 PiB"),
        ("bcast --counts=1,2,3,4,5,6,7,8", 2, "counts go with scatterv and gatherv"),
        ("gatherv --counts=1,2", 1, "2 counts, and the model has 8 ranks"),
        ("bcast --bytes=1 --root=8", 1, "from 0 to 7"),
        ("bcast --bytes=1 --tree=oak", 2, 'not "oak"'),
        ("bcast --bytes=1 --tree=given", 2, "go together"),
        ("bcast --bytes=1 --parents=-1,0,0,0,5,4,0,0", 1, "rank 4 lead to a cycle"),
        ("bcast --bytes=1 --parents=-1,0,0,0,9,4,0,0", 1, "parent of rank 4 is 9"),
        ("bcast --bytes=1 --parents=-1,0,0,0,0,0,0,0 --root=1", 1, "rank 1, must be -1"),
        ("bcast --bytes=1,2 --dot", 2, "there are 2 cases"),
        ("bcast --bytes=1 -o times.npy", 2, ".csv, .json, .png, .pdf, .svg or .dot"),
        ("bcast --bytes=1 --measure", 1, "the model has 8 ranks, and the daemon 2 workers"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(daemon, model, words, status, said):
    assert said in daemon.fails("predict", *words.split(), model(EVEN), status=status)
