"""Starting in surroundings that differ from a plain shell's: inside other jobs, under limits, and
with other names for this host."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

import pbdclient
from harness.daemon import BUILD, ROOT, eventually
from harness.hosts import SUBNET, Cluster
from harness.surroundings import around_each_rank, script, surrounded, with_namespaces

PAIR = "0,0\n3,4\n"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
BOX = "--net --uts --mount"
OUTSIDE = "10.78.0.1"

# An address that is not loopback, in a network that nothing else is on.
OWN_NETWORK = f"""ip link set lo up
ip link add outside up type veth peer name far
ip link set far up
ip address add {OUTSIDE}/24 dev outside"""


def box(daemon, hosts_file, name="box"):
    """Commands that make new BOX namespaces a host of this name."""
    (daemon.folder / "etc-hosts").write_text(f"127.0.0.1 localhost\n{hosts_file}\n")
    # The hostname command refuses an underscore.
    return f"""{OWN_NETWORK}
        {sys.executable} -c 'import socket; socket.sethostname("{name}")'
        mount --bind {daemon.folder}/etc-hosts /etc/hosts"""


def listening(processes):
    """Their addresses, from the tables of their own network namespace."""
    words = ["nsenter", f"--net=/proc/{processes[0].pid}/ns/net", "ss", "-Hlntup"]
    rows = subprocess.run(words, capture_output=True, text=True, check=True).stdout.splitlines()
    return {
        row.split()[4].rpartition(":")[0]
        for row in rows
        if any(f"pid={process.pid}," in row for process in processes)
    }


@with_namespaces
def test_every_name_of_this_host_in_a_hostfile_keeps_the_ports_on_loopback(fresh):
    names = ["box.example", "BOX", "alias", "me@box", "127.0.0.1", "127.0.1.1", "::1", OUTSIDE]
    (fresh.folder / "hosts").write_text("\n".join(names))
    env = surrounded(fresh, box(fresh, f"127.0.1.1 box\n{OUTSIDE} alias"), BOX)
    fresh.ctl("start", "--hostfile", fresh.folder / "hosts", env=env)
    assert fresh.json("status")["workers"] == len(names)
    assert listening(fresh.processes()) == {"127.0.0.1"}


@with_namespaces
@pytest.mark.release_only
def test_a_launcher_that_listens_outside_stops_the_start(fresh):
    """With a library that does nothing in place of the one that confines mpirun."""
    for part in "bin", "lib/pbd":
        shutil.copytree(BUILD / part, fresh.folder / part)
    library = fresh.folder / "lib/pbd/confine.so"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    words = ["unshare", "--net", "sh", "-ec", f'{OWN_NETWORK}\n"$0" --detach --workers 1']
    done = subprocess.run(
        [*words, fresh.folder / "bin/pbdd"], env=fresh.env, capture_output=True, text=True
    )
    assert re.search(r"(mpirun|prte)\S* \(process \d+\) listens on 0.0.0.0, TCP", done.stderr)
    assert (done.returncode, (fresh.home / "catalogue.sqlite").exists()) == (1, False)


@with_namespaces
@pytest.mark.parametrize(
    ("kind", "address", "protocol"),
    [("AF_INET, SOCK_DGRAM", OUTSIDE, "UDP"), ("AF_INET6, SOCK_STREAM", "::", "TCP")],
)
def test_a_rank_that_listens_outside_stops_the_start(fresh, kind, address, protocol):
    program = f"""import os, sys; from socket import *
