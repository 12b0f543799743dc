"""Times one case through each interface that it has."""

import contextlib
import functools
import re
import shlex
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

import pbdclient
from bench import timing
from bench.r import peers_rscript
from bench.survey import Race
from bench.survey.sessions import RSession
from harness import rpackage

SECONDS = 0.12  # for the repeats of each timing
BRIEFLY = 0.01
IN_OUR_R = re.compile(r"\b(pbd_|(cluster|dbscan|fastcluster|vegan)::)")  # Debian has these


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


def verifier(job, peer):
    """verify(interface, values) compares them with the peer's."""
    if job.tolerance is None:
        return lambda *_: None
    theirs, agree = peer(), job.agree or partial(check, tolerance=job.tolerance)

    def verify(interface, ours):
        try:
            agree(ours, theirs)
        except AssertionError as error:
            error.add_note(f"The values through {interface} are not the peer's: {job}")
            raise

    return verify


def save(stem, value):
    if isinstance(value, pd.Series):
        value.to_csv(path := stem.with_suffix(".csv"), index=False)
    elif sparse.issparse(value):
        sparse.save_npz(path := stem.with_suffix(".npz"), value, compressed=False)
    else:
        np.save(path := stem.with_suffix(".npy"), np.asarray(value))
    return path


def load(path):
    """Of an archive that is no sparse matrix, the first array."""
    if path.suffix != ".npz":
        return (pd.read_csv if path.suffix == ".csv" else np.load)(path)
    with np.load(path) as archive:
        return sparse.load_npz(path) if "format" in archive else archive[archive.files[0]]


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
        session = self.enter_context(RSession(peers_rscript(), None, self.daemon.folder))
        session.number("library(Matrix); 0")
        return session

    def session_of(self, code):
        return self.our_r if IN_OUR_R.search(code) else self.peers_r

    def timing(self, work):
        if isinstance(work, str):
            return self.session_of(work).timing(work, SECONDS)
        seconds = timing(work, SECONDS)
        # A slow first call is the only one, and may have been compiling.
        return timing(work, SECONDS) if seconds == seconds.first else seconds

    def fastest(self, peers):
        times = {}
        for name, peer in peers.items():
            times[name] = self.timing(peer)
            let_threads_rest()
        return min(times.items(), key=lambda pair: pair[1])

    def laps(self, case, rng):
        if isinstance(case, Race):
            return self._race(case, rng)
        return self._job(case, {name: x.make(rng) for name, x in case.inputs.items()})

    def _race(self, race, rng):
        if self.resident_only and race.through != "resident":
            return
        ours, peers = race.prepare(self.daemon, self.client, rng)
        ways = {race.through: ours} if callable(ours) else zip(race.through, ours, strict=True)
        times = {through: self.timing(work) for through, work in dict(ways).items()}
        peer = self.fastest(peers)
        for through, seconds in times.items():
            yield Lap(str(race), through, seconds, *peer)

    def _job(self, job, inputs):
        client, lap = self.client, partial(Lap, str(job))
        peers = {name: partial(peer, **inputs) for name, peer in job.peers.items()}
        verify = verifier(job, next(iter(peers.values())))
        peer = self.fastest(peers)
        sent = {name: x for name, x in inputs.items() if not getattr(job.inputs[name], "local", 0)}
        held = inputs | {name: client.put(value) for name, value in sent.items()}
        seconds = timing(lambda: finished(job.ours(client, **held)), SECONDS)
        yield lap("resident", seconds, *peer)
        result = finished(job.ours(client, **held))
        verify("Python", values := fetched(result))
        if self.resident_only:
            return
        moving = timing(lambda: [fetched(result), *map(client.put, sent.values())], BRIEFLY)
        held = result = None
        seconds = timing(lambda: fetched(job.ours(client, **inputs)), SECONDS)
        yield lap("Python", seconds, *peer, moving)
        if job.pbdctl:
            seconds, filing = self._pbdctl(job, inputs, values, verify)
            yield lap("pbdctl", seconds, peer[0], peer[1] + filing, moving + filing)
        if job.r:
            yield lap("R", *self._r(job, inputs, verify), moving)

    def _pbdctl(self, job, inputs, values, verify):
        """Its time, and NumPy's for the same files. A peer's start is left out."""
        folder = self.daemon.folder
        files = {name: save(folder / name, value) for name, value in inputs.items()}
        words, output = shlex.split(job.pbdctl), folder / f"out.{job.output}"
        for name, path in files.items():
            words = [word.replace(f"{{{name}}}", str(path)) for word in words]
        seconds = timing(lambda: self.daemon.ctl(*words, "-o", output), SECONDS)
        verify("pbdctl", load(output))
        if isinstance(values, pbdclient.Sparse):
            values = values.keys, values.values
        results = values if isinstance(values, tuple) else [values]

        def filing():
            return [*map(load, files.values()), *(save(folder / "peer", x) for x in results)]

        return seconds, timing(filing, BRIEFLY)

    def _r(self, job, inputs, verify):
        sessions = {self.our_r, *map(self.session_of, job.r_peers.values())}
        for session in sessions:
            for name, value in inputs.items():
                session.assign(name, value)
        times = self.our_r.timing(job.r, SECONDS), *self.fastest(job.r_peers)
        if job.r_values:
            verify("R", self.our_r.value(f"(function(result) {job.r_values})({job.r})"))
        for session in sessions:
            session.number(f"rm({', '.join(inputs)}); gc(); 0")
        return times
