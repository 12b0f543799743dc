"""Distance matrices. The input is resident, and the result stays on the workers."""

import os
import subprocess
from functools import cache
from pathlib import Path

import numba
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

import pbdclient
from bench import bound, duration, faiss_process, timing, versus
from harness import r
from harness.daemon import ROOT, Daemon
from harness.library import Client

ISA_FLAGS = {"baseline": [], "avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mfma"]}

FAISS = """
import faiss, numpy, sys
from bench import timing
x = numpy.load(sys.argv[1])
print(timing(lambda: faiss.pairwise_distances(x, x)))
"""


def points(rows, columns, dtype=float):
    return np.random.default_rng(rows).normal(size=(rows, columns)).astype(dtype)


def size(x):
    return f"{x.shape[0]:,} x {x.shape[1]:,}"


def pbd_time(daemon, x, y=None, weights=None, seconds=2, **options):
    with Client(daemon) as client:
        inputs = [client.open(daemon.put("@x", x))]
        if y is not None:
            inputs.append(client.open(daemon.put("@y", y)))
        if weights is not None:
            options["weights"] = client.open(daemon.put("@w", weights))
        return timing(lambda: client.release(client.dist(*inputs, **options)), seconds)


def isa_of(daemon):
    return daemon.json("status")["ranks"][1]["isa"]


@cache
def peak(daemon, element):
    """Squared differences a second, with one copy of peak.c running for each worker."""
    program = daemon.folder / "peak"
    flags = ["-O2", f"-DPBD_ELEMENT_{element}", f"-I{ROOT}/lib", *ISA_FLAGS[isa_of(daemon)]]
    subprocess.run(["cc", *flags, Path(__file__).with_name("peak.c"), "-o", program], check=True)
    workers = daemon.json("status")["workers"]
    runs = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(workers)]
    return sum(float(run.communicate()[0]) for run in runs)


def share_of_peak(daemon, x, seconds):
    rows, columns = x.shape
    return rows * (rows - 1) / 2 * columns / seconds / peak(daemon, f"F{8 * x.itemsize}")


def euclidean(daemon):
    x = points(8000, 128)
    work, ours = f"euclidean, {size(x)}", pbd_time(daemon, x)
    limit = f"{share_of_peak(daemon, x, ours):.0%}"
    versus(work, ours, "scikit-learn", timing(lambda: pairwise_distances(x)), 3, limit)
    versus(work, ours, "SciPy", timing(lambda: pdist(x)), 10, limit)
    versus(work, ours, "R", r.evaluate(['system.time(dist(x))["elapsed"]'], x=x)[0][0], 100, limit)


