"""apply: margins, shapes, labels, modes and plugins."""

import ctypes
import itertools
import json
import subprocess

import numpy as np
import pytest

import pbdclient
from harness import r
from harness.daemon import BUILD, ROOT, Daemon, eventually
from harness.programs import Client
from harness.wire import Wire

ORACLES = {
    "sum": np.sum,
    "sd": lambda v: v.std(ddof=1),
    "median": np.median,
    "which.max": lambda v: v.argmax() + 1,
    "range": lambda v: np.array([v.min(), v.max()]),
    "x / sum(abs(x))": lambda v: v / abs(v).sum(),
    "cumsum": np.cumsum,
    "sum(x * w)": lambda v: v @ np.arange(len(v)),
    "sort": np.sort,
}


def by_numpy(x, margin, function):
    kept = [dim - 1 for dim in margin]
    reduced = [dim for dim in range(x.ndim) if dim not in kept]
    shape = [x.shape[dim] for dim in kept]
    slices = x.transpose(kept + reduced[::-1]).reshape(int(np.prod(shape)), -1)
    results = np.array([function(each) for each in slices])
    results = results.reshape(shape + list(results.shape[1:]))
    return np.moveaxis(results, -1, reduced[0]) if results.ndim > len(kept) else results


def margins(ndim):
    return [m for count in range(ndim) for m in itertools.permutations(range(1, ndim + 1), count)]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "shape", [(700, 9), (3, 2500), (1300, 40), (13, 20, 17), (2, 1100, 3), (5, 4, 33, 6)], ids=str
)
def test_every_margin_is_right_and_has_the_same_bits_on_any_number_of_workers(
    daemons, shape, order
):
    x = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    with Client(daemons(1)) as one, Client(daemons(3)) as three:
        held = [(client, client.put(x)) for client in (one, three)]
        for margin in margins(x.ndim)[:: 1 if x.ndim < 4 else 5]:
            w = np.arange(x.size // int(np.prod([shape[dim - 1] for dim in margin])), dtype=float)
            for function, oracle in ORACLES.items():
                named = {"w": w} if "* w" in function else {}
                a, b = (client.apply(array, margin, function, **named) for client, array in held)
                what = f"{function} over {margin}"
                np.testing.assert_allclose(
                    a, by_numpy(x, margin, oracle), 1e-9, 1e-12, err_msg=what
                )
                assert a.tobytes() == b.tobytes(), what


def test_slices_that_take_several_rounds_all_arrive(daemon):
    x = np.random.default_rng(0).normal(size=(6, 400_000))
    with Client(daemon) as client:
        held = client.put(x)
        np.testing.assert_allclose(client.apply(held, [2], "median"), np.median(x, axis=0))
        np.testing.assert_allclose(client.apply(held, [2, 1], "x + 1"), x.T + 1)
        np.testing.assert_allclose(client.apply(held, [1], "x - x[7]"), x - x[:, 6:7])
        tall = x.reshape(8, -1)
        np.testing.assert_allclose(client.apply(tall, [2], "range"), [tall.min(0), tall.max(0)])


@pytest.mark.parametrize("shape", [(4097, 3), (1025, 40), (700, 2, 600), (5, 3000), (9000, 1)])
def test_differences_are_right_across_the_borders_between_workers(any_workers, shape):
    x, n = np.random.default_rng(0).random(shape), shape[0]
    lag, margin = min(200, n - 2), list(range(2, len(shape) + 1))
    with Client(any_workers) as client:
        held = client.put(x)
        for function, named, expected in [
            ("diff", {}, np.diff(x, axis=0)),
            ("diff(sqrt(x), differences = 2)", {}, np.diff(np.sqrt(x), 2, axis=0)),
            (f"k * diff(x, {lag})", {"k": np.array([3.0])}, 3 * (x[lag:] - x[:-lag])),
            (f"x[-1] / x[-{n}]", {}, x[1:] / x[:-1]),
            ("diff(x) - x[1]", {}, np.diff(x, axis=0) - x[0]),
        ]:
            ours = client.apply(held, margin, function, **named)
            np.testing.assert_array_equal(ours, expected, function)


def test_whole_slices_are_right_across_the_places_where_they_may_pause(daemon):
    x = np.random.default_rng(0).integers(0, 1000, 300_000).astype(float)
    x[:140_000] = 500
    ordered = np.sort(x)
    ranks = (ordered.searchsorted(x, "left") + 1 + ordered.searchsorted(x, "right")) / 2
    with Client(daemon) as client:
        for function, expected in {
            "sort": ordered,
            "order": x.argsort(kind="stable") + 1,
            "rank": ranks,
            "cumsum": x.cumsum(),
            "c(rev(x), x[x > 9])": np.concatenate([x[::-1], x[x > 9]]),
        }.items():
            assert np.array_equal(client.apply(x[None], [1], function)[0], expected), function


def test_the_ranking_of_one_huge_slice_lets_other_jobs_pass_and_can_be_cancelled(daemon):
    huge = {"apply": {"function": "sum(rank(sin(1:4e7 * x)))", "margin": [0]}}

    def pauses():
        """On a busy machine the job may end before this has seen it pause, so it is tried again."""
        with Wire(daemon) as wire, Client(daemon) as other:
            wire.put(1, np.ones((1, 1)))
            wire.ask(
                run={"job": 9, "spec": huge, "inputs": [{"handle": 1}], "results": [{"handle": 2}]}
            )
            passed = 0
            while passed < 8:
                assert other.eval("1 + 1") == 2
                if not (reply := wire.ask(wait={"job": 9})).HasField("progress"):
                    return False
                passed += reply.progress.done > 0
            wire.ask(cancel={"job": 9})
            eventually(lambda: wire.ask(status={}).status.jobs == 0)
            return True

    eventually(pauses)


def test_the_margin_orders_the_result(any_workers):
    x = np.arange(1.0, 25).reshape((2, 3, 4), order="F")
    sums = np.reshape([9, 12, 27, 30, 45, 48, 63, 66], (2, 4), order="F")
    assert (any_workers.array("apply", x, "--margin", "1,3", "--fun", "sum") == sums).all()
    assert (any_workers.array("apply", x, "--margin", "3,1", "--fun", "sum") == sums.T).all()


def test_the_layout_for_r_is_that_of_its_apply(daemon):
    x, mode = np.arange(24.0).reshape((2, 3, 4), order="F") ** 2, ctypes.c_int()
    cases = [
        ([1], "range(x)", 0),
        ([3, 1], "x > 9", 2),
        ([1, 2], "order(-x)", 1),
        ([2], "sum(x)", 0),
    ]
    calls = [f"apply(a, c({str(m)[1:-1]}), function(x) {f})" for m, f, _ in cases]
    with Client(daemon) as client:
        for (margin, function, kind), expected in zip(cases, r.evaluate(calls, a=x), strict=True):
            ours = client.apply(x, margin, function, r_mode=ctypes.pointer(mode))
            assert (ours.shape, mode.value) == (expected.shape, kind)
            assert (ours == expected).all()


def test_the_type_does_not_come_from_the_first_slice(daemon):
    x, function = np.array([[0, 0], [1, 2]]), "if (sum(x) == 0) 0 else mean(x)"
    assert daemon.array("apply", x, "--margin", 1, "--fun", function).tolist() == [0, 1.5]


def test_empty_dimensions_give_no_slices_or_empty_ones(any_workers):
    def over(margin, function):
        return any_workers.array("apply", np.zeros((0, 3)), "--margin", margin, "--fun", function)

    assert over(1, "sum").shape == (0,)
    assert over(2, "sum").tolist() == [0, 0, 0]
    assert over(2, "max").tolist() == [-np.inf] * 3
    assert np.isnan(over(2, "c(mean(x), median(x), sd(x))")).all()
    assert (
        over(2, "x / sum(x)").shape
        == over(1, "x / sum(x)").shape
        == over(2, "sort").shape
        == (0, 3)
    )


def test_labels_follow_their_dimensions(daemon):
    def over(margin, function):
        table = "gene,a,b\ng1,1,3\ng2,2,2\n"
        text = daemon.ctl("apply", "-", "--margin", margin, "--fun", function, input=table)
        return [line.split(",") for line in text.replace('"', "").splitlines()]

    assert over(1, "sum")[-2:] == [["g1", "4"], ["g2", "4"]]
    assert over(1, "x / sum(x)") == [["", "a", "b"], ["g1", "0.25", "0.75"], ["g2", "0.5", "0.5"]]
    assert over(2, "c(low = min(x), high = max(x))")[1:] == [["low", "1", "2"], ["high", "2", "3"]]
    assert over(1, "quantile(x, c(0.025, 1 / 3))")[0] == ["", "2.5%", "33.33333%"]


def test_arguments_reach_parameters_variables_and_dots(daemon):
    x, w = np.array([[1, np.nan, 5], [2, 4, 9]]), daemon.file(np.array([1.0, 0, 2]))

    def by_row(function, *arguments):
        named = (word for argument in arguments for word in ("--arg", argument))
        return daemon.array("apply", x, "--margin", 1, "--fun", function, *named).tolist()

    assert by_row("mean", "na.rm=TRUE") == [3, 5]
    assert by_row("function(v, s, t = s + 1) v[1] * s + t", "s=10") == [21, 31]
    assert by_row("\\(v, ...) k * sum(v, ...)", "na.rm=TRUE", "k=-2") == [-12, -30]
    assert by_row("weighted.mean", f"w={w}") == [11 / 3, 20 / 3]
    assert by_row("quantile", "probs=c(0, 1)", "na.rm=TRUE") == [[1, 5], [2, 9]]


def test_results_of_unequal_length_name_two_slices(any_workers):
    x = np.ones((40, 3, 50))
    x[37, 1, 48] = -1
    said = any_workers.fails("apply", any_workers.file(x), "--margin", "3,1", "--fun", "x[x > 0]")
    assert "slice [1, , 1] gives 3 and slice [38, , 49] gives 2" in said


def test_a_failure_on_one_worker_ends_the_job_on_all(daemons):
    daemon, x = daemons(3), np.ones((3000, 4), int)
    x[-1] = 2**62
    for margin in [1, 2]:
        assert "overflow" in daemon.fails(
            "apply", daemon.file(x), "--margin", margin, "--fun", "sum(x * 2)"
        )


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--margin", "3"], 1, "the margin has dimension 3, but the array (2 x 2) has only 2"),
        (["--margin", "1,1"], 1, "dimension 1 twice"),
        (["--margin", "0"], 2, "--margin lists dimensions from 1"),
        ([], 2, "needs --margin"),
        (["--margin", "1", "--mode", "dist"], 2, "takes an @name"),
        (["--margin", "1", "--arg", "k"], 2, "NAME=VALUE"),
        (
            ["--margin", "1", "--fun", "mean(x)", "--arg", "na.rm=TRUE"],
            1,
            'not use the argument "na.rm"',
        ),
        (["--margin", "1", "--mode", "spmd"], 1, "data_dirs"),
        (["--margin", "1", "--fun", "series::smooth(x, 1)"], 1, "plugins are off"),
        (["--margin", "1", "--fun", "seq_len(1e12)"], 1, "needs"),
    ],
)
def test_a_bad_request_is_refused(daemon, words, status, message):
    path = daemon.file(np.eye(2))
    assert message in daemon.fails("apply", path, "--fun", "sum", *words, status=status)


