"""Many jobs at once: short beside long, and from a crowd of clients."""

import functools
import multiprocessing
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.spatial import distance

import pbdclient
from bench import bound, duration, timing, versus
from bench.python import dask
from bench.service import compiled
from harness.daemon import Daemon, eventually, held_bytes

TINY = np.random.default_rng(0).random((10, 4))
SECONDS = 3  # for which clients send jobs
PROCESSES = multiprocessing.get_context("spawn")


def start_long_job(client):
    future = client.submit(client.dist, client["large"], method="minkowski", p=2.7)
    eventually(lambda: future.progress > 0)
    return future


def cancel(client, future):
    future.cancel()
    while client.status()["jobs"]:
        time.sleep(0.001)


def seconds_after_a_pause(longest, work, *arguments):
    time.sleep(random.uniform(0, longest))
    return timing(functools.partial(work, *arguments), most=1)


def latency(count=300):
    with Daemon() as daemon:
        daemon.put("@large", np.random.default_rng(0).random((12_000, 2048)))
        with pbdclient.connect(daemon.url) as client:
            long = start_long_job(client)
            times = [seconds_after_a_pause(0.02, client.dist, TINY) for _ in range(count)]
            assert long.running()
            cancel(client, long)
            stop = max(
                seconds_after_a_pause(0.1, cancel, client, start_long_job(client))
                for _ in range(10)
            )
    tiny = np.quantile(times, 0.99)
    bound("A tiny job while a long one runs, 99% within", duration(tiny), "100 ms", tiny < 0.1)
    bound("A cancel, the slowest of 10", duration(stop), "200 ms", stop < 0.2)
    return tiny < 0.1 and stop < 0.2


def is_right(client, dice):
    """Runs one job, of a random kind and size."""
    x = dice.random((dice.choice([3, 20, 200], p=[0.6, 0.39, 0.01]), dice.integers(1, 99)))
    match dice.integers(4):
        case 0:
            ours, theirs = client.dist(x), distance.pdist(x)
        case 1:
            ours, theirs = client.apply(x, "median(x)", axis=1), np.median(x, axis=1)
        case 2:
            ours, theirs = client.eval("a * a + 1", a=client.put(x)), x * x + 1
        case _:
            ours, theirs = client.knn(x, k=1)[0], np.sort(distance.cdist(x, x))[:, 1:2]
    return np.allclose(ours, theirs, rtol=1e-12)


def act_as_clients(url, clients, tally):
    """`tally` counts right answers, and the others."""

    def act(_):
        dice = np.random.default_rng()
        with pbdclient.connect(url, progress=False) as client:
            while True:
                try:
                    right = is_right(client, dice)
                except Exception as error:
                    print(repr(error), flush=True)
                    right = False
                tally[0 if right else 1] += 1

    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(act, range(clients)))


def footprint(daemon):
    """Bytes and descriptors of the ranks, once the clients have gone and buffers are trimmed."""
    eventually(lambda: (status := daemon.json("status"))["datasets"] == status["jobs"] == 0)
    ranks = daemon.ranks()
    time.sleep(2.5)
    return np.array([held_bytes(ranks), sum(rank.num_fds() for rank in ranks)])


def crowd(count=100_000):
    """Five processes hold the clients. Now and then one is killed in mid-work, and replaced."""
    tallies = []

    def launch():
        tallies.append(PROCESSES.RawArray("q", 2))
        process = PROCESSES.Process(target=act_as_clients, args=(daemon.url, 40, tallies[-1]))
        process.start()
        return process

    def work_until(jobs):
        groups, first = [launch() for _ in range(5)], sum(map(sum, tallies))
        try:
            for goal in np.linspace(first, jobs, 4)[1:]:
                eventually(lambda goal=goal: sum(map(sum, tallies)) >= goal, 600)
                groups.pop(0).kill()
                groups += [launch()] if goal < jobs else []
        finally:
            for group in groups:
                group.kill()
        return footprint(daemon)

    with Daemon() as daemon:
        daemon.ctl("start")
        early = work_until(count // 4)
        memory, descriptors = work_until(count) - early
    wrong, flat = sum(tally[1] for tally in tallies), memory < 5e6
    bound(f"200 clients, {count:,} mixed jobs, some killed", f"{wrong} wrong", "0", not wrong)
    bound("Growth after the first quarter: memory", f"{memory / 1e6:.1f} MB", "5 MB", flat)
    bound("Growth after the first quarter: descriptors", descriptors, "0", descriptors <= 0)
    return not wrong and flat and descriptors <= 0


def count_runs(job, seconds):
    end, runs = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        job()
        runs += 1
    return runs


def ask_pbd(url, start, seconds, tally):
    os.environ["PBD_URL"] = url
    pbdclient.pdist(TINY)
    start.wait()
    tally.value = count_runs(lambda: pbdclient.pdist(TINY), seconds)


def ask_dask(address, start, seconds, tally):
    from distributed import Client

    with Client(address) as client:
        client.submit(distance.pdist, TINY, pure=False).result()
        start.wait()
        tally.value = count_runs(
            lambda: client.submit(distance.pdist, TINY, pure=False).result(), seconds
        )


def seconds_a_job(ask, address, clients):
    seconds, start = SECONDS, PROCESSES.Barrier(clients)
    tallies = [PROCESSES.RawValue("q") for _ in range(clients)]
    groups = [PROCESSES.Process(target=ask, args=(address, start, seconds, t)) for t in tallies]
    for group in groups:
        group.start()
    for group in groups:
        group.join()
    return seconds / sum(tally.value for tally in tallies)


def seconds_a_job_in_c(daemon, clients):
    words = [compiled(daemon, Path(__file__).with_name("tiny_jobs.c")), str(SECONDS)]
    groups = [
        subprocess.Popen(words, env=daemon.env, stdout=subprocess.PIPE) for _ in range(clients)
    ]
    return SECONDS / sum(int(group.communicate()[0]) for group in groups)


def throughput(count=8):
    """Each of `count` processes waits for one job's result before it sends the next."""
    with Daemon() as daemon:
        daemon.ctl("start")
        ours = {
            "C": seconds_a_job_in_c(daemon, count),
            "Python": seconds_a_job(ask_pbd, daemon.url, count),
        }
    with dask() as peer:
        theirs = seconds_a_job(ask_dask, peer.scheduler.address, count)
    for language, seconds in ours.items():
        work = f"Tiny jobs from {count} {language} clients: {1 / seconds:,.0f} a second"
        versus(work, seconds, "Dask", theirs, 20)
    return theirs / max(ours.values()) >= 20


TRIALS = [latency, crowd, throughput]
