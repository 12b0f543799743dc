"""Neighbours by inner product, and those of sparse rows."""

from dataclasses import replace

from bench.survey import Dense, compressed
from bench.survey.neighbours import BRUTE, by_top_products, faiss, knn


def by_faiss(k, _, x, y):
    return faiss().knn(y, x, k, faiss().METRIC_INNER_PRODUCT)


def by_full_rows(k, method, x, y=None):
    """Each query must share a column with at least k rows."""
    found = by_top_products(k, method, x, y).data.reshape(-1, k + (y is None))
    return 1 - found[:, -k:] if method == "cosine" else found[:, -k:]


def beside_r(job, products):
    """R has no quicker way to the greatest products than to make them all."""
    greatest = f"Rfast::colMaxs(as.matrix({products}))"
    return replace(job, r_peers={"Rfast, the nearest alone": greatest})


def cases(draw):
    size, topn = draw.size, {"sparse_dot_topn": by_full_rows}
    for least, most, queries in (200, 800, 300), (16, 64, 1500):
        columns = size(least, most)
        x, y = (Dense((size(n, 1.3 * n), columns), dtype="f4") for n in (50_000, queries))
        job = knn(size(5, 50), x, y, peers={"FAISS": by_faiss}, method="dot", everywhere=least > 99)
        yield beside_r(job, "tcrossprod(x, y)")
    rows = size(30_000, 40_000)
    x = compressed((rows, size(20_000, 40_000)), 30 * rows, dtype=draw.choice("f4", "f8"))
    yield knn(size(5, 30), x, peers=topn, method="cosine")
    columns = size(5000, 10_000)
    x, y = (compressed((n, columns), 100 * n) for n in (size(20_000, 30_000), size(1000, 1500)))
    yield beside_r(
        knn(size(5, 30), x, y, peers=topn, method="dot", everywhere=True), "tcrossprod(x, y)"
    )
    rows = size(3000, 4000)
    yield knn(size(5, 30), compressed((rows, size(2000, 20_000)), 80 * rows), peers=BRUTE)