@pytest.fixture(scope="module")
def configured():
    """Three workers, with data/ as data_dirs and the example plugin in plugins/."""
    with Daemon() as daemon:
        for name in ["data", "data-too", "plugins"]:
            (daemon.folder / name).mkdir()
        build = ["cc", "-shared", "-fPIC", f"-I{BUILD}/include", ROOT / "examples/series.c"]
        subprocess.run([*build, "-o", daemon.folder / "plugins/series.so"], check=True)
        config = daemon.folder / "config.json"
        config.write_text(json.dumps({"data_dirs": ["data"], "plugin_dir": "plugins"}))
        yield daemon.start(3, "--config", config)


def test_the_three_modes_agree(configured):
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(300, 70)))
    np.save(npy := configured.folder / "data/x.npy", x)
    header = ",".join(f"c{i}" for i in range(70))
    np.savetxt(csv := configured.folder / "data/x.csv", x, "%.17g", ",", header=header, comments="")
    for margin in [1, 2]:
        words = "--margin", margin, "--fun", "median"
        for operand, mode in [
            (npy, "mw"),
            (npy, "spmd"),
            (csv, "spmd"),
            (configured.put("@x", x), "dist"),
        ]:
            ours = configured.array("apply", operand, "--mode", mode, *words)
            assert (ours == np.median(x, axis=2 - margin)).all()
    assert "c69" in configured.ctl("apply", csv, "--mode", "spmd", *words)


