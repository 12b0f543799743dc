"""Logistic regression on hashed sparse features, trained by several clients at once.

The model is a vector of 2^40 weights on the workers. Each client reads the weights that a batch
needs, and sends its gradient with a program that takes one step at those keys.

The file has a row on each line, as LIBSVM writes it: a label, and then name:value pairs.
"""

import argparse
import hashlib
import math
import multiprocessing
import uuid
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import pbdclient

KEYS = 1 << 40
BATCH = 16

# Both run at the keys of the gradient g. {w}, {a} and {b} are vectors, and {t} counts the steps.
STEPS = {
    "adam": """
        {t} <- {t} + 1
        {a} <- 0.9 * {a} + 0.1 * g
        {b} <- 0.999 * {b} + 0.001 * g^2
        rate <- 0.2 / sqrt({t}) * sqrt(1 - 0.999^{t}) / (1 - 0.9^{t})
        {w} <- {w} - rate * {a} / (sqrt({b}) + 1e-8)
    """,
    "ftrl": """
        squares <- {b} + g^2
        {a} <- {a} + g - (sqrt(squares) - sqrt({b})) / 0.5 * {w}
        {b} <- squares
        {w} <- -sign({a}) * pmax(abs({a}) - 0.01, 0) / ((1 + sqrt(squares)) / 0.5 + 1)
    """,
}

Row = tuple[float, NDArray[np.int64], NDArray[np.float64]]  # 0 or 1, keys, values


def key_of(feature: str) -> int:
    return int.from_bytes(hashlib.blake2b(feature.encode(), digest_size=5).digest(), "little")


def read_rows(path: Path) -> list[Row]:
    rows = []
    for label, *pairs in map(str.split, filter(str.strip, path.read_text().splitlines())):
        features = [("intercept", "1"), *(pair.rsplit(":", 1) for pair in pairs)]
        keys = np.array([key_of(name) for name, _ in features])
        values = np.array([float(value) for _, value in features])
        rows.append((float(float(label) > 0), keys, values))
    return rows


def margins(weights: pbdclient.Dataset, rows: list[Row]) -> NDArray[np.float64]:
    _, keys, values = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, keys[:-1])])
    return np.add.reduceat(weights[np.concatenate(keys)].get() * np.concatenate(values), starts)


def gradient(weights: pbdclient.Dataset, rows: list[Row]) -> pbdclient.Sparse:
    """A key that several rows have is repeated, and the workers sum it."""
    labels, keys, values = zip(*rows, strict=True)
    errors = (1 + np.tanh(margins(weights, rows) / 2)) / 2 - labels
    terms = np.concatenate([error * each for error, each in zip(errors, values, strict=True)])
    return pbdclient.Sparse(np.concatenate(keys), terms / len(rows), KEYS)


def learn(program: str, model: str, rows: list[Row], epochs: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    with pbdclient.connect() as client:
        weights = client[model]
        for _ in range(epochs):
            order = random.permutation(len(rows))
            for first in range(0, len(rows), BATCH):
                g = gradient(weights, [rows[i] for i in order[first : first + BATCH]])
                client.eval(program, g=g, at=g)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--optimiser", choices=STEPS, default="adam")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=50)
    given = parser.parse_args()
    rows = read_rows(given.file)
    names = {role: f"{role}_{uuid.uuid4().hex}" for role in "wabt"}
    program = STEPS[given.optimiser].format(**{role: f"@{name}" for role, name in names.items()})
    with pbdclient.connect() as client:
        weights, *_ = (client.create(KEYS, names[role], scratch=True) for role in "wab")
        client.put(0.0, names["t"], scratch=True)
        # Each client passes over all rows, so the one that ends last favours none of them.
        epochs = math.ceil(given.epochs / given.clients)
        shares = [(program, names["w"], rows, epochs, seed) for seed in range(given.clients)]
        try:
            with multiprocessing.get_context("spawn").Pool(given.clients) as pool:
                pool.starmap(learn, shares)
            signed = margins(weights, rows) * [2 * label - 1 for label, _, _ in rows]
        finally:
            for name in names.values():
                del client[name]
    print(f"accuracy {np.mean(signed > 0):.4f}, log loss {np.logaddexp(0, -signed).mean():.4f}")


if __name__ == "__main__":
    main()
