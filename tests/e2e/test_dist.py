"""The values, forms and errors of dist, against R and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform

import pbdclient
from harness import r
from harness.daemon import machine_isas
from harness.library import Client

NAN, INF = np.nan, np.inf
METHODS = [
    *((name, 2) for name in ["euclidean", "manhattan", "maximum", "canberra", "binary"]),
    *(("minkowski", p) for p in [3, 0.5, 1.7]),
]
TOLERANCE = {np.float64: 1e-12, np.float32: 1e-5}


def points(rows, columns, seed=0):
    """Values that f32 holds exactly, a fifth of them 0."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).astype(np.float32).astype(float)
    return x * (random.random(x.shape) > 0.2)


def with_gaps(x):
    random = np.random.default_rng(1)
    x = x.copy()
    x[::3][random.random(x[::3].shape) < 0.1] = NAN
    x[::7, :3] = random.choice([INF, -INF, NAN, 1], x[::7, :3].shape)
    x[4], x[5], x[6], x[8], x[10] = NAN, 0, 0, INF, x[11]
    return x


SAMPLES = {"narrow": with_gaps(points(90, 7)), "wide": with_gaps(points(70, 1100))}


@pytest.fixture(scope="module")
def from_r():
    cases = [(sample, *method) for sample in SAMPLES for method in METHODS]
    calls = [f'suppressWarnings(dist({x}, "{method}", p = {p}))' for x, method, p in cases]
    return dict(zip(cases, r.evaluate(calls, **SAMPLES), strict=True))


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("method", "p"), METHODS)
def test_values_are_those_of_r_with_the_same_bits_on_any_workers(daemons, from_r, method, p, dtype):
    """Every number of workers meets one instruction set, and the default meets two numbers."""
    setups = [(2, None), *zip([2, 3, 1], machine_isas(), strict=False)]
    for sample, x in SAMPLES.items():
        words = ["dist", x.astype(dtype), "--method", method]
        words += ["--p", p] if method == "minkowski" else []
        results = {isa: daemons(workers, isa).array(*words) for workers, isa in setups}
        for isa, result in results.items():
            assert result.dtype == dtype
            assert_allclose(result, from_r[sample, method, p], rtol=TOLERANCE[dtype])
            assert isa == "baseline" or result.tobytes() == results[None].tobytes()


def test_every_form_holds_the_same_pairs(any_workers):
    x = SAMPLES["narrow"]
    condensed = any_workers.array("dist", x)
    assert_array_equal(any_workers.array("dist", x, "--form", "square"), squareform(condensed))
    j, i = np.triu_indices(len(x), 1)
    triples = any_workers.array("dist", x, "--form", "triples")
    assert_array_equal(triples, np.column_stack([i, j, condensed]))


@pytest.mark.parametrize("workers", [1, 2, 3, 4])
@pytest.mark.parametrize(("rows", "columns"), [(1101, 70), (61, 1100), (23, 4200)])
def test_forms_agree_however_the_pairs_are_divided(daemons, workers, rows, columns):
    x = with_gaps(points(rows, columns))
    j, i = np.triu_indices(rows, 1)
    with pbdclient.connect(daemons(workers).url) as client:
        for data, options in (x, {}), (x.astype("f4"), {"method": "braycurtis"}):
            condensed = client.dist(data, **options).get()
            assert_array_equal(client.dist(data, form="square", **options), squareform(condensed))
            triples = client.dist(data, form="triples", **options)
            assert_array_equal(triples, np.column_stack([i, j, condensed]))
    assert_allclose(condensed, pdist(x, "braycurtis"), rtol=1e-5)


@pytest.mark.parametrize("form", ["square", "triples"])
def test_f32_stays_f32_in_every_form_when_it_is_computed_in_f64(daemon, form):
    x = points(60, 5)
    words = ["--method", "minkowski", "--p", 0.25, "--form", form]
    narrow = daemon.array("dist", x.astype(np.float32), *words)
    assert narrow.tobytes() == daemon.array("dist", x, *words).astype(np.float32).tobytes()


@pytest.mark.parametrize(
    ("rows", "others", "columns"),
    [
        (50, 70, 9),
        (1, 30_000, 20),
        (30_000, 1, 20),
        (2, 1500, 600),
        (3, 2, 70_000),
        (1, 900, 1200),
        (7, 3000, 60),
        (400, 2, 1500),
        (1, 2, 600_000),
    ],
)
def test_x_against_y_equals_scipy(any_workers, rows, others, columns):
    x, y = points(rows, columns), np.asfortranarray(points(others, columns, seed=1))
    square = any_workers.array("dist", x, y)
    assert_allclose(square, cdist(x, y), rtol=1e-12)
    i, j = np.indices(square.shape).reshape(2, -1)
    triples = any_workers.array("dist", x, y, "--form", "triples")
    assert_array_equal(triples, np.column_stack([i, j, square.ravel()]))


@pytest.mark.release_only
def test_a_job_of_many_blocks_has_the_same_bits_on_any_workers(daemons):
    x = points(2600, 520)
    x[::50, 515] = NAN
    results = [daemons(workers).array("dist", x) for workers in (1, 2, 3)]
    assert all(result.tobytes() == results[0].tobytes() for result in results)
    some = np.ix_(range(1, 2600, 10), range(1, 2600, 10))
    assert_allclose(squareform(results[0])[some], squareform(pdist(x[1::10])), rtol=1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int32])
def test_rows_and_columns_of_any_type_and_order_are_compared(daemons, dtype, order):
    x = np.array(np.round(points(75, 610) * 9), dtype, order=order)
    for by, expected in [("rows", x), ("columns", x.T)]:
        result = daemons(3).array("dist", x, "--by", by, "--method", "manhattan")
        assert result.dtype == (np.float32 if dtype == np.float32 else np.float64)
        assert_array_equal(result, pdist(expected, "cityblock"))


