import subprocess

import pytest

from harness import manual
from harness.daemon import BUILD


@pytest.mark.release_only
def test_the_example_of_the_c_manual_compiles_and_prints_its_distances(daemon, tmp_path):
    source, commands = (manual.code("docs/c.md", language) for language in ("c", "sh"))
    (tmp_path / "example.c").write_text(source)
    env = daemon.env | {"PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")}
    done = subprocess.run(["sh", "-c", commands], env=env, cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"5\n10\n5\n", b"")
