"""The R package's whole trip, from a matrix in R to a result in R."""

from bench import bound, versus
from bench.conda import environment
from harness import rpackage

PACKAGES = ["data.table", "Matrix", "matrixStats", "parallelDist", "RANN", "Rfast"]

PRELUDE = """
timing <- function(work, seconds = 1) {
  work <- substitute(work)
  times <- NULL
  while (length(times) < 200 && (sum(times) < seconds || length(times) < 4 && min(times) < 2)) {
    if (any(times > 0.05)) gc()
    start <- Sys.time()
    eval.parent(work)
    times <- c(times, as.double(Sys.time() - start, units = "secs"))
  }
  median(if (length(times) > 1) times[-1] else times)
}
points <- function(rows, columns) {
  set.seed(1)
  x <- rnorm(rows * columns)
  dim(x) <- c(rows, columns)
  x
}
"""


def numbers(code, env, rscript="Rscript"):
    script = f"{PRELUDE}\ncat({{ {code} }})"
    return [float(word) for word in rpackage.run([rscript, "-e", script], env).split()]


def peers_rscript():
    """Debian lacks some of the peers, so they come with an R of their own from conda-forge."""
    return environment("r-peers", *(f"r-{name.lower()}" for name in PACKAGES)) / "bin/Rscript"


def dist(daemon):
    rscript = peers_rscript()
    threads = daemon.json("status")["workers"]
    peers = {
        "parallelDist": f"parallelDist::parDist(x, threads = {threads})",
        "Rfast": "Rfast::Dist(x)",
        "Rfast, vector": 'Rfast::Dist(x, result = "vector")',
        "Rfast, parallel": "Rfast::Dist(x, parallel = TRUE)",
        "Rfast, parallel vector": 'Rfast::Dist(x, result = "vector", parallel = TRUE)',
    }
    timed = "x <- points(8000, 128); timing({})".format
    (ours,) = numbers(timed("pbdclient::pbd_dist(x)"), rpackage.install(daemon))
    times = {name: numbers(timed(call), None, rscript)[0] for name, call in peers.items()}
    for name, seconds in times.items():
        target = 5 if seconds == min(times.values()) else None
        versus("R pbd_dist, 8,000 x 128", ours, name, seconds, target)


def memory(daemon):
    code = """
    library(pbdclient)
    peak <- function() {
      line <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
      1024 * as.double(gsub("[^0-9]", "", line))
    }
    x <- points(8000, 128)
    before <- peak()
    d <- pbd_dist(x)
    (peak() - before - 8 * length(d)) / 1e6
    """
    (extra,) = numbers(code, rpackage.install(daemon))
    bound("R pbd_dist, memory beyond input and result", f"{extra:.0f} MB", "50 MB", extra <= 50)


def crossover(daemon):
    """The fewest rows, in steps of a tenth, at which pbd_dist is faster than dist."""
    widths = [2, 16, 128, 1024]
    code = f"""
    library(pbdclient)
    sapply(c{tuple(widths)}, function(columns) {{
      for (rows in unique(round(8 * 1.1^(0:70)))) {{
        x <- points(rows, columns)
        if (timing(pbd_dist(x), 0.02) < timing(dist(x), 0.02)) return(rows)
      }}
      Inf
    }})
    """
    for columns, rows in zip(widths, numbers(code, rpackage.install(daemon)), strict=True):
        bound(f"R pbd_dist overtakes dist, {columns:,} columns", f"{rows:.0f} rows", "", True)


def apply(daemon):
    code = """
    library(pbdclient)
    x <- points(200000, 200)
    held <- pbd_put(x)
    ours <- c(timing(pbd_apply(x, 1, median)), timing(pbd_apply(held, 1, median)))
    c(ours, timing(apply(x, 1, median)))
    """
    sent, resident, theirs = numbers(code, rpackage.install(daemon))
    versus("R pbd_apply, row medians of 200,000 x 200", sent, "apply", theirs)
    versus("The same, on a handle", resident, "apply", theirs, 50)


def handles(daemon):
    """R's usual functions on a handle, whose rows and columns have labels."""
    env = rpackage.install(daemon)
    lines = ["scale(x)", "x[x[, 1] > 0, ]", "cor(x)"]
    for rows, columns in [(100, 10), (100_000, 200)]:
        code = f"""
        library(pbdclient)
        local <- points({rows}, {columns})
        dimnames(local) <- lapply(dim(local), function(n) paste0("label", seq_len(n)))
        sapply(list(pbd_put(local), local), \\(x) c({", ".join(f"timing({e})" for e in lines)}))
        """
        times = numbers(code, env)
        for line, ours, theirs in zip(lines, times[: len(lines)], times[len(lines) :], strict=True):
            versus(f"R {line} on a handle, {rows:,} x {columns}", ours, "a matrix", theirs)


BENCHMARKS = [dist, apply, handles, memory, crossover]
