"""Times one case through each interface that it has."""

import contextlib
import functools
import shlex
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

import pbdclient
from bench import timing
from bench.r import peers_rscript
from bench.survey import Race
from bench.survey.sessions import RSession
from harness import rpackage

SECONDS = 0.12  # for the repeats of each timing
BRIEFLY = 0.01


@dataclass
class Lap:
    work: str
    through: str
    seconds: float
    peer: str
    peer_seconds: float
    moving: float = 0  # the time of sending the inputs and fetching the result, and nothing else

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    @property
    def target(self):
        if self.peer_seconds <= 0.05 or self.moving > self.peer_seconds:
            return None
        return 2 if self.through == "resident" else 1


def finished(result):
    return result.compute() if isinstance(result, pbdclient.Expression) else result


def fetched(result):
    result = finished(result)
    if isinstance(result, pbdclient.Dataset):
        return result.entries() if result.is_sparse else result.get()
    return result


def check(ours, theirs, tolerance):
    """A tuple, as knn gives, is compared by its first member."""
    ours, theirs = (each[0] if isinstance(each, tuple) else each for each in (ours, theirs))
    if isinstance(ours, pbdclient.Sparse):
        ours = ours.to_scipy()
    if sparse.issparse(ours):
        assert abs(ours - theirs).max() <= tolerance * abs(theirs).max()
        return
    ours, theirs = np.asarray(ours), np.asarray(theirs).reshape(np.shape(ours))
    some = tuple(slice(None, None, 1 + length // 500) for length in ours.shape)
    ours, theirs = ours[some].astype(float), theirs[some].astype(float)
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * largest)


def save(stem, value):
    if sparse.issparse(value):
        sparse.save_npz(path := stem.with_suffix(".npz"), value, compressed=False)
    else:
        np.save(path := stem.with_suffix(".npy"), np.asarray(value))
    return path


def load(path):
    return (sparse.load_npz if path.suffix == ".npz" else np.load)(path)


def let_threads_rest():
    """OpenBLAS's threads spin for a while after their work, on the cores of whoever is next."""
    for _ in range(30):
        before = time.process_time()
        time.sleep(BRIEFLY)
        if time.process_time() - before < BRIEFLY / 5:
            return


class Course(contextlib.ExitStack):
    def __init__(self, daemon, resident_only):
        super().__init__()
        self.daemon, self.resident_only = daemon, resident_only
        self.client = self.enter_context(pbdclient.connect(daemon.url, progress=False))

    @functools.cached_property
    def our_r(self):
        env = rpackage.install(self.daemon)
        session = self.enter_context(RSession("Rscript", env, self.daemon.folder))
        session.number("library(pbdclient); 0")
        return session

    @functools.cached_property
    def peers_r(self):
        return self.enter_context(RSession(peers_rscript(), None, self.daemon.folder))

    def fastest(self, peers):
        times = {}
        for name, peer in peers.items():
            times[name] = (self.peers_r.timing if isinstance(peer, str) else timing)(peer, SECONDS)
            let_threads_rest()
        return min(times.items(), key=lambda pair: pair[1])

    def laps(self, case, rng):
        if not isinstance(case, Race):
            yield from self._job(case, {name: x.make(rng) for name, x in case.inputs.items()})
        elif case.through == "resident" or not self.resident_only:
            ours, peers = case.prepare(self.daemon, self.client, rng)
            yield Lap(str(case), case.through, timing(ours, SECONDS), *self.fastest(peers))

    def _job(self, job, inputs):
        client, lap = self.client, partial(Lap, str(job))
        peers = {name: partial(peer, **inputs) for name, peer in job.peers.items()}
        peer = self.fastest(peers)
        held = {name: client.put(value) for name, value in inputs.items()}
        seconds = timing(lambda: finished(job.ours(client, **held)), SECONDS)
        yield lap("resident", seconds, *peer)
        result = finished(job.ours(client, **held))
        values = fetched(result)
        if job.tolerance is not None:
            check(values, next(iter(peers.values()))(), job.tolerance)
            let_threads_rest()
        if self.resident_only:
            return
        moving = timing(lambda: [fetched(result), *map(client.put, inputs.values())], BRIEFLY)
        held = result = None
        seconds = timing(lambda: fetched(job.ours(client, **inputs)), SECONDS)
        yield lap("Python", seconds, *peer, moving)
        if job.pbdctl:
            seconds, filing = self._pbdctl(job, inputs, values)
            yield lap("pbdctl", seconds, peer[0], peer[1] + filing, moving + filing)
        if job.r:
            yield lap("R", *self._r(job, inputs), moving)

    def _pbdctl(self, job, inputs, values):
        """Its time, and NumPy's for the same files. A peer's start is left out."""
        folder = self.daemon.folder
        files = {name: save(folder / name, value) for name, value in inputs.items()}
        words = shlex.split(job.pbdctl)
        for name, path in files.items():
            words = [word.replace(f"{{{name}}}", str(path)) for word in words]
        seconds = timing(
            lambda: self.daemon.ctl(*words, "-o", folder / f"out.{job.output}"), SECONDS
        )
        if isinstance(values, pbdclient.Sparse):
            values = values.keys, values.values
        results = values if isinstance(values, tuple) else [values]

        def filing():
            return [*map(load, files.values()), *(save(folder / "peer", x) for x in results)]

        return seconds, timing(filing, BRIEFLY)

    def _r(self, job, inputs):
        sessions = self.our_r, self.peers_r
        for session in sessions:
            for name, value in inputs.items():
                session.assign(name, value)
        times = self.our_r.timing(job.r, SECONDS), *self.fastest(job.r_peers)
        for session in sessions:
            session.number(f"rm({', '.join(inputs)}); gc(); 0")
        return times