def test_in_spmd_rank_0_reads_none_of_the_array(configured):
    np.save(path := configured.folder / "data/large.npy", np.ones((2000, 1000)))
    before = [rank.io_counters().read_chars for rank in configured.ranks()]
    configured.ctl("apply", path, "--mode", "spmd", "--margin", 1, "--fun", "sum")
    front, *workers = np.subtract(
        [rank.io_counters().read_chars for rank in configured.ranks()], before
    )
    assert front < 100_000
    assert all(5e6 < read < 6e6 for read in workers)


def test_spmd_reads_nothing_outside_data_dirs(configured):
    def refusal(path):
        return configured.fails("apply", path, "--mode", "spmd", "--margin", 1, "--fun", "sum")

    data, outside = configured.folder / "data", configured.folder / "data-too"
    np.save(outside / "x.npy", np.eye(2))
    (data / "link.npy").symlink_to(outside / "x.npy")
    (data / "door").symlink_to(outside)
    for path in ["link.npy", "door/x.npy", "door/none.npy", "../data-too/x.npy", "door"]:
        assert "not a file inside the daemon's data_dirs" in refusal(f"{data}/{path}")
    assert "none.npy: No such file" in refusal(data / "none.npy")
    (data / "bad.csv").write_text("1,2\n3,4\n5,6\n7,1.2.3\n")
    assert f"{data}/bad.csv, line 4" in refusal(data / "bad.csv")


