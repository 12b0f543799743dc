"""Several hosts on one machine: a network namespace, a host name and a clock each, on one bridge.

Nothing is added to this machine's own network: the bridge and the delayed links are in a namespace
too, with the front end and mpirun.
"""

import os
import subprocess
import uuid
from subprocess import DEVNULL, PIPE

from harness.daemon import Daemon

SUBNET = "10.77.0"

# What Open MPI calls in place of ssh. Each host has System V shared memory of its own too.
AGENT = """#!/bin/sh
number=${{1##*.}}
shift
exec ip netns exec {prefix}h$number unshare --uts --ipc {clock} sh -c "hostname h$number; $*"
"""

# Time on a link should not depend on its history: a window that has opened stays open, and nothing
# paces the sender.
TCP_SETTINGS = ["net.ipv4.tcp_slow_start_after_idle=0", "net.ipv4.tcp_congestion_control=reno"]

# Left alone, a delayed link would be as fast as the processor time that wirefilter happens to get.
MEGABITS = 400
SHAPER = ["tbf", "rate", f"{MEGABITS}mbit", "burst", "8k", "limit", "16m"]


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True, capture_output=True)


def can_unshare(*options):
    return subprocess.run(["unshare", *options, "true"], capture_output=True).returncode == 0


def can_make_hosts():
    return os.geteuid() == 0 and can_unshare("--net")


def can_delay_links():
    real_time = subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True).returncode == 0
    return can_make_hosts() and real_time and os.path.exists("/dev/net/tun")


class Cluster(Daemon):
    """A daemon whose worker w is on the host numbered `placement[w]`, from 1. `delays` gives some
    hosts a link to the bridge that takes so many milliseconds each way, at MEGABITS."""

    def __init__(self, placement, isa=None, delays=None):
        super().__init__(isa)
        self.prefix = f"pbd-{uuid.uuid4().hex[:8]}-"
        self.hub = self.prefix + "hub"
        self.spaces = []
        self.wires = []
        self.hostfile = self.folder / "hosts"
        self.place(placement)
        agent = self.folder / "agent"
        shift = "--time --fork --monotonic"
        clock = shift + " ${number}000" if can_unshare(*shift.split(), "1") else ""
        agent.write_text(AGENT.format(prefix=self.prefix, clock=clock))
        agent.chmod(0o755)
        self.env |= {
            "OMPI_MCA_plm_rsh_agent": str(agent),
            "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
            "OMPI_MCA_btl_tcp_if_include": f"{SUBNET}.0/24",
            "OMPI_MCA_oob_tcp_if_include": f"{SUBNET}.0/24",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,vader,tcp",
            "OMPI_MCA_orte_tmpdir_base": str(self.folder),
        }
        try:
            self._connect(sorted(set(placement)), delays or {})
        except BaseException:
            self._disconnect()
            raise

    def place(self, placement):
        """Takes effect at the next start."""
        self.hostfile.write_text("".join(f"{SUBNET}.{number} slots=1\n" for number in placement))

    def _connect(self, numbers, delays):
        self._add_space(self.hub)
        self._add_bridge("bridge0")
        self._address(self.hub, "bridge0", 254)
        for number in numbers:
            host = f"h{number}"
            space = self.prefix + host
            self._add_space(space)
            ip("-n", self.hub, "link", "add", host, "type", "veth", "peer", "eth0", "netns", space)
            bridge = self._delay(host, delays[number]) if number in delays else "bridge0"
            self._plug(host, bridge)
            self._address(space, "eth0", number)

    def _add_space(self, space):
        ip("netns", "add", space)
        self.spaces.append(space)
        ip("netns", "exec", space, "sysctl", "--write", *TCP_SETTINGS)

    def _add_bridge(self, name):
        ip("-n", self.hub, "link", "add", name, "up", "type", "bridge")

    def _plug(self, device, bridge):
        ip("-n", self.hub, "link", "set", device, "master", bridge, "up")

    @staticmethod
    def _address(space, device, number):
        ip("-n", space, "address", "add", f"{SUBNET}.{number}/24", "dev", device)
        ip("-n", space, "link", "set", device, "up")
        ip("-n", space, "link", "set", "lo", "up")

    def _delay(self, host, milliseconds):
        """A new bridge, joined to the first by wirefilter, which needs no netem in the kernel."""
        bridge, near, far = f"{host}bridge", f"{host}near", f"{host}far"
        self._add_bridge(bridge)
        for tap, master in [(near, bridge), (far, "bridge0")]:
            ip("-n", self.hub, "tuntap", "add", tap, "mode", "tap")
            ip("netns", "exec", self.hub, "tc", "qdisc", "add", "dev", tap, "root", *SHAPER)
            self._plug(tap, master)
        # The first plug's name can hold no colon, so it is a file that holds the real one.
        plug = self.folder / near
        plug.write_text(f"tap://{near}\n")
        # It is a wire, and so must not wait for a core. It ends when its input does.
        words = ["ip", "netns", "exec", self.hub, "chrt", "--fifo", "1", "wirefilter"]
        words += ["-v", f"{plug}:tap://{far}", "-d", str(milliseconds)]
        self.wires.append(subprocess.Popen(words, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL))
        return bridge

    def start(self, *options):
        words = ["ip", "netns", "exec", self.hub, "pbdctl", "start", "--hostfile", self.hostfile]
        done = subprocess.run(
            [*words, *map(str, options)], env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return self

    def _disconnect(self):
        for wire in self.wires:
            wire.kill()
            wire.communicate()
        for space in self.spaces:
            ip("netns", "delete", space)

    def __exit__(self, *failure):
        try:
            super().__exit__(*failure)
        finally:
            self._disconnect()
