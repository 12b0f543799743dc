"""What the daemon makes of wrong requests, and of clients that vanish."""

import os
import random
import socket
import struct

import numpy as np
import pytest

import pbdclient
from harness.daemon import Daemon, eventually, held_bytes
from harness.long_jobs import ENDLESS_FUNCTION, ENDLESS_INPUT, ENDLESS_SPEC
from harness.wire import REQ_HANDSHAKE, Wire, describe, frame

KEPT = np.arange(5000.0)
MINKOWSKI = {"dist": {"metric": {"method": "minkowski", "p": 2.7}}}


@pytest.fixture(scope="module")
def service():
    with Daemon().start(2, "--memory", "200M") as daemon:
        daemon.put("@kept", KEPT)
        yield daemon


@pytest.fixture
def wire(service):
    """A connection, after which the daemon must hold just what it held before."""

    def holdings():
        status = service.json("status")
        return status["memory_used"], status["datasets"], status["jobs"]

    before = holdings()
    with Wire(service) as connection:
        yield connection
    eventually(lambda: holdings() == before)
    assert np.array_equal(service.array("get", "@kept"), KEPT)


def create(*shape, handle=1, **fields):
    return {"array": describe(*shape, **fields), "target": {"handle": handle}}


def run(job, *inputs, spec=MINKOWSKI, wait_ms=0, name=""):
    target = {"handle": job + 1, "name": name}
    return {"job": job, "spec": spec, "inputs": inputs, "results": [target], "wait_ms": wait_ms}


BAD_REQUESTS = [
    (b"", "cut short"),
    (frame(open={"name": "kept"})[:-2], "cut short"),
    (struct.pack("<I", 3) + b"\xff\xff\xff", "not a valid pbd.Request"),
    (frame(), "empty"),
    (frame(b"xy", status={}), "2 bytes follow"),
    (frame(hello={"version": 99}), "protocol 99"),
    (frame(create={"target": {"handle": 1}}), "array is missing"),
    (frame(create={"array": describe(2)}), "handle is missing"),
    (frame(create=create(3, -1)), "dimension 2: the length -1"),
    (frame(create=create(*[1] * 33)), "at most 32 dimensions"),
    (frame(create=create(2**40, 2**40)), "needs over 8.0 EiB"),
    (frame(create=create(2, type=9)), "unknown element type 9"),
    (frame(create=create(2, content=1)), "does not fit"),
    (frame(create={"array": {"dims": [{"length": 2, "labels": b"a\0"}]}}), "1 labels for"),
    (frame(create={"array": {"dims": [{}] * 200_000}}), "too many fields"),
    (frame(commit={"handle": 7}), "handle 7"),
    (frame(read={"handle": 7, "count": 1}), "handle 7"),
    (frame(share={"size": 2**40}), "a window has"),
    (frame(wait={"job": 7}), "not that of a job"),
    (frame(run={"job": 1}), "no kind of job"),
    (frame(run=run(1, {"name": "kep"})), "did you mean @kept"),
    (frame(run=run(1, *[{"name": "kept"}] * 65)), "at most 64 inputs"),
    (frame(run=run(1, {"array": describe(2, 2), "elements": b"1234"})), "should have 32"),
    (frame(run={"job": 1, "spec": MINKOWSKI, "inputs": [{"name": "kept"}]}), "0 targets"),
]


def test_a_bad_request_gets_an_error_that_names_the_cause(wire):
    for data, cause in BAD_REQUESTS:
        assert cause in wire.refusal(data)


def test_damaged_requests_each_get_a_reply(wire):
    rng = random.Random(0)
    wire.put(1, np.ones((20, 4)))
    carried = {"array": describe(2, 2), "elements": bytes(32)}
    sound = [
        frame(run=run(10, {"handle": 1}, carried, spec={"dist": {"form": 1}}, wait_ms=99)),
        frame(read={"handle": 1, "count": 4, "region": {"length": 2, "stride": 4, "runs": 9}}),
        frame(create=create(3, 4, handle=2)),
        frame(bytes(16), write={"handle": 2, "first": 1, "count": 2}),
    ]
    outcomes = set()
    for _ in range(2000):
        data = bytearray(rng.choice(sound))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(5, len(data))] = rng.choice([0, 1, 2, 127, rng.randrange(256)])
        wire.send(data)
        outcomes.add(wire.receive().HasField("error"))
        wire.ask(release={"handles": range(3, 128)})
    assert outcomes == {True, False}