def numba_pdist(combine, dtype):
    """Long and short rows of the triangle take turns, so that threads have equal work."""

    @numba.njit(parallel=True, fastmath=True)
    def loop(x):
        n = len(x)
        out = np.empty(n * (n - 1) // 2, dtype)
        for turn in numba.prange(n):
            i = np.int64(turn) // 2 if turn % 2 == 0 else n - 1 - np.int64(turn) // 2
            start = i * (2 * n - i - 3) // 2 - 1
            for j in range(i + 1, n):
                value = dtype(0)
                for k in range(x.shape[1]):
                    value = combine(value, abs(x[i, k] - x[j, k]))
                out[start + j] = value
        return out.view(np.float64)

    return loop


def differences(daemon):
    x = points(8000, 128)
    for method, name, combine, dtype in [
        ("manhattan", "cityblock", lambda a, b: a + b, np.float64),
        # Numba vectorises a maximum only of integers, and magnitudes order as their bits do.
        ("maximum", "chebyshev", lambda a, b: max(a, np.float64(b).view(np.int64)), np.int64),
    ]:
        work, ours = f"{method}, {size(x)}", pbd_time(daemon, x, method=method)
        loop = numba_pdist(numba.njit(fastmath=True)(combine), dtype)
        np.testing.assert_allclose(loop(x[:51]), pdist(x[:51], name))
        versus(work, ours, "SciPy", timing(lambda name=name: pdist(x, name)), 10)
        versus(work, ours, "Numba, parallel", timing(lambda loop=loop: loop(x)), 2)


def canberra(daemon):
    x = points(8000, 128)
    ours = pbd_time(daemon, x, method="canberra")
    versus(f"canberra, {size(x)}", ours, "SciPy", timing(lambda: pdist(x, "canberra")), 6)


def binary(daemon):
    x = points(8000, 128) > 0
    ours = pbd_time(daemon, x.astype(float), method="binary")
    versus(f"binary, {size(x)}", ours, "SciPy's jaccard", timing(lambda: pdist(x, "jaccard")), 6)


def minkowski(daemon):
    for x, p, target in [(points(8000, 128), 3, 6), (points(2000, 128), 1.7, None)]:
        ours = pbd_time(daemon, x, method="minkowski", p=p)
        theirs = timing(lambda x=x, p=p: pdist(x, "minkowski", p=p))
        versus(f"minkowski, p = {p}, {size(x)}", ours, "SciPy", theirs, target)


def angles(daemon):
    x = points(8000, 128)
    for method in ["cosine", "correlation"]:
        work, ours = f"{method}, {size(x)}", pbd_time(daemon, x, method=method)
        limit = f"{share_of_peak(daemon, x, ours):.0%}"
        # Its own correlation is SciPy's, so scikit-learn is given the cosine of centred rows.
        rows = (lambda: x) if method == "cosine" else lambda: x - x.mean(axis=1, keepdims=True)
        theirs = timing(lambda rows=rows: pairwise_distances(rows(), metric="cosine"))
        versus(work, ours, "scikit-learn", theirs, 3, limit)
        versus(work, ours, "SciPy", timing(lambda method=method: pdist(x, method)), 10, limit)


def against_scipy(daemon, x, method, target):
    ours = pbd_time(daemon, x.astype(float), method=method, seconds=0.5)
    if method == "spearman":
        theirs = timing(lambda: pdist(rankdata(x, axis=1), "correlation"))
    else:
        theirs = timing(lambda: pdist(x, method))
    versus(f"{method}, {size(x)}{', boolean' * (x.dtype == bool)}", ours, "SciPy", theirs, target)


def metrics(daemon):
    x = np.abs(points(4000, 128))
    for method in ["sqeuclidean", "seuclidean", "spearman", "braycurtis", "hamming"]:
        against_scipy(daemon, x, method, 5)


def costly_metrics(daemon):
    for method in ["jensenshannon", "mahalanobis"]:
        against_scipy(daemon, np.abs(points(4000, 128)), method, 5)


def booleans(daemon):
    x = points(4000, 128) > 0
    for method in [
        "hamming",
        "jaccard",
        "dice",
        "rogerstanimoto",
        "russellrao",
        "sokalsneath",
        "yule",
    ]:
        against_scipy(daemon, x, method, 30)


def weights(daemon):
    x, w = points(4000, 128), np.abs(points(1, 128)[0])
    for method in ["euclidean", "cityblock", "canberra", "braycurtis"]:
        ours = pbd_time(daemon, x, method=method, weights=w, seconds=0.5)
        theirs = timing(lambda method=method: pdist(x, method, w=w))
        versus(f"{method} with weights, {size(x)}", ours, "SciPy", theirs, 5)


def sparse_neighbours(daemon):
    x = sparse.random_array((20_000, 50_000), density=0.002, rng=0, format="csr")
    with pbdclient.connect(daemon.url, progress=False) as client:
        resident = client.put(x)
        ours = timing(lambda: client.knn(resident, k=10, method="cosine"))
    searches = [NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=n) for n in (1, -1)]
    theirs = min(timing(lambda each=each: each.fit(x).kneighbors(), most=1) for each in searches)
    versus(f"cosine neighbours, {size(x)} at 0.2%", ours, "scikit-learn", theirs, 3)


def square(daemon):
    for x in [points(8000, 128), points(2000, 4096)]:
        ours, theirs = pbd_time(daemon, x, form="square"), timing(lambda x=x: pairwise_distances(x))
        versus(f"euclidean, {size(x)}, square", ours, "scikit-learn", theirs)


def narrow(daemon):
    x = points(10_000, 8)
    versus(f"euclidean, {size(x)}", pbd_time(daemon, x), "SciPy", timing(lambda: pdist(x)), 4)


def wide(daemon):
    x = points(2000, 4096)
    work, ours = f"euclidean, {size(x)}", pbd_time(daemon, x)
    share = share_of_peak(daemon, x, ours)
    bound(work, duration(ours), "80%", share >= 0.8, f"{share:.0%}")
    versus(work, ours, "scikit-learn", timing(lambda: pairwise_distances(x)), 1, f"{share:.0%}")