s = socket({kind}); s.bind(("{address}", 0)); s.set_inheritable(True)
s.type == SOCK_STREAM and s.listen()
os.execv(sys.argv[1], sys.argv[1:])"""
    command = f"unset LD_PRELOAD; exec {sys.executable} -c '{program}' \"$@\""
    agent = script(fresh.folder / "agent", command)
    env = surrounded(fresh, OWN_NETWORK, "--net") | around_each_rank(agent)
    said = fresh.fails("start", "--workers", 1, env=env, status=3)
    assert re.search(rf"pbdd \(process \d+\) listens on {address}, {protocol}", said), said


@with_namespaces
def test_a_name_that_means_loopback_here_is_served_to_other_hosts(fresh):
    env = surrounded(fresh, box(fresh, "127.0.1.1 node_1", "node_1"), BOX)
    fresh.ctl("secure", "node_1", "--port", 0, env=env)
    fresh.ctl("start", "--workers", 1, env=env)
    url = fresh.json("status")["url"]
    assert url.startswith("tls+tcp://node_1:")
    assert listening(fresh.ranks()) == {"0.0.0.0"}
    fresh.ctl("secure", "localhost", "--replace")
    assert "bind_address" not in json.loads((fresh.home / "config.json").read_text())


@with_namespaces
@pytest.mark.release_only
@pytest.mark.parametrize("node", ["node_1", "unknown"])
def test_the_slurm_script_publishes_an_address_that_other_nodes_reach(fresh, node):
    """Scripts stand in for Slurm's commands here. tests/trials/slurm has the real ones."""
    tools = fresh.folder / "slurm"
    tools.mkdir()
    script(tools / "srun", "hostname")
    script(tools / "scontrol", f"echo NodeAddr={node}; echo 'SlurmctldHost[0] = head(10.78.0.9)'")
    setup = box(fresh, "127.0.1.1 node_1", "node_1") + '\nexec "$0" "$1"'
    words = ["unshare", *BOX.split(), "sh", "-ec", setup, ROOT / "deploy/slurm/pbd.sbatch"]
    env = fresh.env | {"SLURMD_NODENAME": node, "SLURM_JOB_ID": "1"}
    env["PATH"] = f"{tools}:{env['PATH']}"
    with subprocess.Popen([*words, fresh.home], env=env) as job:
        try:
            connection = fresh.home / "connection"
            eventually(lambda: connection.exists() or job.poll() is not None)
            assert f"//{OUTSIDE}:" in connection.read_text()
            words = ["nsenter", f"--net=/proc/{job.pid}/ns/net", "bash", "-c"]
            subprocess.run([*words, f"source {connection} && pbdctl ls"], env=env, check=True)
        finally:
            job.terminate()


CLIENTS = {
    "pbdctl": ["pbdctl", "eval", "2 + 3"],
    "python": [sys.executable, "-c", "import pbdclient; print(*pbdclient.pdist([[0], [5]]))"],
}


@with_namespaces
@pytest.mark.parametrize("client", CLIENTS)
def test_a_rank_of_another_mpi_job_starts_the_daemon(fresh, client):
    env = fresh.env | {"PYTHONPATH": str(ROOT / "client/python"), "OMPI_MCA_mpi_param_check": "0"}
    words = ["unshare", "--net", "sh", "-ec", f'{OWN_NETWORK}\nexec "$@"', "sh"]
    words += [*MPIRUN, "--map-by", "node", "-n", "2", *CLIENTS[client]]
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=100)
    assert list(map(float, done.stdout.split())) == [5, 5], done.stderr
    assert fresh.ranks()[1].environ()["OMPI_MCA_mpi_param_check"] == "0"


def test_a_task_of_a_slurm_step_starts_the_daemon_on_its_own_node(fresh):
    step = """SLURM_JOBID=7 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEPID=0 SLURM_PROCID=3
        SLURM_NODELIST=n[1-2].invalid SLURM_TASKS_PER_NODE=2(x2) SLURM_JOB_CPUS_PER_NODE=2(x2)
        SLURM_NTASKS=4 PMI_FD=9 PMI_RANK=3 PMI_SIZE=4 PMIX_NAMESPACE=slurm.pmix.7.0 PMIX_RANK=3
        PMIX_SERVER_TMPDIR=/absent PMIX_GDS_MODULE=ds21 PMIX_SECURITY_MODE=munge
        MPIEXEC_TIMEOUT=1"""
    env = dict(word.split("=") for word in step.split())
    assert fresh.ctl("dist", "-", input=PAIR, env=env) == "0,5\n5,0\n"
    assert {"PMI_FD", "MPIEXEC_TIMEOUT"}.isdisjoint(fresh.ranks()[0].environ())


@with_namespaces
@pytest.mark.release_only
def test_a_rank_on_another_host_starts_a_daemon_that_spans_hosts():
    """The operator's variables reach the daemon through the job, among the job's own."""
    with Cluster([1, 2]) as cluster:
        env = cluster.env | {
            "PRTE_MCA_plm_ssh_agent": cluster.env["OMPI_MCA_plm_rsh_agent"],
            "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
        }
        words = ["ip", "netns", "exec", cluster.hub, *MPIRUN, "--host", f"{SUBNET}.1", "-n", "1"]
        words += [BUILD / "bin/pbdctl", "start", "--hostfile", cluster.hostfile]
        done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stderr
        assert [rank["host"] for rank in cluster.json("status")["ranks"]] == ["h1", "h1", "h2"]


@with_namespaces
def test_the_manuals_variables_keep_the_hosts_traffic_on_one_network():
    with Cluster([1]) as cluster:
        other = ["ip", "netns", "exec", cluster.hub, "sh", "-ec", OWN_NETWORK]
        subprocess.run(other, check=True)
        cluster.start()
        rank = cluster.ranks()[1]
        launcher = " ".join(rank.parent().cmdline())
        assert f"tcp://{SUBNET}.254" in launcher
        assert OUTSIDE not in launcher
        assert "tcp4://127.0.0.1:" in rank.environ()["PMIX_SERVER_URI2"]


