"""Clients whose connection is lost with a request in flight, for a moment or for a long time."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pbdclient
from harness import damage
from harness.daemon import DEADLINE_SECONDS, eventually
from harness.relay import Relay
from harness.wire import RELEASE, Wire, describe, frame

INCREMENT = "@n <- @n + 1"
HELLO = frame(hello={"version": 1, "release": RELEASE})


@pytest.fixture
def relay(fresh):
    fresh.start(1).ctl("put", "-", "@n", input="0\n")
    with Relay(fresh) as made:
        yield made


def by_pbdctl(daemon, url, program):
    done = daemon.run("eval", program, env={"PBD_URL": url})
    return done.stderr if done.returncode else done.stdout.strip() or "done"


def by_python(daemon, url, program):
    with pbdclient.connect(url, progress=False) as client:
        try:
            result = client.eval(program)
            return "done" if "<-" in program else f"{result.get():g}"
        except pbdclient.Error as error:
            return str(error)


clients = pytest.mark.parametrize("client_kind", [by_pbdctl, by_python])


@contextlib.contextmanager
def in_flight(relay, daemon, client_kind, program, passes=True, marker=None):
    """The client gets its connection back when the block ends."""
    with ThreadPoolExecutor(1) as pool:
        relay.swallow(marker or program.encode(), passes)
        said = pool.submit(client_kind, daemon, relay.url, program)
        assert relay.caught.wait(DEADLINE_SECONDS)
        try:
            yield said
        finally:
            relay.cut()


def let_outcomes_expire(daemon):
    daemon.ctl("stop")
    with contextlib.closing(sqlite3.connect(daemon.home / "catalogue.sqlite")) as database:
        database.executescript("UPDATE records SET expires = 1 WHERE type = 'Outcome'")
    daemon.start(1)


@clients
def test_a_client_whose_connection_drops_gets_its_result(fresh, relay, client_kind):
    """nng dials again by itself about every other time."""
    for count in range(1, 9):
        with in_flight(relay, fresh, client_kind, INCREMENT) as said:
            eventually(lambda n=count: fresh.ctl("get", "@n") == f"{n}\n")
        assert said.result() == "done"
    assert fresh.ctl("get", "@n") == "8\n"


def test_pbdctl_says_so_if_its_first_connection_drops_in_the_greeting(fresh, relay):
    with in_flight(relay, fresh, by_pbdctl, INCREMENT, marker=HELLO) as said:
        pass
    assert "is lost" in said.result()


@clients
def test_an_update_whose_outcome_has_expired_is_not_run_again(fresh, relay, client_kind):
    with in_flight(relay, fresh, client_kind, INCREMENT) as said:
        eventually(lambda: fresh.ctl("get", "@n") == "1\n")
        let_outcomes_expire(fresh)
        fresh.crash().start(1)
    assert "outcome of this request is unknown" in said.result()
    assert fresh.ctl("get", "@n") == "1\n"


@clients
def test_an_update_whose_outcome_the_catalogue_lost_is_not_run_again(fresh, relay, client_kind):
    with in_flight(relay, fresh, client_kind, INCREMENT) as said:
        eventually(lambda: fresh.ctl("get", "@n") == "1\n")
        damage.missing(fresh.crash().home)
        fresh.ctl("recover")
    assert "outcome of this request is unknown" in said.result()
    assert fresh.ctl("get", "@n") == "1\n"


@clients
def test_an_update_that_never_arrived_runs_although_older_outcomes_expired(
    fresh, relay, client_kind
):
    with in_flight(relay, fresh, client_kind, INCREMENT, passes=False) as said:
        let_outcomes_expire(fresh)
    assert (said.result(), fresh.ctl("get", "@n")) == ("done", "1\n")


@clients
def test_a_job_that_changes_nothing_is_never_too_old(fresh, relay, client_kind):
    with in_flight(relay, fresh, client_kind, "sum(@n) + 2") as said:
        fresh.ctl("eval", INCREMENT)
        let_outcomes_expire(fresh)
    assert said.result() == "3"


def test_an_idle_client_is_not_refused_after_the_catalogue_was_lost(fresh, relay):
    with pbdclient.connect(fresh.url) as client:
        client.eval(INCREMENT)
        damage.missing(fresh.crash().home)
        fresh.ctl("recover")
        client.eval(INCREMENT)
    assert fresh.ctl("get", "@n") == "2\n"


def test_no_kind_of_change_is_repeated_once_it_is_too_old(fresh, relay):
    with Wire(fresh) as wire:
        since = wire.ask(status={}).stamp
    fresh.ctl("eval", INCREMENT)
    let_outcomes_expire(fresh)
    double = {"job": 1, "spec": {"eval": {"program": "@n * 2"}}, "wait_ms": 20_000}
    changes = [
        {"remove": {"name": "n"}},
        {"create": {"array": describe(1), "target": {"handle": 1, "name": "n"}}},
        {"run": double | {"results": [{"handle": 2, "name": "twice"}]}},
        {"run": double | {"results": [{"handle": 2, "name": "n"}]}},
        {"run": double | {"detach": True}},
    ]
    with Wire(fresh) as wire:
        for change in changes:
            assert "unknown" in wire.refusal(frame(**change, key=b"k" * 16, since=since))
        assert "stamp" in wire.refusal(frame(status={}, since=2**64 - 1))
    assert ([each["name"] for each in fresh.json("ls")], fresh.json("jobs")) == (["n"], [])


def test_a_handle_to_a_detached_result_outlives_a_restart(fresh):
    with pbdclient.connect(fresh.start(2).url, progress=False) as client:
        future = client.detach(client.dist, np.array([[0.0], [3], [7]]))
        result = future.result()
        fresh.crash().start(1)
        assert list(future.result().get()) == [3, 7, 4]
        fresh.crash().start(2)
        assert client.eval("sum(d)", d=result).get() == 14


def cancel_by_pbdctl(daemon, url, job):
    daemon.ctl("cancel", job, env={"PBD_URL": url})


def cancel_by_python(daemon, url, job):
    with pbdclient.connect(url, progress=False) as client:
        client.cancel(int(job))


@pytest.mark.parametrize("client_kind", [cancel_by_pbdctl, cancel_by_python])
def test_a_cancel_that_is_sent_again_succeeds(fresh, relay, client_kind):
    job = fresh.ctl("eval", "1", "--detach").strip()
    fresh.ctl("wait", job)
    with in_flight(
        relay, fresh, client_kind, job, marker=frame(cancel={"id": int(job)})[4:]
    ) as said:
        eventually(lambda: fresh.json("jobs") == [])
    said.result()