def test_a_plugin_is_a_function_of_the_language(configured):
    x = np.random.default_rng(0).integers(0, 2, (60, 50))
    runs = [max(len(list(run)) for _, run in itertools.groupby(column)) for column in x.T]
    assert (
        configured.array("apply", x, "--margin", 2, "--fun", "series::longest_run").tolist() == runs
    )
    smooth = [list(itertools.accumulate(row, lambda mean, v: (v + mean) / 2)) for row in x + 1]
    ours = configured.array("apply", x, "--margin", 1, "--fun", "2 * series::smooth(x + 1, 0.5)")
    np.testing.assert_allclose(ours, 2 * np.array(smooth))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("1 + series::smooth(1:3, 2)", "column 5: smooth: the weight must be above 0"),
        ("series::smooth(1:3)", "does not take 3 elements with 0 further numbers"),
        ("series::smoth(1:3)", 'did you mean "smooth"?'),
        ("absent::f(1)", 'cannot load the plugin "absent"'),
        ("`../plugins/series::smooth`(1, 1)", "directly inside plugin_dir"),
    ],
)
def test_a_plugin_that_cannot_run_says_why(configured, program, message):
    assert message in configured.fails("eval", program)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4"])
def test_running_values_are_carried_from_worker_to_worker(any_workers, dtype):
    x = np.random.default_rng(0).normal(0, 100, (1501, 131)).astype(dtype)
    if dtype[0] == "f":
        x[0, 0], x[3, 5], x[1200, 130] = np.nan, np.nan, np.nan
    sums = x.cumsum(0, dtype[0] + "8").astype("f4" if dtype == "f4" else dtype[0] + "8")
    oracles = {
        "cumsum": sums,
        "cummin": np.minimum.accumulate(x),
        "cummax": np.maximum.accumulate(x),
    }
    with pbdclient.connect(any_workers.url) as client:
        for function, expected in oracles.items():
            np.testing.assert_array_equal(client.apply(x, function, 0).get(), expected)
            np.testing.assert_array_equal(client.apply(x.T, function, 1).get(), expected.T)


def test_a_running_sum_down_the_rows_notices_overflow(any_workers):
    x = np.zeros((1501, 131))
    x[[0, 1, 1400], 7] = 1e308, 1e308, -1e308
    with pbdclient.connect(any_workers.url) as client:
        assert client.apply(x, "cumsum", 0).get()[[1, -1], 7].tolist() == [np.inf, 1e308]
        with pytest.raises(pbdclient.Error, match="overflow"):
            client.apply(np.full(x.shape, 2**53), "cumsum", 0).get()


def test_the_workers_share_the_sorting_of_one_long_slice(daemons):
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(2, 100_003))
    holes = np.where(w > 2, np.nan, x)
    cases = [
        ("sort", holes, np.sort(x[w <= 2])),
        ("order", x, x.argsort() + 1),
        ("sum(rank(x) * w)", x, (x.argsort().argsort() + 1) @ w),
        ("c(cumsum(x), rev(w))", x, np.r_[x.cumsum(), w[::-1]]),
        ("quantile(x, 0:100 / 100)", x, np.quantile(x, np.arange(101) / 100)),
    ]
    with pbdclient.connect(daemons(1).url) as one, pbdclient.connect(daemons(3).url) as three:
        for function, values, expected in cases:
            named = {"w": w} if "w)" in function else {}
            a = one.apply(values[None], function, 1, **named).get().ravel()
            b = three.apply(values[:, None], function, 0, **named).get().ravel()
            assert a.tobytes() == b.tobytes(), function
            np.testing.assert_allclose(a, expected, 1e-10, 1e-10, err_msg=function)
