"""The whole trip through the Python client: array in, array out."""

import contextlib
import json
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
from scipy.spatial import distance

import pbdclient
from bench import bound, timing, versus
from harness import PYTHON_CLIENT

TRANSFER_BYTES = 400_000_000


def using(daemon):
    return mock.patch.dict(os.environ, daemon.env, clear=True)


def points(rows, columns):
    return np.random.default_rng(1).random((rows, columns))


@contextlib.contextmanager
def dask():
    from distributed import Client

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with Client(n_workers=len(os.sched_getaffinity(0)), **options) as client:
        yield client


def pdist(daemon):
    from sklearn.metrics import pairwise_distances

    x, work = points(8000, 128), "Python pdist, 8,000 x 128"
    with using(daemon):
        ours = timing(lambda: pbdclient.pdist(x), 2, 15)
    versus(work, ours, "scikit-learn", timing(lambda: pairwise_distances(x), 3), 2)
    versus(work, ours, "SciPy", timing(lambda: distance.pdist(x), 3), 8)


def crossover(daemon):
    """The least number of rows, in steps of a fifth, from which pbd is faster than SciPy."""
    with using(daemon):
        for columns in 4, 32, 128, 1024:
            for rows in (round(10 * 1.2**step) for step in range(40)):
                x = points(rows, columns)
                ours = timing(lambda x=x: pbdclient.pdist(x), 0.03)
                theirs = timing(lambda x=x: distance.pdist(x), 0.03)
                if ours < theirs:
                    break
            versus(f"Python pdist overtakes SciPy at {rows:,} x {columns:,}", ours, "SciPy", theirs)


def against_dask(daemon):
    tiny, large = points(10, 4), np.random.default_rng(1).random(TRANSFER_BYTES // 8)
    with using(daemon), pbdclient.connect() as client:
        call = timing(lambda: pbdclient.pdist(tiny), most=1000)
        put, get = transfer_times(client, large)
    with dask() as peer:
        theirs = timing(lambda: peer.submit(distance.pdist, tiny, pure=False).result())
        versus("Python pdist, 10 x 4", call, "Dask", theirs, 15)
        held = peer.scatter(large, hash=False)
        # By default Dask's data passes through its scheduler.
        for how, direct in ("", None), (", direct", True):
            theirs = timing(partial(peer.scatter, large, direct=direct, hash=False), 3, 15)
            versus("Python put, 400 MB", put, f"Dask scatter{how}", theirs, 5)
            theirs = timing(partial(peer.gather, held, direct=direct), 3, 15)
            versus("Python get, 400 MB", get, f"Dask gather{how}", theirs, 5)


def transfer_times(client, array):
    # A virtual machine may take a second to supply pages that it has not used of late.
    return timing(lambda: client.put(array), 3, 15), timing(client.put(array).get, 3, 15)


def receive_arrays(port):
    room = np.ones(TRANSFER_BYTES, np.uint8)
    with socket.create_connection(("127.0.0.1", port)) as link:
        while link.recv_into(room, room.size, socket.MSG_WAITALL):
            link.sendall(b".")


def plain_socket_time(array):
    """From one process's array into another's, whose pages are in memory already."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        receiver = multiprocessing.Process(target=receive_arrays, args=[server.getsockname()[1]])
        receiver.start()
        with server.accept()[0] as link:
            seconds = timing(lambda: (link.sendall(array), link.recv(1)))
        receiver.join()
    return seconds


def tcp(daemon):
    large, token = np.random.default_rng(1).random(TRANSFER_BYTES // 8), daemon.folder / "token"
    token.touch(0o600)
    token.write_text(secrets.token_hex())
    settings = {"listen": "tcp://127.0.0.1:0", "token_file": str(token)}
    (daemon.home / "config.json").write_text(json.dumps(settings))
    daemon.ctl("stop")
    daemon.ctl("start")
    with using(daemon):
        os.environ["PBD_TOKEN_FILE"] = str(token)
        with pbdclient.connect(daemon.json("status")["url"]) as client:
            assert client.url.startswith("tcp://")
            times = transfer_times(client, large)
    plain = plain_socket_time(large)
    for verb, seconds in zip(("put", "get"), times, strict=True):
        versus(f"Python {verb} over TCP, 400 MB", seconds, "a plain socket", plain, 0.7)


MEMORY = """
import numpy as np
def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) << 10
x = np.ones({shape}, ">f8")[:, ::2]
before = peak()
import pbdclient
result = pbdclient.pdist(x)
print(peak() - before - result.nbytes)
"""


def memory(daemon):
    env = daemon.env | {"PYTHONPATH": str(PYTHON_CLIENT)}
    for rows, columns in (8000, 128), (500, 50_000):
        script = MEMORY.format(shape=(rows, 2 * columns))
        extra = int(subprocess.check_output([sys.executable, "-c", script], env=env)) / 1e6
        work = f"Python's extra memory, strided {rows:,} x {columns:,}"
        bound(work, f"{extra:.0f} MB", "50 MB", extra <= 50)


BENCHMARKS = [pdist, crossover, against_dask, tcp, memory]