def faiss_time(daemon, x):
    return faiss_process.seconds(FAISS, daemon.file(x))


def single_precision(daemon):
    x = points(8000, 128, np.float32)
    ours = pbd_time(daemon, x)
    limit = f"{share_of_peak(daemon, x, ours):.0%}"
    versus(f"euclidean, {size(x)}, f32", ours, "FAISS", faiss_time(daemon, x), 2, limit)


def missing(daemon):
    x = points(8000, 128)
    gappy = np.where(np.random.default_rng(0).random(x.shape) < 0.01, np.nan, x)
    for method in ["euclidean", "manhattan", "canberra"]:
        ratio = pbd_time(daemon, gappy, method=method) / pbd_time(daemon, x, method=method)
        bound(f"{method}, 1% missing: time against clean", f"{ratio:.1f}x", "3x", ratio <= 3)


def queries(daemon):
    base = points(200_000, 128)
    for x in [points(1, 128), points(20, 128)]:
        ours = pbd_time(daemon, x, base, form="square")
        theirs = timing(lambda x=x: cdist(x, base))
        versus(f"euclidean, {len(x)} against {size(base)}", ours, "SciPy", theirs)


def scaling(_):
    x, times = points(8000, 128), {}
    for workers in (1, 2):
        with Daemon(os.environ.get("PBD_ISA")) as daemon:
            times[workers] = pbd_time(daemon.start(workers), x)
    versus(f"euclidean, {size(x)}, two workers", times[2], "one worker", times[1], 1.8)


def peak_memory(process):
    """The most that it has held, with only its share of the pages that others map too."""
    now = process.memory_full_info()
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0]) - (now.rss - now.pss)


def memory(_):
    for x in [points(8000, 128), points(2000, 4096), points(100, 200_000)]:
        with Daemon(os.environ.get("PBD_ISA")) as daemon:
            daemon.put("@x", x)
            daemon.ctl("dist", "@x", "-o", "@d", "--scratch")
            used = sum(map(peak_memory, daemon.ranks()))
        allowed = 2 * x.nbytes + len(x) * (len(x) - 1) // 2 * x.itemsize + 100e6
        figures = [f"{count / 1e6:.0f} MB" for count in (used, allowed)]
        bound(f"memory of all ranks, {size(x)}", *figures, used <= allowed)


def past_32_bits(daemon):
    rows = 70_000
    x, pairs = points(rows, 1, np.float32), rows * (rows - 1) // 2
    work = f"{rows:,} rows, f32: the last pairs are in place"
    if daemon.json("status")["memory_limit"] < 4.1 * pairs:
        print(f"| {work}: not run, as it needs 10 GB |")
        return
    with Client(daemon) as client:
        result = client.dist(client.open(daemon.put("@x", x)))
        expected = pdist(x[-1000:]).astype(np.float32)
        last = client.elements(result, np.float32, pairs - len(expected), pairs)
    wrong = np.count_nonzero(~np.isclose(last, expected, rtol=1e-5, atol=0))
    bound(work, f"{wrong} wrong", "0 wrong", wrong == 0)


def ecology(daemon):
    random = np.random.default_rng(0)
    x = random.poisson(random.gamma(0.5, 8, (2000, 300))).astype(float)
    methods = ["bray", "ruzicka", "kulczynski", "horn", "chord", "hellinger", "gower", "aitchison"]
    for method in methods:
        counts, name = x + (method == "aitchison"), "jaccard" if method == "ruzicka" else method
        timed = f'loadNamespace("vegan"); system.time(vegan::vegdist(x, "{name}"))["elapsed"]'
        ours = pbd_time(daemon, counts, method=method, seconds=0.3)
        versus(f"{method}, {size(x)}", ours, "vegan", r.evaluate([timed], x=counts)[0][0], 20)


BENCHMARKS = [
    euclidean,
    differences,
    canberra,
    binary,
    minkowski,
    angles,
    metrics,
    costly_metrics,
    ecology,
    booleans,
    weights,
    sparse_neighbours,
    square,
    narrow,
    wide,
    single_precision,
    missing,
    queries,
    scaling,
    memory,
    past_32_bits,
]
