"""Vector arithmetic on resident scratch datasets, driven from Python."""

import time
from functools import partial

import numexpr
import numpy as np
import scipy.sparse

import pbdclient
from bench import bound, duration, pytorch, timing, versus
from bench.apply import bandwidth_probe, fastest
from harness.daemon import held_bytes
from pbdclient import Sparse

ADAM = """@m <- 0.9 * @m + 0.1 * g; @v <- 0.999 * @v + 0.001 * g^2
          @w <- @w - rate * @m / (sqrt(@v) + 1e-8)"""


def uniform(count, seed):
    return np.random.default_rng(seed).random(count)


def keep(client, **arrays):
    return [client.put(x, name, scratch=True, replace=True) for name, x in arrays.items()]


def remove(client, names):
    for name in names:
        del client[name]


def run(client, program):
    if (result := client.eval(program)) is not None:
        result.release()


def dense_vectors(daemon):
    a, b, c = (uniform(50_000_000, seed) for seed in range(3))
    bandwidth = bandwidth_probe(daemon, 2 * a.nbytes)
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, a=a, b=b, c=c)

        def ours(program):
            return timing(partial(run, client, program), 0.7)

        for work, program, passes in [
            ("a <- a + b", "@a <- @a + @b", 3),
            ("dot", "sum(@a * @b)", 2),
        ]:
            seconds, limit = ours(program), bandwidth()
            share = passes * a.nbytes / seconds / limit
            of = f"{share:.0%} of {limit / 1e9:.0f} GB/s"
            bound(f"{work}, 50 million", duration(seconds), "90%", share >= 0.9, of)
        named = {"a": a, "b": b, "c": c}
        peers = {
            "NumPy": lambda: a * b + c,
            "numexpr": lambda: numexpr.evaluate("a * b + c", named),
        }
        versus("a * b + c, 50 million", ours("@a * @b + @c"), *fastest(peers), 2)
        theirs = timing(lambda: (1 / (1 + np.exp(-b))).sum(), 0.5)
        versus("Sum of sigmoids, 50 million", ours("sum(plogis(@b))"), "NumPy", theirs, 3)
        remove(client, "abc")


def masks(daemon):
    a = uniform(50_000_000, 0)
    m = uniform(len(a), 1) < 0.5
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, a=a, m=m)
        for work, program, theirs in [
            ("Making a mask", "@a > 0.5", lambda: a > 0.5),
            ("Counting a mask", "sum(@m)", lambda: np.count_nonzero(m)),
            ("Selecting by a mask", "@a[@m]", lambda: a[m]),
            ("Summing under a mask", "sum(@a[@m])", lambda: a @ m),
        ]:
            seconds = timing(partial(run, client, program), 0.7)
            versus(f"{work}, 50 million", seconds, "NumPy", timing(theirs, 0.7))
        remove(client, "am")


def numpy_adam(w, m, v, g):
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    w -= 0.001 * m / (np.sqrt(v) + 1e-8)


def numexpr_adam(**named):
    numexpr.evaluate("0.9 * m + 0.1 * g", named, out=named["m"])
    numexpr.evaluate("0.999 * v + 0.001 * g * g", named, out=named["v"])
    numexpr.evaluate("w - 0.001 * m / (sqrt(v) + 1e-8)", named, out=named["w"])


def dense_adam(daemon):
    state = {name: uniform(20_000_000, seed) for seed, name in enumerate("wmvg")}
    with pbdclient.connect(daemon.url, progress=False) as client:
        *_, g = keep(client, **state)
        seconds = timing(partial(client.eval, ADAM, g=g, rate=0.001))
        remove(client, state)
    for peer, work, target in [
        ("NumPy", partial(numpy_adam, **state), 4),
        ("numexpr", partial(numexpr_adam, **state), 2),
        ("PyTorch, fused", pytorch.fused_adam(20_000_000), 1.5),
    ]:
        versus("Dense Adam step, 20 million", seconds, peer, timing(work, 0.7), target)


def sparse_row(count, length, seed):
    random = np.random.default_rng(seed)
    keys = np.unique(random.integers(length, size=count)).astype(np.int32)
    rows = np.array([0, len(keys)], np.int32)
    return scipy.sparse.csr_array((random.random(len(keys)) + 1, keys, rows), (1, length))


def sparse_vectors(daemon):
    a, b, few, more = (sparse_row(n, 10**9, i) for i, n in enumerate([10**7, 10**7, 1000, 1000]))
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, a=a, b=b, few=few, more=more)

        def ours(program):
            return timing(partial(run, client, program), 0.7)

        for work, sign, theirs in [("add", "+", a.__add__), ("multiply", "*", a.multiply)]:
            seconds, peer = ours(f"@a {sign} @b"), timing(partial(theirs, b), 0.7)
            versus(f"Sparse {work}, 10 million keys of a billion", seconds, "SciPy", peer, 2.5)
        seconds, alone = ours("@few * @a"), ours("@few * @more")
        of = f"{seconds / alone:.1f}x that of 1,000 times 1,000"
        bound("1,000 keys times 10 million", duration(seconds), "2x", seconds <= 2 * alone, of)
        remove(client, ["a", "b", "few", "more"])


def lazy_steps(client, held, gradients):
    """The time of a step on keys that are held. Untimed steps first bring in all of them."""
    for name in "wmv":
        client.create(2**40, name, scratch=True, storage="hash")
    keys = np.random.default_rng(0).integers(2**40, size=held)
    for piece in np.array_split(keys, 4):
        g = Sparse(piece, 1.0, 2**40)
        client.eval(ADAM, g=g, at=g, rate=0.001)
    batches = iter([keys[rows % held] for rows, _ in gradients])

    def step():
        g = Sparse(next(batches), gradients[0][1], 2**40)
        client.eval(ADAM, g=g, at=g, rate=0.001)

    return timing(step, most=len(gradients))


def lazy_adam(daemon):
    random, held = np.random.default_rng(1), 50_000_000
    gradients = [(random.integers(held, size=10**5), random.random(10**5)) for _ in range(30)]
    with pbdclient.connect(daemon.url, progress=False) as client:
        fewer = lazy_steps(client, held // 10, gradients)
        remove(client, "wmv")
        seconds = lazy_steps(client, held, gradients)
        remove(client, "wmv")
    theirs = timing(pytorch.sparse_adam(held, 10**5), 5, len(gradients))
    versus("Lazy Adam, 100,000 keys of 50 million held", seconds, "PyTorch's SparseAdam", theirs, 2)
    growth = seconds / fewer
    bound("The same, against 5 million held", f"{growth:.2f}x", "1.25x", growth <= 1.25)


def vector_memory(daemon):
    """By the workers' resident memory, once they have handed back what they had freed."""

    def resident():
        time.sleep(2.5)
        return held_bytes(daemon.ranks()[1:])

    x = Sparse(np.random.default_rng(0).integers(2**40, size=10**7), 1.0, 2**40)
    with pbdclient.connect(daemon.url, progress=False) as client:
        for storage, target in [("sorted", 16), ("hash", 32)]:
            held = client.put(x, storage=storage)
            full = resident()
            held.release()
            each = round((full - resident()) / len(x.keys), 1)
            work = f"Memory for each stored f64, {storage}"
            bound(work, f"{each} bytes", f"{target} bytes", round(each) <= target)


BENCHMARKS = [dense_vectors, masks, dense_adam, sparse_vectors, lazy_adam, vector_memory]