def test_a_transfer_stays_inside_its_dataset_and_its_limits(wire):
    wire.ask(open={"handle": 1, "name": "kept"})
    wire.ask(create=create(2_000_000, handle=2))
    for payload, request, cause in [
        (b"", {"read": {"handle": 1, "first": 4999, "count": 2}}, "cannot move 2"),
        (b"", {"read": {"handle": 1, "first": -1, "count": 2}}, "cannot move 2"),
        (b"", {"read": {"handle": 1, "count": 1, "in_window": True}}, "window"),
        (b"", {"read": {"handle": 2, "count": 1}}, "not yet committed"),
        (bytes(8), {"write": {"handle": 1, "count": 1}}, "already committed"),
        (bytes(7), {"write": {"handle": 2, "count": 1}}, "should have 8"),
        (bytes(9 << 20), {"write": {"handle": 2, "count": 9 << 17}}, "limit of 8.0 MiB"),
    ]:
        assert cause in wire.refusal(frame(payload, **request))
    outside = {"start": 1, "length": 10, "stride": 10, "runs": 500}
    assert "region" in wire.refusal(frame(read={"handle": 1, "count": 1, "region": outside}))


def test_a_region_reads_columns_across_workers(wire):
    wire.ask(open={"handle": 1, "name": "kept"})
    region = {"start": 3, "length": 2, "stride": 10, "runs": 500}
    wire.ask(read={"handle": 1, "first": 1, "count": 998, "region": region})
    assert np.array_equal(np.frombuffer(wire.payload), KEPT.reshape(-1, 10)[:, 3:5].ravel()[1:-1])


def test_a_dataset_is_committed_only_when_each_element_was_written_once(wire):
    wire.ask(create=create(4))
    wire.ask(np.array([3.0, 4]).tobytes(), write={"handle": 1, "first": 2, "count": 2})
    assert "written before" in wire.refusal(frame(bytes(24), write={"handle": 1, "count": 3}))
    assert "only 2 of the 4" in wire.refusal(frame(commit={"handle": 1}))
    wire.ask(np.array([1.0, 2]).tobytes(), write={"handle": 1, "count": 2})
    wire.ask(commit={"handle": 1})
    wire.ask(read={"handle": 1, "count": 4})
    assert list(np.frombuffer(wire.payload)) == [1, 2, 3, 4]


@pytest.mark.release_only
def test_an_oversized_request_is_refused(wire):
    assert "past the limit of 256.0 MiB" in wire.refusal(bytes(257 << 20))
    wire.ask(status={})
    wire.send(b"", claimed=1 << 50)
    assert wire.stream.read() == b""


@pytest.mark.release_only
def test_a_result_whose_labels_no_reply_could_hold_is_not_made(daemon):
    with Wire(daemon) as wire:
        point = {"dims": [{"length": 1, "labels": b"x" * (130 << 20) + b"\0"}]}
        wire.ask(create={"array": point, "target": {"handle": 1}})
        wire.ask(bytes(8), write={"handle": 1, "count": 1})
        wire.ask(commit={"handle": 1})
        run = {"job": 2, "spec": {"dist": {"form": "SQUARE"}}, "inputs": [{"handle": 1}] * 2}
        run |= {"results": [{"handle": 3, "name": "d"}], "wait_ms": 20_000}
        assert "take 260.0 MiB, past the limit" in wire.refusal(frame(run=run))
    assert daemon.json("ls") == []


def test_a_request_repeated_on_a_new_connection_is_not_run(service, wire):
    with Wire(service, hello=False) as reconnected:
        assert "Hello" in reconnected.refusal(frame(remove={"name": "kept"}))


def test_clients_that_vanish_at_any_point_leave_nothing(service, wire):
    for sent in [b"", REQ_HANDSHAKE[:3], REQ_HANDSHAKE, b"GET / HTTP/1.0\r\n\r\n"] * 2:
        with socket.socket(socket.AF_UNIX) as raw:
            raw.connect(str(service.home / "socket"))
            raw.sendall(sent)
    with Wire(service) as uploading:
        uploading.ask(share={"size": 1 << 20})
        uploading.ask(create={"array": describe(4 << 20), "target": {"handle": 1, "name": "half"}})
        uploading.send(frame(bytes(8 << 20), write={"handle": 1, "count": 1 << 20}))
        uploading.send(bytes(1000), claimed=8 << 20)
    with Wire(service) as computing:
        computing.put(1, ENDLESS_INPUT)
        assert computing.ask(run=run(10, {"handle": 1}, spec=ENDLESS_SPEC, name="half")).HasField(
            "progress"
        )
    assert "no dataset" in service.fails("info", "@half")


