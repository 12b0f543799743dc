"""Clients that lose their connection: they get their results, and nothing happens twice."""

import contextlib
import functools
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance
from trials import crashes

import pbdclient
from harness.daemon import DEADLINE_SECONDS, Daemon, eventually, suspend
from harness.long_jobs import ENDLESS_INPUT, cancel, fill_queue, held, with_slow_plugin
from harness.relay import Relay
from harness.wire import RELEASE

X = np.random.default_rng(0).random((100, 1024))
MINKOWSKI = ["--method", "minkowski", "--p", "2.7"]
UPDATE = "@sum <- @sum + g; sum(@sum)"


def assert_distances(distances):
    assert_allclose(distances, distance.pdist(X, "minkowski", p=2.7))


@pytest.fixture(scope="module")
def own():
    with Daemon().configure(workers=2) as daemon:
        daemon.ctl("start")
        yield daemon


@contextlib.contextmanager
def cut_once(daemon, after):
    """The address of a relay that drops the first connection in place of passing on more than
    `after` bytes from the daemon. The list that comes with it tells whether it has."""
    path, cuts = daemon.folder / "relay", []

    def pass_on(source, sink, limit):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (limit := limit - len(data)) >= 0:
                sink.sendall(data)
        cuts.extend([True] * (limit < 0))
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve(listener, pool, ends):
        limit = after
        with contextlib.suppress(OSError):
            while True:
                client = ends.enter_context(listener.accept()[0])
                front = ends.enter_context(socket.socket(socket.AF_UNIX))
                front.connect(str(daemon.home / "socket"))
                pool.submit(pass_on, client, front, np.inf)
                pool.submit(pass_on, front, client, limit)
                limit = np.inf

    with contextlib.ExitStack() as ends, ThreadPoolExecutor(8) as pool:
        listener = ends.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        pool.submit(serve, listener, pool, ends)
        try:
            yield f"ipc://{path}", cuts
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            path.unlink()


def at_every_reply(daemon, work):
    """Runs `work(url)` with a cut in each reply after the greeting, and returns how often."""
    handshake, least_reply, stamp, release = 8, 17, 9, 2 + len(RELEASE)
    greeting = handshake + least_reply + stamp + release
    for count, after in enumerate(range(greeting, 10_000, least_reply), 1):
        with cut_once(daemon, after) as (url, cuts):
            work(url)
        if not cuts:
            assert count > 1
            return count
    raise AssertionError("every connection was cut")


@pytest.mark.parametrize("verb", ["put", "eval", "rm"])
def test_pbdctl_does_everything_once_wherever_its_connection_is_cut(own, verb):
    printed = []

    def work(url):
        for words in ["put", "-", "@new"], ["eval", UPDATE, "--arg", "g=-"], ["rm", "@new"]:
            env = {"PBD_URL": url} if words[0] == verb else {}
            printed.append(own.ctl(*words, input="1\n2\n", env=env))

    own.ctl("put", "-", "@sum", "--replace", input="0\n0\n")
    count = at_every_reply(own, work)
    assert "".join(printed).split() == [str(3 * n) for n in range(1, count + 1)]


def test_python_does_everything_once_wherever_its_connection_is_cut(own):
    sums = []

    def work(url):
        with pbdclient.connect(url) as client:
            sums.append(client.eval(UPDATE, g=client.put([1.0, 2], name="new")).get().item())
            del client["new"]

    own.ctl("put", "-", "@sum", "--replace", input="0\n0\n")
    count = at_every_reply(own, work)
    assert sums == list(range(3, 3 * count + 1, 3))


@contextlib.contextmanager
def kill_during_the_job(daemon, victim):
    """The block starts a client that asks for Minkowski distances. The workers are suspended when
    they have its input, so that the job cannot end before the victim is killed."""
    workers = daemon.ranks()[1:]
    with Relay(daemon, in_place=True) as relay:
        relay.before(b"minkowski", lambda: suspend(workers))
        yield
        assert relay.caught.wait(DEADLINE_SECONDS)
    eventually(lambda: [job["state"] for job in daemon.json("jobs")] == ["running"])
    crashes.kill(daemon, victim)


