import importlib
import os
import pkgutil
import sys

import bench
from harness.daemon import Daemon


def chosen(name):
    module, _, function = name.partition(".")
    listed = getattr(importlib.import_module(f"bench.{module}"), "BENCHMARKS", [])
    return [each for each in listed if function in ("", each.__name__)]


def main():
    found = pkgutil.iter_modules(bench.__path__)
    modules = [each.name for each in found if each.name[0] != "_" and not each.ispkg]
    names = sys.argv[1:] or modules
    for name in sys.argv[1:]:
        if name.partition(".")[0] not in modules or not chosen(name):
            sys.exit(f"no benchmark is named {name}: there are {', '.join(modules)}")
    with Daemon(os.environ.get("PBD_ISA")) as daemon:
        daemon.ctl("start")
        bench.machine(daemon)
    bench.header()
    for name in names:
        for benchmark in chosen(name):
            with Daemon(os.environ.get("PBD_ISA")) as daemon:
                daemon.ctl("start")
                benchmark(daemon)


main()
