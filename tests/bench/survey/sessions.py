"""R processes that stay up, so that a case pays neither for their start nor for their packages."""

import subprocess

import numpy as np
import pandas as pd
from scipy import sparse

from bench.r import PRELUDE

SERVE = """
export <- function(x, path) {
  is_sparse <- inherits(x, "sparseMatrix")
  values <- if (is_sparse) unlist(Matrix::mat2triplet(x), use.names = FALSE) else as.vector(x)
  writeBin(as.double(c(NROW(x), NCOL(x), values)), path)
  as.integer(is_sparse)
}
orders <- file("stdin", "r")
while (length(path <- readLines(orders, 1))) cat(source(path)$value, "\\n")
"""


class RSession:
    def __init__(self, rscript, env, folder):
        self.folder = folder
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([rscript, "-e", PRELUDE + SERVE], env=env, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def number(self, code):
        script = self.folder / "order.R"
        script.write_text(code)
        print(script, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def timing(self, code, seconds):
        return self.number(f"timing({{ {code} }}, {seconds})")

    def value(self, code):
        """As an array of doubles, or a SciPy sparse array."""
        path = self.folder / "value.bin"
        is_sparse = self.number(f'export({{ {code} }}, "{path}")')
        rows, columns, rest = np.split(np.fromfile(path), [1, 2])
        shape = int(rows[0]), int(columns[0])
        if not is_sparse:
            return rest.reshape(shape, order="F")
        i, j, values = rest.reshape(3, -1)
        return sparse.csr_array((values, (i.astype(int) - 1, j.astype(int) - 1)), shape)

    def assign(self, name, value):
        self.number(f"{name} <- {self._code_of(name, value)}; 0")

    def _code_of(self, name, value):
        if isinstance(value, pd.DataFrame):
            names = ", ".join(f'paste0("name", seq_len({length}))' for length in value.shape)
            return f"`dimnames<-`({self._code_of(name, value.to_numpy())}, list({names}))"
        if isinstance(value, pd.Series):
            return f"factor({self._code_of(name, value.factorize()[0])})"
        if sparse.issparse(value):
            entries = value.tocoo()
            parts = {"i": entries.row + 1, "j": entries.col + 1, "x": entries.data.astype(float)}
            given = ", ".join(f"{key} = {self._code_of(key, part)}" for key, part in parts.items())
            return f"Matrix::sparseMatrix({given}, dims = c{value.shape})"
        mode, dtype = ("double", "f8") if value.dtype.kind == "f" else ("integer", "i4")
        path = self.folder / f"{name}.bin"
        np.asarray(value, dtype).ravel("F").tofile(path)
        vector = f'readBin("{path}", "{mode}", {value.size})'
        return vector if value.ndim == 1 else f"`dim<-`({vector}, c{value.shape})"