@pytest.mark.parametrize("victim", ["worker", "front end", "everything"])
def test_a_waiting_command_gets_its_result_from_a_pipe(own, victim):
    out = own.folder / f"{victim}.npy"
    words = ["pbdctl", "dist", "-", *MINKOWSKI, "-o", out]
    with subprocess.Popen(["cat", own.file(X)], stdout=subprocess.PIPE) as cat:
        with kill_during_the_job(own, victim):
            command = subprocess.Popen(words, env=own.env, stdin=cat.stdout)
        assert command.wait(DEADLINE_SECONDS) == 0
    assert_distances(np.load(out))


def test_pdist_gets_its_result(own, monkeypatch):
    monkeypatch.setenv("PBD_URL", own.url)
    with ThreadPoolExecutor() as pool, kill_during_the_job(own, "worker"):
        result = pool.submit(pbdclient.pdist, X, "minkowski", p=2.7)
    assert_distances(result.result())


def printed_across(daemon, words, disturb):
    """The outcome of a command that is disturbed while it waits for its reader."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["pbdctl", *words], env=daemon.env, **pipes) as command:
        start = command.stdout.read(1000)
        disturb()
        rest, complaints = command.communicate(timeout=DEADLINE_SECONDS)
    return command.returncode, (start + rest).decode(), complaints.decode()


def test_standard_output_is_not_printed_twice(own):
    words = ["dist", own.file(np.arange(2000.0))]
    outcome = printed_across(own, words, lambda: crashes.kill(own, "front end"))
    is_same = outcome == (0, own.ctl(*words), "")
    assert is_same


def test_standard_output_never_mixes_two_values(own):
    def replace():
        crashes.kill(own, "front end")
        own.put("@long", np.ones(4_000_000))

    status, _, said = printed_across(own, ["get", own.put("@long", np.zeros(4_000_000))], replace)
    assert status == 1
    assert "incomplete" in said


def test_only_handles_to_datasets_that_last_survive_a_restart(own):
    with pbdclient.connect(own.url) as client:
        named, unnamed = client.put([1, 2], name="kept"), client.put([3, 4])
        scratch = client.put([5, 6], name="fleeting", scratch=True)
        replaced = client.put([7, 8], name="replaced")
        client.put([9, 10], name="replaced", replace=True)
        crashes.kill(own, "worker")
        assert_array_equal(client.dist(named).get(), [1])
        assert_array_equal(named, [1, 2])
        for lost in unnamed, scratch, replaced:
            for use in lost.get, functools.partial(client.dist, lost):
                with pytest.raises(pbdclient.NotFoundError, match="lost in a restart"):
                    use()


def test_a_detached_job_outlives_everything(own):
    own.ctl("put", own.file(ENDLESS_INPUT), "@endless")
    ahead = fill_queue(own, "@endless")
    job = own.ctl("dist", own.file(X), *MINKOWSKI, "--detach").strip()
    crashes.kill(own, "everything")
    cancel(own, ahead)
    assert_distances(own.array("wait", job))


def test_a_daemon_that_says_it_is_stopping_is_not_waited_for(fresh):
    """The daemon drains until the put has failed, so a put that waited for it would time out."""
    with_slow_plugin(fresh, drain_seconds=3600).start(1).put("@x", X)
    with pbdclient.connect(fresh.url) as client, ThreadPoolExecutor() as pool:
        with held(fresh):
            draining = pool.submit(fresh.run, "eval", "slow::wait(@x)", "-o", "@d")
            eventually(client.jobs)
            stopping = pool.submit(fresh.ctl, "stop")
            eventually(lambda: "stopping" in fresh.ctl("logs"))
            with pytest.raises(pbdclient.UnreachableError, match="stopping"):
                pool.submit(client.put, [1]).result(DEADLINE_SECONDS)
        assert draining.result().returncode == 0
        stopping.result()


def test_a_small_result_of_a_program_serves_like_any_other(own):
    with pbdclient.connect(own.url) as client:
        client.put(pd.Series([1.0, 2, 3], list("abc")), name="labelled", scratch=True)
        doubled = client.eval("@labelled * 2")
        assert_array_equal(doubled[::-2], [6, 2])
        assert (doubled + 1).compute().to_pandas().to_dict() == {"a": 3, "b": 5, "c": 7}


@pytest.mark.release_only
def test_a_few_kills_lose_nothing_and_repeat_nothing():
    assert crashes.survive_kills(6).faults == []
