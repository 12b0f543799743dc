"""Clients, daemons and files of different releases. tests/trials/upgrade tries a real old one."""

import shutil
import socket
import struct
import subprocess
import threading

import pytest

import pbdclient
from harness.daemon import BUILD, ended, eventually
from harness.wire import RELEASE, Wire, frame, messages

SERIES = RELEASE.rpartition(".")[0]
OTHER = "9" + RELEASE[1:]


@pytest.mark.parametrize(
    ("release", "advice"),
    [("", "Install the client of"), ("0.1.7", "this client is 0.1.7"), (OTHER, "pbdctl stop")],
)
def test_a_client_of_another_release_gets_only_the_status_and_advice(daemon, release, advice):
    with Wire(daemon, hello=False) as wire:
        assert wire.ask(hello={"version": 1, "release": release}).release == RELEASE
        assert wire.ask(status={}).status.version == RELEASE
        assert advice in wire.refusal(frame(list={}))


def test_the_third_number_of_a_release_may_differ(daemon):
    with Wire(daemon, hello=False) as wire:
        wire.ask(hello={"version": 1, "release": f"{SERIES}.99"})
        wire.ask(list={})


@pytest.fixture
def silent(tmp_path):
    """The address of a mock that states no release and agrees to all, and the requests it got."""
    asked = []
    reply = messages()["pbd.Reply"](status={"version": "0.1.0"}).SerializeToString()

    def serve(listener):
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as stream:
            connection.sendall(b"\0SP\0\0\x31\0\0")
            stream.read(8)
            while header := stream.read(13):
                _, size, number = struct.unpack(">BQI", header)
                request = messages()["pbd.Request"].FromString(stream.read(size - 4)[4:])
                asked.append(request.WhichOneof("body"))
                body = struct.pack("<I", len(reply)) + reply
                connection.sendall(struct.pack(">BQI", 1, 4 + len(body), number) + body)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield f"ipc://{tmp_path}/s", asked


@pytest.mark.parametrize(
    ("words", "status"), [(["dist", "-"], 1), (["ls"], 1), (["status"], 0), (["stop"], 0)]
)
def test_pbdctl_sends_an_older_daemon_only_status_and_stop(fresh, silent, words, status):
    url, asked = silent
    done = fresh.run(*words, input="0,0\n3,4\n", env={"PBD_URL": url})
    assert done.returncode == status
    assert set(asked) <= {"hello", "status", "stop"}
    assert words == ["stop"] or '"pbdctl stop"' in done.stdout + done.stderr


def test_python_sends_an_older_daemon_nothing(silent):
    url, asked = silent
    with pytest.raises(pbdclient.DeniedError, match="pbdctl stop"):
        pbdclient.connect(url).pdist([[0.0], [3.0]])
    assert asked == ["hello"]


@pytest.fixture
def prefix(fresh):
    """A copy of pbd, from which `fresh` runs."""
    prefix = fresh.folder / "prefix"
    shutil.copytree(BUILD / "lib/pbd", prefix / "lib/pbd")
    (prefix / "bin").mkdir()
    shutil.copy(BUILD / "bin/pbdd", prefix / "bin")
    fresh.configure(data_dirs=[str(fresh.folder)])
    subprocess.run([prefix / "bin/pbdd", "--detach", "--workers=1"], env=fresh.env, check=True)
    return prefix


@pytest.mark.release_only
def test_a_daemon_loads_no_module_of_another_release(fresh, prefix):
    fresh.ctl("put", "-", "@x", input="0,0\n3,4\n")
    fresh.ctl("get", "@x", "-o", fresh.folder / "x.h5")
    (prefix / "lib/pbd/VERSION").write_text(f"{OTHER}\n")
    said = fresh.fails("put", fresh.folder / "x.h5", "@y", "--mode", "spmd")
    assert f"pbd {OTHER} was installed over" in said


@pytest.mark.release_only
def test_ranks_of_another_release_make_way_for_a_new_daemon(fresh, prefix):
    fresh.ctl("put", "-", "@x", input="0,0\n3,4\n")
    supervisor, *_, worker = fresh.processes()
    program = prefix / "bin/pbdd"
    upgraded = program.read_bytes().replace(f"{RELEASE}\0".encode(), f"{OTHER}\0".encode())
    program.unlink()
    program.write_bytes(upgraded)
    program.chmod(0o755)
    worker.kill()
    eventually(lambda: ended(supervisor))
    assert f"is pbd {OTHER}, and the daemon was started as {RELEASE}" in fresh.ctl("logs")
    assert fresh.ctl("dist", "@x", "--form", "condensed") == "5\n"