GIB = 1 << 30
CGROUPS = {
    "version 1": (
        "4:memory:/a/b\n2:cpu,cpuacct:/a/b\n1:cpuset:/\n0::/",
        {
            "cpu,cpuacct/a/cpu.cfs_quota_us": 50000,
            "cpu,cpuacct/a/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/a/b/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/a/b/cpu.cfs_period_us": 100000,
            "memory/a/memory.limit_in_bytes": GIB,
            "memory/a/b/memory.limit_in_bytes": 2**63 - 4096,
        },
    ),
    "version 1 in a container": (
        "4:blkio,memory:/docker/id/job\n2:cpuacct,cpu:/docker/id/job",
        {
            "cpu/job/cpu.cfs_quota_us": 100000,
            "cpu/job/cpu.cfs_period_us": 100000,
            "memory/memory.stat": f"cache 0\nhierarchical_memory_limit {GIB}",
        },
    ),
    "version 2": (
        "0::/a/b/c",
        {
            "a/cpu.max": "100000 100000",
            "a/memory.max": 2 * GIB,
            "a/b/memory.high": GIB,
            "a/b/c/cpu.max": "max 100000",
            "a/b/c/memory.max": "max",
        },
    ),
}


@with_namespaces
@pytest.mark.parametrize("layout", CGROUPS)
def test_the_defaults_keep_within_the_cgroup(fresh, layout):
    """Each process sees files of the test's making in place of the kernel's."""
    membership, limits = CGROUPS[layout]
    for name, text in {"membership": membership, **limits}.items():
        path = fresh.folder / "cgroup" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    join = 'mount --bind /sys/fs/cgroup/membership /proc/$$/cgroup; exec "$@"'
    member = script(fresh.folder / "member", join)
    setup = f"mount --bind {fresh.folder}/cgroup /sys/fs/cgroup; exec {member} pbdd"
    env = fresh.env | around_each_rank(member)
    with subprocess.Popen(["unshare", "--mount", "sh", "-ec", setup], env=env) as daemon:
        try:
            eventually(lambda: fresh.run("status").returncode == 0)
            status = fresh.json("status")
        finally:
            daemon.terminate()
    assert status["workers"] == 1
    assert status["memory_limit"] == pytest.approx(0.8 * GIB, rel=0.01)


def test_a_start_that_fails_gives_its_reason_without_a_report_of_mpirun(fresh):
    fresh.ctl("secure", "localhost", "--port", 0)
    (fresh.home / "token").write_text("short\n")
    said = fresh.fails("start", "--workers", 1, status=3)
    assert "a token has 16 to 256 characters" in said
    assert not re.search("mpirun|prterun|-----", said), said


def test_a_low_soft_limit_of_open_files_is_raised(fresh):
    fresh.ctl("start", "--workers", 1, env=surrounded(fresh, "ulimit -S -n 256"))
    soft, hard = fresh.ranks()[0].rlimit(psutil.RLIMIT_NOFILE)
    assert soft == min(hard, 65536)


@pytest.mark.release_only
def test_past_the_hard_limit_a_client_is_told_and_the_store_still_works(fresh):
    fresh.ctl("start", "--workers", 1, env=surrounded(fresh, "ulimit -n 128"))
    x = np.arange(200_000.0)
    with ExitStack() as stack:
        clients = []
        with pytest.raises(pbdclient.LimitError, match="limit of 128 open files"):
            for _ in range(128):
                clients.append(stack.enter_context(pbdclient.connect(fresh.url)))
                clients[-1].put(x[::2]).get()
        for _ in range(100):
            stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(fresh.home / "socket"))
        assert "limit of 128 open files" in fresh.fails("ls")
        assert np.array_equal(clients[0].put(x, name="kept").get(), x)
    eventually(lambda: fresh.run("status").returncode == 0)
    assert np.array_equal(fresh.crash().array("get", "@kept"), x)


def test_systemd_is_told_when_the_daemon_is_ready_and_when_it_stops(fresh):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # the kernel picks an abstract name
        name = "@" + systemd.getsockname()[1:].decode()
        words = [BUILD / "bin/pbdd", "--workers", "1"]
        with subprocess.Popen(words, env=fresh.env | {"NOTIFY_SOCKET": name}) as service:
            while systemd.recv(100) != b"READY=1":
                pass
            assert fresh.json("status")["workers"] == 1
            service.terminate()
            while systemd.recv(100) != b"STOPPING=1":
                pass
        assert service.returncode == 0