def test_a_mix_of_types_gives_f64(daemon):
    x, y = points(40, 5).astype(np.float32), np.arange(150, dtype=np.int32).reshape(30, 5)
    assert_allclose(daemon.array("dist", x, y), cdist(x, y), rtol=1e-12)


def test_a_vector_is_one_column(daemon):
    x = np.array([1.0, 4, 9])
    assert daemon.array("dist", x).tolist() == [3, 8, 5]
    assert daemon.array("dist", x, x + 2, "--by", "columns", "--method", "manhattan") == [[6]]


@pytest.mark.parametrize(
    ("shapes", "form", "expected"),
    [
        ([(0, 3)], "condensed", np.zeros(0)),
        ([(1, 3)], "condensed", np.zeros(0)),
        ([(1, 3)], "square", np.zeros((1, 1))),
        ([(1, 3)], "triples", np.zeros((0, 3))),
        ([(0, 3), (4, 3)], "square", np.zeros((0, 4))),
        ([(4, 3), (0, 3)], "triples", np.zeros((0, 3))),
        ([(80, 0)], "condensed", np.full(3160, NAN)),
    ],
)
def test_few_or_no_rows_and_columns_give_the_right_shape(daemon, shapes, form, expected):
    result = daemon.array("dist", *map(np.ones, shapes), "--form", form)
    assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("x", "y", "method", "expected"),
    [
        ([1e9, 1e9], [1e9 + 3, 1e9 + 4], "euclidean", 5),
        ([1, NAN, 3, 4], [2, 5, NAN, 6], "euclidean", 10**0.5),
        ([1, NAN, 3, 4], [2, 5, NAN, 6], "manhattan", 6),
        ([1, NAN, 3], [4, 6, 7], "maximum", 4),
        ([1, NAN, 3], [4, 6, 7], "canberra", 1.5),
        ([1, NAN, 3], [4, 6, 7], "cityblock", NAN),
        ([1, NAN, 3], [4, 6, 7], "chebyshev", NAN),
        ([0, 1, 2], [0, 3, 2], "canberra", 0.75),
        ([2, 0, 5, 0], [7, 1, 5, 0], "binary", 1 / 3),
        ([0, 0], [3e200, 4e200], "euclidean", 5e200),
        ([0, 0], [3e-200, 4e-200], "euclidean", 5e-200),
        ([0, 0], [3, 4], "sqeuclidean", 25),
    ],
)
def test_hard_cases_have_their_true_values(daemon, x, y, method, expected):
    result = daemon.array("dist", np.array([x, y], float), "--method", method)
    assert_allclose(result, [expected], rtol=1e-15)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], ",a,b,c\na,0,3,7\nb,3,0,4\nc,7,4,0\n"),
        (["--by", "columns"], ",u,v\nu,0,4\nv,4,0\n"),
        (["--form", "triples"], "i,j,value\nb,a,3\nc,a,7\nc,b,4\n"),
    ],
)
def test_labels_stay_on_the_result(daemon, words, expected):
    table = ",u,v\na,0,0\nb,3,0\nc,3,4\n"
    assert daemon.ctl("dist", "-", "--method", "manhattan", *words, input=table) == expected


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("method", "p"),
    [
        *((name, 2) for name in ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra"]),
        *(("minkowski", p) for p in [1, 3, 0.5, INF]),
    ],
)
def test_the_scipy_flag_gives_the_values_of_scipy_in_f64(daemon, method, p):
    options = {"p": p} if method == "minkowski" else {}
    with Client(daemon) as client:
        for x in [*SAMPLES.values(), np.ones((3, 0))]:
            expected = pdist(x, method, **options)
            resident = client.open(daemon.put("@scipy", x.astype(np.float32)))
            result = client.dist(resident, method=method, p=p, scipy=True)
            assert_allclose(client.elements(result, float, 0, len(expected)), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("shapes", "words", "status", "message"),
    [
        ([(3, 2)], ["--method", "manhatan"], 2, 'did you mean "manhattan"'),
        ([(3, 2)], ["--method", "zzz"], 2, "use one of: euclidean manhattan"),
        ([(3, 2)], ["--method", "minkowski", "--p", 0], 2, "p above 0"),
        ([(3, 2), (3, 2)], ["--form", "condensed"], 2, "for X alone"),
        ([(3, 2), (3, 4)], [], 1, "columns: X has 2 and Y has 4"),
        ([(2, 3, 4)], [], 1, "the shape of X is 2 x 3 x 4"),
        ([(0, 2**31)], [], 1, "up to 2147483647 columns"),
        ([(10**8, 0)], [], 1, "iB"),
        ([(10**12, 0)], [], 1, "more than 8 EiB"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(daemon, shapes, words, status, message):
    files = [daemon.file(np.ones(shape)) for shape in shapes]
    assert message in daemon.fails("dist", *files, *words, status=status)


@pytest.mark.parametrize("columns", [4, 64])
def test_few_columns_give_the_very_bits_of_r_and_scipy_so_that_ties_fall_alike(daemon, columns):
    x = np.random.default_rng(4).normal(5, 1, (300, columns)).round(1)
    found = daemon.array("dist", x)
    assert_array_equal(found, r.evaluate(["dist(x)"], x=x)[0])
    assert_array_equal(found, pdist(x))


def test_the_same_columns_in_another_order_are_refused(daemon, tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n1,2\n")
    message = daemon.fails("dist", tmp_path / "x.csv", "-", input="b,a\n2,1\n")
    assert 'X has "a" where Y has "b"' in message
    assert daemon.ctl("dist", tmp_path / "x.csv", "-", input="c,d\n4,6\n") == "5\n"