def test_a_short_job_overtakes_a_long_one_which_can_be_cancelled(wire):
    wire.put(1, ENDLESS_INPUT)
    wire.ask(run=run(10, {"handle": 1}, spec=ENDLESS_SPEC))
    pair = {"array": describe(2, 2), "elements": np.array([0.0, 0, 3, 4]).tobytes()}
    short = wire.ask(run=run(20, pair, spec={"dist": {}}, wait_ms=20_000) | {"fetch_limit": 8})
    assert list(np.frombuffer(short.datasets[0].elements)) == [5]
    eventually(lambda: 0 < wire.ask(wait={"job": 10}).progress.done < 1)
    assert "in use" in wire.refusal(frame(run=run(10, {"handle": 1})))
    wire.ask(cancel={"job": 10})
    eventually(lambda: wire.ask(status={}).status.jobs == 0)
    assert "handle 11" in wire.refusal(frame(read={"handle": 11, "count": 1}))


def test_a_job_that_fits_only_later_waits_for_its_turn(wire):
    wire.put(1, ENDLESS_INPUT)
    wire.put(2, np.zeros((6000, 1)))
    # The results take 72 MB and 144 MB.
    endless = {"apply": {"function": f"{ENDLESS_FUNCTION} + 1:90", "margin": [0]}}
    wire.ask(run=run(10, {"handle": 1}, spec=endless))
    assert not wire.ask(run=run(20, {"handle": 2}, spec={"dist": {}}, wait_ms=100)).progress.started
    wire.ask(cancel={"job": 10})
    assert wire.outcome(job=20).datasets[0].handle == 21


def test_a_result_that_cannot_fit_is_refused_with_both_sizes(service, wire):
    message = service.fails("dist", service.file(np.zeros((70_000, 1))), "-o", "@large")
    assert "needs 18.3 GiB" in message
    assert "of the daemon's 200.0 MiB is free" in message


@pytest.mark.release_only
def test_freed_memory_is_offered_to_the_system_and_can_be_used_again(service, wire):
    workers = service.ranks()[1:]
    service.put("@large", np.ones(20_000_000))
    full = held_bytes(workers)
    service.ctl("rm", "@large")
    eventually(lambda: held_bytes(workers) < full - 150e6)
    assert float(service.ctl("eval", "sum(cumsum(rep(1, 1e7)))")) == 1e7 * (1e7 + 1) / 2


def test_a_path_or_a_note_that_is_not_utf8_spoils_no_reply(tmp_path):
    with Daemon(home=tmp_path / "caf\udce9").start(1) as daemon, Wire(daemon) as wire:
        run = {"spec": {"eval": {"program": "1"}}, "results": [{}], "detach": True, "note": "caf?"}
        wire.send(frame(run=run).replace(b"caf?", b"caf\xe9"))
        assert wire.receive().jobs[0].note == b"caf\xe9"
        with pbdclient.connect(daemon.url) as client:
            assert (client.status()["url"], len(client.jobs())) == (daemon.url, 1)


def test_workers_touch_a_clients_memory_only_while_it_holds_the_witness(wire):
    room, witness = np.zeros(KEPT.size), np.array([7], "u8")
    place = {"pid": os.getpid(), "address": room.ctypes.data, "witness": 7}
    place["witness_address"] = witness.ctypes.data
    wire.ask(open={"handle": 1, "name": "kept"})
    read = {"handle": 1, "first": 10, "count": 100}
    for wrong in {"witness": 8}, {"address": 0}, {"pid": 0}:
        assert "out of reach" in wire.refusal(frame(read=read | {"place": place | wrong}))
    scattered = {"place": place, "region": {"length": 1, "stride": 2, "runs": 200}}
    assert "one run" in wire.refusal(frame(read=read | scattered))
    assert not room.any()
    wire.ask(read=read | {"place": place})
    assert np.array_equal(room, np.pad(KEPT[10:110], (0, KEPT.size - 100)))
