"""Starting and stopping, settings, and who can reach the daemon."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from harness.daemon import BUILD, ROOT, Daemon, ended, eventually

PAIR = "0,0\n3,4\n"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def segments_of(processes):
    rows = (line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:])
    return {int(row[4]) for row in rows} & {process.pid for process in processes}


def listening(processes):
    connections = (c for process in processes for c in process.net_connections())
    return [c.laddr for c in connections if c.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)]


def test_several_first_uses_start_one_daemon(fresh):
    with ThreadPoolExecutor(8) as pool:
        outputs = set(pool.map(lambda _: fresh.ctl("dist", "-", input=PAIR), range(8)))
    assert outputs == {"0,5\n5,0\n"}
    assert fresh.ctl("logs").count(" serves ") == 1


def test_status_describes_each_rank(fresh):
    assert "no daemon" in fresh.fails("status", status=3)
    status = fresh.start(3).json("status")
    assert (status["workers"], status["url"]) == (3, fresh.url)
    assert [(rank["rank"], rank["host"]) for rank in status["ranks"]] == [
        (rank, socket.gethostname()) for rank in range(4)
    ]
    assert {process.name() for process in fresh.ranks()} == {"pbdd"}
    fresh.start(3)
    assert "3 workers" in fresh.fails("start", "--workers", 2)


@pytest.mark.parametrize("way", ["stop", "request"])
def test_stopping_leaves_nothing_and_the_next_use_starts_it(fresh, way):
    fresh.start(2).ctl("dist", "-", input=PAIR)
    processes = fresh.processes()
    assert segments_of(processes)
    if way == "stop":
        fresh.ctl("stop")
        assert all(map(ended, processes))
    else:
        fresh.ctl("stop", env={"PBD_URL": fresh.url})
        eventually(lambda: all(map(ended, processes)))
    assert not segments_of(processes)
    assert not {"socket", "mpi"} & set(os.listdir(fresh.home))
    assert fresh.ctl("dist", "-", input=PAIR) == "0,5\n5,0\n"


@pytest.mark.parametrize("victim", ["mpirun", "front end", "worker"])
def test_the_supervisor_starts_the_ranks_again_when_one_dies(fresh, victim):
    supervisor, *others = fresh.start(3).processes()
    others[{"mpirun": 0, "front end": 1, "worker": 3}[victim]].kill()
    eventually(lambda: all(map(ended, others)) and fresh.run("status").returncode == 0)
    assert not segments_of(others)
    assert (fresh.processes()[0], fresh.json("status")["workers"]) == (supervisor, 3)


def test_the_ranks_die_with_their_supervisor(fresh):
    processes = fresh.start(1).processes()
    processes[0].kill()
    eventually(lambda: all(map(ended, processes)))
    assert fresh.ctl("dist", "-", input=PAIR) == "0,5\n5,0\n"


@pytest.mark.release_only
def test_a_daemon_whose_home_is_deleted_ends(fresh):
    processes = fresh.start(1).processes()
    shutil.rmtree(fresh.home)
    eventually(lambda: all(map(ended, processes)))


def test_a_home_may_have_a_long_and_awkward_path(tmp_path):
    with Daemon(home=tmp_path / "a b:c,d %s é" / ("long" * 40)) as daemon:
        assert daemon.ctl("dist", "-", input=PAIR) == "0,5\n5,0\n"
        assert daemon.ctl("ls", env={"PBD_URL": daemon.json("status")["url"]}) == ""


def test_nothing_listens_on_an_outside_address(daemon):
    assert {address.ip for address in listening(daemon.processes())} == {"127.0.0.1"}
    assert listening(daemon.ranks()) == []
    assert (daemon.home / "socket").stat().st_mode & 0o777 == 0o600


@as_root
@pytest.mark.release_only
def test_a_plain_user_runs_a_daemon_that_others_cannot_reach(daemon, fresh):
    for part in ("bin", "lib/pbd"):
        shutil.copytree(BUILD / part, fresh.folder / part)
    for library in BUILD.glob("lib/libpbd.so.*"):
        shutil.copy(library, fresh.folder / "lib")
    os.chown(fresh.folder, NOBODY["user"], NOBODY["group"])
    env = {"HOME": str(fresh.folder), "LD_LIBRARY_PATH": str(fresh.folder / "lib"), "PATH": "/none"}

    def nobody(*words, **more):
        return subprocess.run(
            words, env=env | more, cwd="/", input=PAIR, text=True, capture_output=True, **NOBODY
        )

    pbdctl = fresh.folder / "bin/pbdctl"
    try:
        assert nobody(pbdctl, "dist", "-").stdout == "0,5\n5,0\n"
    finally:
        assert nobody(pbdctl, "stop").returncode == 0
    assert nobody(pbdctl, "ls", PBD_URL=daemon.url).returncode == 3
    # mpirun waits for its owner to speak, and hangs up on anybody else.
    for address in listening(fresh.start(1).processes()):
        script = f"exec 3<>/dev/tcp/127.0.0.1/{address.port} && read -t 20 -u 3"
        assert nobody("/bin/bash", "-c", script).returncode == 1
    assert fresh.ctl("dist", "-", input=PAIR) == "0,5\n5,0\n"


def test_a_dead_or_wrong_address_is_an_error_and_starts_nothing(fresh):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        ports = [closed.getsockname()[1], silent.getsockname()[1]]
        for url in [fresh.url, "nonsense", *(f"tcp://127.0.0.1:{port}" for port in ports)]:
            assert url in fresh.fails("ls", env={"PBD_URL": url}, status=3)
    assert not fresh.home.exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{\n"workers": 2,,\n}', "line 2 is not valid JSON"),
        ('{"workers": 2} x', "not valid JSON"),
        ("[]", "JSON object"),
        (r'{"data_dirs": ["/\u0000data"]}', "not valid JSON"),
        (r'{"data_dirs": ["/\users"]}', "not valid JSON"),
        ('{"workers": 2}\0{"memory": 1}', "not valid JSON"),
        ('{"wokers": 2}', 'did you mean "workers"'),
        ('{"workers": 1, "workers": 2}', "twice"),
        ('{"workers": 1.5}', '"workers": must be a whole number'),
        ('{"memory": "lots"}', '"lots" is not a size'),
        ('{"hostfile": "absent"}', "absent: No such file"),
    ],
)
def test_bad_settings_are_named(fresh, settings, cause):
    (fresh.folder / "bad.json").write_text(settings)
    message = fresh.fails("start", "--config", fresh.folder / "bad.json", status=2)
    assert "bad.json" in message
    assert cause in message


def test_options_override_the_settings_in_the_home(fresh):
    fresh.home.mkdir()
    (fresh.home / "config.json").write_text('\ufeff{"workers": 3, "memory": "1.5 GiB"}\r\n')
    status = fresh.start(1).json("status")
    assert (status["workers"], status["memory_limit"]) == (1, 3 << 29)


def test_an_unknown_instruction_set_is_refused(fresh):
    assert "avx9" in fresh.fails("start", env={"PBD_ISA": "avx9"}, status=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["dits"], "did you mean dist?"),
        (["dist"], "X [Y]"),
        (["dist", "x", "--methd", "y"], "did you mean --method?"),
        (["dist", "x", "--method"], "--method needs a value"),
        (["dist", "x", "--by", "cols"], "rows or columns"),
        (["dist", "x", "--p", "two"], "must be a number"),
        (["get", "x"], "@x"),
    ],
)
def test_wrong_usage_says_what_to_type(fresh, words, cause):
    assert cause in fresh.fails(*words, status=2)
    assert not fresh.home.exists()


@pytest.mark.release_only
def test_the_quickstart_prints_the_example_with_its_labels(fresh):
    done = subprocess.run(
        [ROOT / "deploy/quickstart"], env=fresh.env, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[:2] == [",origin,east,north-east,above", "origin,0,3,5,13"]


def test_libraries_in_the_current_folder_are_not_loaded(fresh, tmp_path, monkeypatch):
    for name in "libc.so.6", "libnng.so.1", "libuv.so.1":
        (tmp_path / name).write_text("no library")
    monkeypatch.chdir(tmp_path)
    assert fresh.ctl("dist", "-", "--form", "condensed", input="0,0\n3,4\n") == "5\n"
