"""The peers that neither Debian nor PyPI has in a usable build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pbd"


def environment(name, *packages):
    """The folder of an environment with these packages from conda-forge, made on first use."""
    prefix = CACHE / name
    listed = prefix / "packages.txt"
    if not listed.exists() or not set(packages) <= set(listed.read_text().split()):
        if not shutil.which("micromamba"):
            sys.exit("this benchmark installs its peers with micromamba, which is not on PATH")
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, *packages], check=True)
        listed.write_text("\n".join(packages))
    return prefix
